import subprocess
import sys

import pytest

from support.help_desk import ENCODER, encoder_folder
from tagloop.encoders.loading import load_encoder, name_with_weights
from tagloop.encoders.passage import passage
from tagloop.errors import EncoderError
from tagloop.questions import Question


def test_the_same_weights_are_known_under_any_name(tmp_path):
    folder, digest = encoder_folder(tmp_path / "copy"), load_encoder(ENCODER).digest
    assert load_encoder(folder).encode("bread") == load_encoder(ENCODER).encode("bread")
    assert name_with_weights("/on/another/machine", digest, own_name=folder) == folder
    with pytest.raises(EncoderError, match=r"other weights here .* the same encoder$"):
        name_with_weights(folder, "0" * 12)


def test_a_folder_without_a_sound_model_is_refused_in_one_line(tmp_path):
    with pytest.raises(EncoderError, match=r"expected a folder with tokenizer\.json"):
        load_encoder(str(tmp_path))
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.onnx").write_text("not\na model")
    with pytest.raises(EncoderError, match=r"^the encoder .* cannot be loaded: [^\n]+\Z"):
        load_encoder(str(tmp_path))


def test_a_failed_download_is_refused_in_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EncoderError, match=r"its download failed: [^\n]+\Z"):
        load_encoder("example/never-downloaded")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tagloop.encoders.onnx_encoder", None)
    with pytest.raises(EncoderError, match=r"pip install .*\[encoder\]"):
        load_encoder("example/never-loaded")


@pytest.mark.slow
def test_without_the_setting_no_optional_package_is_imported():
    script = (
        "import sys, tagloop.tagger, tagloop_trainer.service, tagloop_worker.service\n"
        "import tagloop.methods.default.method\n"
        "assert not {'onnxruntime', 'tokenizers', 'huggingface_hub'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<!-- a template -->See [this](https://example.org/a)", "T See [this]"),
        ("Why?\n```\nint x;\n```\nThanks", "T Why? Thanks"),
        ("<pre>only code</pre>", "T only code"),
        ("a < b \ud800", "T a < b "),
    ],
)
def test_a_passage_is_the_title_and_the_prose(body, expected):
    assert passage(Question("T", body)) == expected
