"""A tagger with the encoder, beside the bare encoder, on a few questions.

These are real ones, since a tokenizer cuts made-up words into far more pieces.
`benchmarks.encoder_speed` times a site that is too large to encode.
"""

from collections.abc import Iterator
from functools import partial

from benchmarks.speed.features.site import Site, Timing, clocked, mean_time, turn
from benchmarks.speed.inputs import Event, read_events
from benchmarks.speed.measures import timed
from tagloop import Tagger
from tagloop.encoders.loading import load_encoder
from tagloop.encoders.passage import passage
from tagloop.questions import Question

CORPUS, ENCODER, PEER = "cooking", "minilm", "the bare encoder"
QUESTIONS, ASKED = 200, 100


def measure(site: Site) -> Iterator[Timing]:
    events = read_events(site.rig.corpora / CORPUS, "train")
    history, asked = events[: site.grown(QUESTIONS)], events[-ASKED:]
    encode = load_encoder(ENCODER).encode

    def forget() -> None:
        encode.cache_clear()  # type: ignore[attr-defined]

    def bare(event: Event) -> None:
        encode(passage(Question(event["title"], event["body"])))

    Tagger.train(events[-3 * ASKED : -2 * ASKED], encoder=ENCODER).suggest(asked[:1], explain=True)
    forget()
    each = mean_time(bare, asked)
    whole = mean_time(bare, history[:: site.scale]) * len(history)
    forget()
    tagger, seconds = clocked(lambda: Tagger.train(history, encoder=ENCODER))
    yield Timing("encoder, `train`", seconds, PEER, whole, True)
    tagger.suggest(history[:1])
    works = {
        "a question of a batch": lambda: tagger.suggest(asked),
        "one question": lambda: [tagger.suggest([event]) for event in asked],
        "one question, explained": lambda: tagger.suggest(asked, explain=True),
        "`learn` and `suggest` in turn": lambda: list(map(partial(turn, tagger), asked)),
    }
    for case, work in works.items():
        forget()
        yield Timing(f"encoder, {case}", timed(work) / len(asked), PEER, each)
