import pytest

from benchmarks.audit import measure


@pytest.mark.parametrize("name", ["devops"])
def test_an_audit_finds_most_of_what_is_planted(corpus, name):
    found = measure(str(corpus(name, "train")))
    assert found.mistagged >= 0.65
    assert found.synonyms >= 9
