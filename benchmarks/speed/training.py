"""Training from raw text, beside the three peers. Each may use every core."""

import multiprocessing
from collections.abc import Iterator
from pathlib import Path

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
PATIENCE = 2  # times the fastest peer so far
SECONDS_TO_LOAD = 4  # a process, its libraries and a corpus


def run(rig: Rig) -> None:
    def rows() -> Iterator[list[Cell]]:
        for name in CORPORA[: rig.scaled(len(CORPORA))]:
            corpus = rig.corpora / name
            questions, ours = in_fresh_process(_time_tagger, corpus)
            fastest, cells = time_peers(corpus)
            yield [f"`{name}`", questions, duration(ours), *cells, times(fastest / ours)]

    print_table("Training", ["corpus", "questions", "tagloop", *PEERS, "faster"], rows())


def time_peers(corpus: Path) -> tuple[float, list[str]]:
    """The fastest peer's seconds, and each peer's as text."""
    finished: list[float] = []
    cells = []
    for peer in PEERS.values():
        patience = PATIENCE * min(finished, default=3600)
        try:
            limit = patience + SECONDS_TO_LOAD
            finished.append(in_fresh_process(_time_peer, peer, corpus, limit=limit))
            cells.append(duration(finished[-1]))
        except multiprocessing.TimeoutError:
            cells.append(f"over {duration(patience)}")
    return min(finished), cells


def _time_tagger(corpus: Path) -> tuple[int, float]:
    history = read_events(corpus, "train")
    # Kernels load on first use, as the peers' libraries do on import. These share no word.
    Tagger.train({"title": f"w{row % 9}", "tags": [f"t{row % 7}"]} for row in range(1000))
    return len(history), timed(Tagger.train, history)


def _time_peer(peer: Peer, corpus: Path) -> float:
    return timed(peer.train, load(corpus).train)
