import numpy as np
import pytest

from tagloop.histories import read_history
from tagloop.methods import live_method
from tagloop.text.words import words

CATALOGUE = {f"unused{number}" for number in range(20_000)}
# What a fine-tuned transformer scores on these test splits.
TRANSFORMER_F1 = {
    "cooking": 0.555,
    "crypto": 0.558,
    "devops": 0.613,
    "so-java": 0.482,
    "fasttext-cooking": 0.568,
    "superuser-titles": 0.536,
    "physics-titles": 0.499,
}


def mean_f1(model, questions):
    predictions = model.predict(questions, 5).predictions()
    return np.mean(
        [
            2 * len({*found.tags} & {*question.tags}) / (len(found.tags) + len(question.tags))
            for found, question in zip(predictions, questions, strict=True)
        ]
    )


@pytest.mark.parametrize("name", TRANSFORMER_F1)
def test_it_beats_the_transformer(corpus, name):
    model = live_method().train(read_history([corpus(name, "train")]))
    assert mean_f1(model, read_history([corpus(name, "test")])) > TRANSFORMER_F1[name]


def test_a_catalogue_of_declared_tags_costs_little(corpus):
    rows = read_history([corpus("devops", "train")])
    history, asked = rows[:-400], rows[-400:]
    model = live_method().train(history)
    before = mean_f1(model, asked)
    model.use_rules((), {word for title, _ in words(asked, None) for word in title} | CATALOGUE)
    assert mean_f1(model, asked) > before - 0.04
