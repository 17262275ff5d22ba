"""What a worker reports to Prometheus. Updated once a batch, never once a record."""

from prometheus_client import Counter, Gauge, Histogram

from tagloop.bus import GAP_REASONS
from tagloop.questions import Content

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

QUESTIONS = Counter("tagloop_questions", "Questions answered.")
CONFIRMATIONS = Counter("tagloop_confirmations", "Confirmations taken in.")
REJECTIONS = Counter("tagloop_rejections", "Records rejected.", ["reason"])
TOMBSTONES = Counter("tagloop_tombstones", "Records with a null value, which are skipped.")
STRAY_DELETIONS = Counter("tagloop_unknown_site_deletions", "Deletions for a site that is unknown.")
GAPS = Counter("tagloop_gaps", "Stored offsets that the bus no longer had.", ["reason"])
REREAD = Counter("tagloop_reread_records", "Records read again because the store went back.")
CONFLICTS = Counter("tagloop_commit_conflicts", "Commits that lost a race with another writer.")
FAILURES = Counter("tagloop_prediction_failures", "Questions that were answered with an error.")
LAG = Gauge("tagloop_lag_records", "Records in this worker's partitions, unread or on a waitlist.")
PARTITIONS = Gauge("tagloop_partitions", "Partitions that this worker reads.")
OFFLINE = Gauge("tagloop_offline_partitions", "This worker's partitions that have no leader.")
STORE_LOST = Gauge("tagloop_store_lost", "1 from a loss of the store until `tagloop pair` is run.")
BATCH_SECONDS = Histogram("tagloop_batch_seconds", "From poll to commit.", buckets=_SECONDS)
LATENCY_SECONDS = Histogram(
    "tagloop_latency_seconds",
    "From a record's timestamp to its commit, for the oldest record of each batch.",
    buckets=_SECONDS,
)

# A series that first appears with the value 1 shows no increase, so no alert would fire.
for _reason in GAP_REASONS:
    GAPS.labels(_reason)
for _reason in (
    *("size", "encoding", "json", "event", "timestamp", "no question"),
    *("site", "id", "at", "tags", "deleted", "automatic", *Content.__struct_fields__),
):
    REJECTIONS.labels(_reason)
