"""A new embedded store is announced, since it may be a mistake."""

from tagloop.embedded import make_folder


def test_roles_that_open_a_new_store_together_announce_it_once(tmp_path, caplog):
    caplog.set_level("INFO")
    for _ in ("worker", "trainer", "console"):
        make_folder(tmp_path / "data", scratch=False)
    assert caplog.text.count("created a new embedded store") == 1
