"""Training from raw text, beside the three peers. Each may use every core."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import load
from benchmarks.markdown import print_table
from benchmarks.peers import FastText, LinearSvm, Omikuji, Peer
from benchmarks.speed.inputs import read_events
from benchmarks.speed.measures import duration, in_fresh_process, timed, times
from benchmarks.speed.rig import Rig
from tagloop import Tagger
from tagloop.evaluation.tables import Cell

CORPORA = ("cooking", "fasttext-cooking", "superuser-titles", "physics-titles", "20news")
# Where a peer's most accurate setting differs between corpora, this is the quickest of them.
PEERS: dict[str, Peer] = {
    "Omikuji": Omikuji(),
    "linear SVM": LinearSvm(pairs=True),
    "fastText": FastText(epochs=25, stemmed=True),
}
PATIENCE = 20.0  # seconds for a peer's fitting


class PeerTime(NamedTuple):
    preparing: float
    fitting: float
    was_stopped: bool

    @property
    def total(self) -> float:
        return self.preparing + self.fitting

    def __str__(self) -> str:
        return f"{duration(self.preparing)} + {'over ' * self.was_stopped}{duration(self.fitting)}"


def run(rig: Rig) -> None:
    def rows() -> Iterator[list[Cell]]:
        for name in CORPORA[: rig.scaled(len(CORPORA))]:
            corpus = rig.corpora / name
            questions, ours = in_fresh_process(_time_tagger, corpus)
            peers = time_peers(corpus)
            least = min(each.total for each in peers), min(each.fitting for each in peers)
            bound = "over " * all(each.was_stopped for each in peers)
            ratios = [bound + times(seconds / ours) for seconds in least]
            yield [f"`{name}`", questions, duration(ours), *map(str, peers), *ratios]

    header = ["corpus", "questions", "tagloop", *PEERS, "faster", "than fitting alone"]
    print_table("Training; a peer's time is preparation + fitting", header, rows())


def time_peers(corpus: Path) -> list[PeerTime]:
    """A peer is stopped once its fitting alone has taken as long as all of a quicker one."""
    found: list[PeerTime] = []
    for peer in PEERS.values():
        found.append(_time_peer(peer, corpus, min([PATIENCE, *(each.total for each in found)])))
    return found


def _time_tagger(corpus: Path) -> tuple[int, float]:
    history = read_events(corpus, "train")
    # Kernels load on first use, as the peers' libraries do on import. These share no word.
    Tagger.train({"title": f"w{row % 9}", "tags": [f"t{row % 7}"]} for row in range(1000))
    return len(history), timed(Tagger.train, history)


def _time_peer(peer: Peer, corpus: Path, patience: float) -> PeerTime:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as folder:  # A stopped peer leaves its files behind.
        process = context.Process(target=_train, args=(peer, corpus, folder, theirs))
        process.start()
        theirs.close()
        try:
            preparing = ours.recv()
            if ours.poll(patience):
                return PeerTime(preparing, ours.recv() - preparing, was_stopped=False)
            return PeerTime(preparing, patience, was_stopped=True)
        finally:
            process.kill()
            process.join()


def _train(peer: Peer, corpus: Path, folder: str, report: Connection) -> None:
    tempfile.tempdir, history = folder, load(corpus).train
    started = time.perf_counter()
    peer.train(history, lambda: report.send(time.perf_counter() - started))
    report.send(time.perf_counter() - started)
