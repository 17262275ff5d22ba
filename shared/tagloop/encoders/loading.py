"""Finds an encoder by its name, and loads it once for each process."""

import functools
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from tagloop.errors import EncoderError

SHORT_NAMES = {"minilm": "Xenova/all-MiniLM-L6-v2"}
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"


class Encoder(Protocol):
    @property
    def digest(self) -> str:
        """Names the weights and the tokenizer, wherever they were loaded from."""

    @property
    def width(self) -> int: ...

    def encode(self, text: str) -> bytes:
        """Return `width` signed bytes, of which only the direction counts."""


_loaded: dict[str, Encoder] = {}
_loading = threading.RLock()


def absolute_name(name: str) -> str:
    """The name as a process in another working folder would have to give it."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name not in SHORT_NAMES and folder.is_dir() else name


def load_encoder(name: str) -> Encoder:
    """`name` is a short name, a folder or a model on the Hugging Face hub, tried in that order."""
    name = absolute_name(name)
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = _load(name)
    return _loaded[name]


def name_with_weights(name: str, digest: str, own_name: str | None = None) -> str:
    """Return a name under which this process has the weights that a model was made with.

    The model's maker called them `name`. This process may have been given a name of its own.
    """
    reasons = []
    for tried in dict.fromkeys(filter(None, (own_name, name))):
        try:
            if (found := load_encoder(tried).digest) == digest:
                return tried
            reasons.append(
                f"the encoder {tried!r} has other weights here ({found}) than the model was made "
                f"with ({digest}): give every role the same encoder"
            )
        except EncoderError as error:
            reasons.append(str(error))
    raise EncoderError(reasons[0])


def _load(name: str) -> Encoder:
    try:
        from tagloop.encoders.onnx_encoder import OnnxEncoder

        is_folder = Path(name).is_absolute() or name.startswith((".", "~"))
        files = _in_folder(Path(name)) if is_folder else _from_hub(SHORT_NAMES.get(name, name))
        return OnnxEncoder(*files)
    except ImportError as error:
        raise EncoderError(
            f"the encoder {name!r} needs an extra: pip install 'tagloop[encoder]' ({error})"
        ) from error
    except Exception as error:  # The three libraries' errors have no narrower base.
        reason = " ".join(str(error).split())[:300] or repr(error)
        raise EncoderError(f"the encoder {name!r} cannot be loaded: {reason}") from error


def _in_folder(folder: Path) -> tuple[Path, Path]:
    models = [folder / file for file in MODEL_FILES if (folder / file).is_file()]
    if not (models and (folder / TOKENIZER_FILE).is_file()):
        raise FileNotFoundError(f"expected a folder with {TOKENIZER_FILE} and model.onnx")
    return models[0], folder / TOKENIZER_FILE


def _from_hub(repository: str) -> tuple[Path, Path]:
    """Files that were downloaded before are used as they are, so that the weights stay the same."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def files(fetch: Callable[[str], str]) -> tuple[Path, Path]:
        tokenizer = Path(fetch(TOKENIZER_FILE))
        for file in MODEL_FILES:
            with suppress(EntryNotFoundError):
                return Path(fetch(file)), tokenizer
        raise FileNotFoundError(f"{repository} has none of {', '.join(MODEL_FILES)}")

    download = functools.partial(hf_hub_download, repository)
    try:
        with suppress(FileNotFoundError):
            return files(functools.partial(download, local_files_only=True))
        return files(download)
    except Exception as error:
        raise OSError(f"it is no folder, and its download failed: {error}") from error
