"""Changes to a ledger, written briefly."""

from tagloop.ledger import Change
from tagloop.questions import Content


def change_of(id, stamp, title=None, body=None, tags=None, deleted=False, **content):
    return Change(id, stamp, Content(title=title, body=body, **content), tags, deleted)
