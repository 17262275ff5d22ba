"""Each site's questions, tags and update log, on either store."""

from tagloop.ledger.entry import UNDATED, UNKNOWN, Change, Entry, Stamp, import_stamp
from tagloop.ledger.ledger import Ledger, Totals
from tagloop.ledger.log import START, LogGapError, LogPosition, Update, UpdateLog
from tagloop.ledger.sites import (
    SITES,
    SiteLimitError,
    delete_site,
    list_sites,
    register_site,
    site_token,
)

__all__ = [
    "SITES",
    "START",
    "UNDATED",
    "UNKNOWN",
    "Change",
    "Entry",
    "Ledger",
    "LogGapError",
    "LogPosition",
    "SiteLimitError",
    "Stamp",
    "Totals",
    "Update",
    "UpdateLog",
    "delete_site",
    "import_stamp",
    "list_sites",
    "register_site",
    "site_token",
]
