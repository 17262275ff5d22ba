"""From a fresh clone to the first label on a real Gitea, by the README's steps.

    python -m benchmarks.first_label CORPUS

The project gets the corpus's newest 1,000 training questions, the last 50 without their labels.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.corpora import load
from testbed.gitea_server import GiteaRepository, GiteaServer
from testbed.processes import Process, environment
from testbed.waiting import wait_for

ISSUES, UNLABELLED = 1000, 50
ROOT = Path(__file__).parents[1]


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
def main(corpus: Path) -> None:
    rows = load(corpus).train[-ISSUES:]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = GiteaServer().start()
        stack.callback(server.kill)
        server.add_user("owner")
        project = GiteaRepository(server, "owner", "name", {t for row in rows for t in row.tags})
        for row in rows[:-UNLABELLED]:
            project.open(row.title, row.body, row.tags)
        truths = {project.open(row.title, row.body): {*row.tags} for row in rows[-UNLABELLED:]}

        def labelled() -> dict[int, set[str]]:
            issues = project.call("GET", f"/issues?limit={UNLABELLED}")
            return {i["number"]: {x["name"] for x in i["labels"]} for i in issues if i["labels"]}

        started = time.monotonic()
        clone, programs = folder / "tagloop", folder / "venv" / "bin"
        variables = environment(GITEA_TOKEN=server.add_token("owner", "write:issue"))
        variables.pop("PYTHONPATH", None)
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        for step in (
            [sys.executable, "-m", "venv", programs.parent],
            [programs / "pip", "install", "--quiet", "."],
            [programs / "tagloop", "tags", "ignore", "needs-triage"],
        ):
            subprocess.run(list(map(str, step)), check=True, cwd=clone, env=variables)
        installed = time.monotonic()
        command = [programs / "tagloop", "connect", "gitea", "--url", server.url]
        command += ["--repository", "owner/name", "--auto-threshold", "0.9", "--apply"]
        connector = Process(command, folder / "connect.log", cwd=clone, env=variables)
        stack.callback(lambda: print(connector.log()))
        stack.callback(connector.stop)
        wait_for(labelled, "a label", timeout=900, interval=0.5)
        finished = time.monotonic()
        time.sleep(10)
        added = labelled()

    right = sum(len(labels & truths[number]) for number, labels in added.items())
    print(f"installed after {installed - started:.0f} s, labelled after {finished - started:.0f} s")
    print(f"{len(added)} of {UNLABELLED} issues labelled in the next 10 s")
    print(f"{right} of {sum(map(len, added.values()))} labels right; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
