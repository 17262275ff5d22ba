import signal
import tempfile
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path

import click

from benchmarks.speed.features import FEATURES
from benchmarks.speed.rig import Rig

PARTS = (
    *("library", "training", "compiling", "commands", "throughput", "latency", "api"),
    *("ledger", "scale", "sites", "soak", "features"),
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--corpora",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder of corpora.",
)
@click.option(
    "--tags",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV with TagName and Count, for the synthetic questions' tags.",
)
@click.option(
    "--share",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    help="Multiply every count and duration by this, as for a trial run.",
)
@click.option(
    "--feature",
    "features",
    multiple=True,
    type=click.Choice(FEATURES),
    help="Time only this one in the part `features`. Repeatable.",
)
def main(
    parts: Sequence[str], corpora: Path, tags: Path | None, share: float, features: Sequence[str]
) -> None:
    """Run these parts, or all, and print Markdown tables. Leave the machine otherwise idle."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for part in parts or (["features"] if features else PARTS):
        with (
            tempfile.TemporaryDirectory(prefix="tagloop-speed-") as folder,
            closing(Rig(Path(folder), corpora, tags, share)) as rig,
        ):
            chosen = features if part == "features" else ()
            import_module(f"benchmarks.speed.{part}").run(rig, *chosen)


if __name__ == "__main__":
    main()
