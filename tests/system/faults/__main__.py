"""The long run: `make faults ARGS="--faults 108 --seed 1"`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import click

from support.paths import SHARED_DATA
from system.faults.cluster import running_cluster
from system.faults.run import FAULTS, run


@click.command()
@click.option("--faults", "count", default=4 * len(FAULTS), show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--corpora",
    type=click.Path(exists=True, path_type=Path),
    default=SHARED_DATA / "corpora",
    help="A folder with cooking/train.jsonl.gz and crypto/train.jsonl.gz.",
)
def main(count, seed, corpora):
    folder = Path(tempfile.mkdtemp(prefix="tagloop-faults-"))
    click.echo(f"logs are in {folder}, and stay there if the run fails", err=True)
    with running_cluster(folder) as cluster:
        problems, figures = run(cluster, corpora, seed, count, lambda s: click.echo(s, err=True))
    click.echo(json.dumps(figures | {"problems": problems}, indent=2))
    if problems:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
