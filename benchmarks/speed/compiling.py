"""A first run, which finds no compiled kernels, beside the next one."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import tagloop
from benchmarks.markdown import print_table
from benchmarks.speed.inputs import read_events
from benchmarks.speed.measures import duration, timed
from benchmarks.speed.rig import Rig

CORPUS = "devops"
PROGRAM = """
import pickle, sys
from tagloop import Tagger
history, questions = pickle.load(sys.stdin.buffer)
Tagger.train(history).suggest(questions)
"""


def run(rig: Rig) -> None:
    # A copy of the library has a cache of its own, and a program in its folder imports that copy.
    library, folder = Path(tagloop.__file__).parent, rig.folder / "copy"
    shutil.copytree(library, folder / library.name, ignore=shutil.ignore_patterns("kernels-*"))
    events = pickle.dumps([read_events(rig.corpora / CORPUS, split) for split in ("train", "test")])

    def train_and_suggest() -> None:
        subprocess.run([sys.executable, "-c", PROGRAM], input=events, cwd=folder, check=True)

    rows = ([name, duration(timed(train_and_suggest))] for name in ("the first", "the next"))
    print_table(f"Importing, training and suggesting on `{CORPUS}`", ["run", "time"], rows)
