"""What a site takes in Redis, beside its raw text."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.markdown import print_table
from benchmarks.speed.inputs import read_events, text_bytes
from benchmarks.speed.measures import times
from benchmarks.speed.rig import Deployment, Rig
from tagloop.evaluation.tables import Cell

CORPORA = ("so-java", "devops", "crypto", "cooking", "superuser-titles")
LEDGER, MODELS = "questions", "model-parts"


def run(rig: Rig) -> None:
    def rows() -> Iterator[list[Cell]]:
        for name in CORPORA[: rig.scaled(len(CORPORA))]:
            events = read_events(rig.corpora / name, "train")
            sizes, raw = (
                redis_bytes(rig.deployment().import_corpus(name)),
                sum(map(text_bytes, events)),
            )
            each = raw // len(events), sizes[LEDGER] // len(events)
            rest = f"{(sizes.total() - sizes[LEDGER]) / 1e6:.1f} MB"
            yield [f"`{name}`", *each, times(sizes[LEDGER] / raw), rest]

    header = ["corpus", "text, bytes a question", "ledger", "ratio", "models and the rest"]
    print_table("Redis", header, rows())


def redis_bytes(deployment: Deployment) -> Counter[str]:
    """By the name of the table, over all sites, as Redis itself counts them."""
    client = deployment.rig.redis.client
    sizes: Counter[str] = Counter()
    for key in client.scan_iter(f"{deployment.settings.topic_prefix}:*:*", 10_000):
        sizes[key.decode().rpartition(":")[2]] += client.memory_usage(key, samples=0) or 0
    return sizes
