import doctest

from support.paths import ROOT


def test_the_examples_of_the_reference_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(ROOT / "docs" / "library.md"), module_relative=False)
    assert results.attempted > 20 and not results.failed
