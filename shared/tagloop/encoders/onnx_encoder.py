"""A sentence encoder in an ONNX file, run on one core."""

import functools
import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 128
_REMEMBERED = 4096  # texts, so that the passes over one batch, and tags' names, are encoded once


class OnnxEncoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        weights, vocabulary = model.read_bytes(), tokenizer.read_bytes()
        self.digest = hashlib.sha256(weights + vocabulary).hexdigest()[:12]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Its errors are raised, and need not be printed too.
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        parsed = Tokenizer.from_str(vocabulary.decode())
        parsed.padding, parsed.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = parsed.compile()
        self.encode = functools.lru_cache(_REMEMBERED)(self._encode)
        self.width = len(self._encode(""))

    def _encode(self, text: str) -> bytes:
        """Return the mean of the tokens' vectors, as signed bytes of which the largest is 127.

        A quantized model scales by its whole batch, so each text goes through it alone.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        (tokens,) = self._session.run(self._outputs, {name: known[name] for name in self._inputs})
        vector = tokens.reshape(-1, tokens.shape[-1]).mean(axis=0)
        return bytes(np.rint(vector * (127 / abs(vector).max())).astype(np.int8))
