"""What `import` tells an operator before, or instead of, losing something."""

import json

import pytest


def write(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def test_two_sites_files_in_one_command_are_stopped(tagloop, embedded_settings, tmp_path):
    files = [
        write(
            tmp_path / site, ({"id": n, "title": f"{site} {n}", "tags": [site]} for n in range(6))
        )
        for site in ("cooking", "physics")
    ]
    stopped = tagloop.run("import", *files, settings=embedded_settings, check=False)
    assert stopped.returncode == 1
    assert "physics: 6 of the 6 ids" in stopped.stderr
    allowed = tagloop.run("import", *files, "--replace", "--json", settings=embedded_settings)
    report = json.loads(allowed.stdout)
    assert (report["new"], report["repeated"], report["tags"]) == (6, 6, {"physics": 6})


def test_rows_that_lose_to_later_tags_are_reported(tagloop, embedded_settings, tmp_path):
    rows = [{"id": n, "title": "Why?", "tags": ["a"], "at": "2024-01-01"} for n in range(3)]
    tagloop.run("import", write(tmp_path / "dated", rows), settings=embedded_settings)
    undated = write(tmp_path / "undated", [rows[0], {"id": 1, "title": "Why?", "tags": ["b"]}])
    result = tagloop.run("import", undated, "--json", settings=embedded_settings)
    report = json.loads(result.stdout)
    assert (report["changed"], report["unchanged"], report["outdated"]) == (0, 2, 1)
    assert "give way to later ones" in result.stderr


@pytest.mark.parametrize("command", ["status --site", "verify --site", "sites delete"])
def test_a_name_that_no_site_can_have_gets_one_line(tagloop, embedded_settings, command):
    result = tagloop.run(*command.split(), "\udcff", settings=embedded_settings, check=False)
    assert result.returncode == 1
    assert result.stderr == "tagloop: site: has a lone surrogate at character 0\n"
