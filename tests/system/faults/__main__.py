"""The long run: `make faults ARGS="--faults 1000 --seed 1"`."""

import json
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from support.generated import write_corpora
from support.paths import SHARED_DATA
from system.faults.cluster import running_cluster
from system.faults.run import FAULTS, run

REAL = SHARED_DATA / "corpora"


@click.command()
@click.option("--faults", "count", default=1000, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--corpora",
    type=click.Path(exists=True, path_type=Path),
    default=REAL if REAL.is_dir() else None,
    help="A folder with cooking, crypto and devops. Without one, questions are generated.",
)
@click.option("--only", multiple=True, type=click.Choice([each.__name__ for each in FAULTS]))
def main(count, seed, corpora, only):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    folder = Path(tempfile.mkdtemp(prefix="tagloop-faults-"))
    click.echo(f"logs are in {folder}, and stay there if the run fails", err=True)
    corpora = corpora or write_corpora(folder / "corpora")
    with running_cluster(folder) as cluster:
        problems, figures = run(cluster, corpora, seed, count, partial(click.echo, err=True), only)
    click.echo(json.dumps(figures | {"problems": problems}, indent=2))
    if problems:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
