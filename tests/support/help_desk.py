"""A few questions of a help desk, for tests of the encoder. Those asked share no telling word."""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

from tagloop.encoders.loading import MODEL_FILES, SHORT_NAMES, TOKENIZER_FILE
from tagloop.questions import Question

ENCODER = "minilm"
HISTORY = [
    Question(title, "", (tag,))
    for tag, titles in {
        "login": ["I forgot my password", "Cannot sign in to my account", "Locked out of profile"],
        "refund": ["I want my money back", "Please return the payment", "Charged twice, repay me"],
        "delivery": ["The parcel has not arrived", "Where is my package?", "The courier is late"],
    }.items()
    for title in titles
]
ASKED = {
    "Shipment still missing after two weeks": "delivery",
    "Need reimbursement for this purchase": "refund",
    "Wrong username or passcode error": "login",
}


def events(site="desk"):
    return [{"site": site, "id": f"q{n}", **each.given()} for n, each in enumerate(HISTORY)]


def encoder_folder(folder, other_weights=False):
    """A copy of the real encoder. A space after its tokenizer's JSON gives it another digest."""
    folder.mkdir()
    for name, copy in ((MODEL_FILES[0], "model.onnx"), (TOKENIZER_FILE, TOKENIZER_FILE)):
        shutil.copyfile(hf_hub_download(SHORT_NAMES[ENCODER], name), folder / copy)
    with Path(folder, TOKENIZER_FILE).open("a") as tokenizer:
        tokenizer.write(" " * other_weights)
    return str(folder)
