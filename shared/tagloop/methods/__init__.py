"""The tagging methods by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from tagloop.errors import InputError
from tagloop.methods.options import Options
from tagloop.questions import Question

if TYPE_CHECKING:
    from tagloop.methods.interface import LiveMethod, Method

DEFAULT = "default"
_CLASSIC = {
    "prior": ("prior", "Prior"),
    "nb": ("naive_bayes", "NaiveBayes"),
    "nb-entropy": ("entropy_bayes", "EntropyBayes"),
    "svm": ("svm", "OneVsRestSvm"),
    "svm-pairwise": ("pairwise_svm", "PairwiseSvm"),
    "llda": ("labeled_lda", "LabeledLda"),
}
NAMES = (DEFAULT, *_CLASSIC)
LIVE_NAMES = (DEFAULT, "nb", "nb-entropy")

_WARM_UP = (
    Question("Why is my bread flat?", "<p>The dough did not rise.</p>", ("bread", "dough")),
    Question("How long to boil an egg?", "Soft, à la coque.", ("eggs",)),
)


def check_name(name: str) -> str:
    if name not in NAMES:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(NAMES)}")
    return name


def method(
    name: str, language: str = "english", options: Options | None = None, encoder: str | None = None
) -> Method:
    """A method, ready to train. `language` is the stemmer's."""
    options = options or Options()
    if encoder is not None and not (isinstance(encoder, str) and encoder):
        raise InputError(f"encoder: expected a name or a folder, such as 'minilm', got {encoder!r}")
    if check_name(name) == DEFAULT:
        from tagloop.methods.default.method import DefaultMethod

        if options != options.without_unused_vocabulary():
            raise InputError("vocabulary options apply to the classic methods, not to the default")
        ranking: Method = DefaultMethod(language)
        if encoder:
            from tagloop.methods.default.encoder_method import EncoderMethod

            ranking = EncoderMethod(language, encoder)
    elif encoder:
        raise InputError(f"only the default method can use an encoder, and {name!r} cannot")
    else:
        module, class_name = _CLASSIC[name]
        ranking = getattr(import_module(f"{__name__}.classic.{module}"), class_name)(
            language, options
        )
    if options.count == "expected":
        return ranking
    from tagloop.methods.classic.tag_count import Recounted

    return Recounted(ranking, language, options)


def live_method(
    name: str = DEFAULT, language: str = "english", encoder: str | None = None
) -> LiveMethod:
    """A method whose counts fold, so that it can be a site's live model."""
    if check_name(name) not in LIVE_NAMES:
        raise InputError(
            f"method {name!r} cannot learn as it runs; a site can use {', '.join(LIVE_NAMES)}"
        )
    return cast("LiveMethod", method(name, language, encoder=encoder))


def encoder_signature(weights: str) -> str:
    """What an encoder, given by the digest of its weights, adds to the default's signature."""
    from tagloop.methods.default.schema import ENCODER_DIGEST

    return f" meaning/{ENCODER_DIGEST} encoder/{weights}"


def warm(live: LiveMethod) -> None:
    """Load or compile the kernels of a fold, a fit and a prediction, so that no batch waits."""
    counts = live.load_counts(None)
    counts.fold((), _WARM_UP[:1])
    counts = live.load_counts(counts.dump())
    model = live.load_model({name: array.copy() for name, array in counts.serve().items()})
    model.apply(counts.serve_delta(counts.fold((), _WARM_UP[1:])))
    model.use_fit(live.fit(_WARM_UP * 150))  # enough for a ranker
    model.predict(_WARM_UP, max_tags=5)
