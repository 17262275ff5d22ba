import os
import re
from pathlib import Path

import pytest

from tagloop.errors import InputError
from tagloop.settings import Settings, load_settings

DOCS = Path(__file__).parents[2] / "docs" / "configuration.md"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("TAGLOOP_")]:
        monkeypatch.delenv(name)

    def load(toml=None, variables=None, **flags):
        if toml is not None:
            Path("tagloop.toml").write_bytes(toml.encode())
        for name, value in (variables or {}).items():
            monkeypatch.setenv(f"TAGLOOP_{name}", value)
        return load_settings(**flags)

    return load


def test_flags_beat_variables_which_beat_the_file(load):
    toml = "port = 1\nlease = 1\nmax_tags = 1\n"
    settings = load(toml, {"PORT": "2", "LEASE": "2", "MAX_TAGS": ""}, port="3", lease=None)
    assert (settings.port, settings.lease, settings.max_tags) == (3, 2, 1)


def test_with_nothing_set_data_is_embedded(load):
    settings = load()
    assert (settings.kafka, settings.redis, settings.data) == (None, None, Path("tagloop-data"))
    assert settings.topics.resolve("review") == "tagloop.review"


def test_a_site_takes_what_it_does_not_set_from_the_top_level(load):
    toml = 'max_tags = 3\n[sites."Küche.de"]\nlanguage = "German"\n[sites.help]\nmax_tags = 5\n'
    settings = load(toml, {"AUTO_THRESHOLD": "0.9", "SITES__HELP__METHOD": "nb"})
    found = {
        name: (site.language, site.max_tags, site.auto_threshold, site.method)
        for name in ("Küche.de", "help", "other")
        for site in [settings.site(name)]
    }
    assert found == {
        "Küche.de": ("german", 3, 0.9, "default"),
        "help": ("english", 5, 0.9, "nb"),
        "other": ("english", 3, 0.9, "default"),
    }


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeffport = 1\r\nlease = 2\r\n").lease == 2


def test_a_variable_lists_hosts_with_commas(load):
    settings = load(variables={"ALLOWED_HOSTS": "a.example, b.example"})
    assert settings.allowed_hosts == ("a.example", "b.example")


def test_servers_may_be_a_list_in_the_file(load):
    assert load('kafka = ["a:9092", "b:9092"]').kafka == "a:9092,b:9092"


@pytest.mark.parametrize(
    ("toml", "variables", "flags", "message"),
    [
        ("max_tag = 3", {}, {}, "unknown setting max_tag in tagloop.toml; did you mean max_tags?"),
        ("[sites.a]\nlanguge = 'x'", {}, {}, "sites.a.languge in tagloop.toml; did you mean lang"),
        ("[sites.a]\nlanguage = 'elvish'", {}, {}, "sites.a.language (from tagloop.toml): expec"),
        ("[[routes]]\ntopic = 'a/b'", {}, {}, "bad setting routes.0.topic"),
        ("[[routes]]\ntopic = 'tagloop.questions'", {}, {}, "one of tagloop's own topics"),
        ("port = ", {}, {}, "tagloop.toml: Invalid value"),
        ("", {"KAFAK": "a:1"}, {}, "unknown setting TAGLOOP_KAFAK; did you mean TAGLOOP_KAFKA?"),
        ("", {"REDIS_URL": "redis://a"}, {}, "did you mean TAGLOOP_REDIS?"),
        ("", {"KAFKA_BOOTSTRAP_SERVERS": "a:1"}, {}, "did you mean TAGLOOP_KAFKA?"),
        ("", {"KAFKA": "http://a:1"}, {}, "kafka (from TAGLOOP_KAFKA): expected host:port"),
        ("", {"REVIEW_THRESHOLD": "50"}, {}, "review_threshold (from TAGLOOP_REVIEW_THRESHOLD)"),
        ("", {"LEASE": "nan"}, {}, "lease (from TAGLOOP_LEASE)"),
        ("", {"ROUTES": "python"}, {}, '"routes"'),
        ("", {"KAFKA_USERNAME": "me"}, {}, "kafka_username and kafka_password go together"),
        ("", {"CONFIG": "nowhere.toml"}, {}, "nowhere.toml: No such file"),
        ("", {}, {"max_tags": "many"}, "max_tags (from --max-tags): expected a valid integer"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, toml, variables, flags, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(toml, variables, **flags)
    assert "\n" not in str(caught.value)


def test_a_variable_that_resembles_no_setting_only_warns(load, caplog):
    load(variables={"SERVICE_PORT_HTTP": "80"})
    assert "TAGLOOP_SERVICE_PORT_HTTP" in caplog.text


@pytest.mark.parametrize(
    "url",
    ["redis://:hunter2/x@host", "redis://:hunter2#x@host", "hunter2@host", "redis://:1?hunter2@h"],
)
def test_a_bad_url_is_refused_without_its_password(load, url):
    with pytest.raises(InputError, match="percent-encoded") as caught:
        load(redis=url)
    assert "hunter2" not in str(caught.value)


def test_settings_show_no_password():
    url = "rediss://me:hunter%402@host:1/2?password=hunter3"
    settings = Settings(redis=url, token="hunter4", kafka_username="me", kafka_password="hunter5")
    assert "hunter" not in f"{settings!r} {settings.model_dump_json()}"
    assert settings.redis_address == "rediss://host:1/2"
    assert set(settings.secrets) == {"hunter%402", "hunter@2", "hunter3", "hunter4", "hunter5"}


def test_the_docs_list_every_setting_and_their_example_loads(load):
    text = DOCS.read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in text] == []
    settings = load(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    assert settings.routes[0].matches_tag("python-3.x")
    assert not settings.routes[0].matches_tag("ipython")
