"""`tagloop connect` as a process."""

import hmac
import json
import shutil
import subprocess

import pytest
import requests

from support.paths import ROOT
from support.services.connected import BREAD, TEA, add_history
from support.services.gitea import RealGitea
from support.services.mock import MAINTAINER, TAGS
from tagloop_connector.credentials import read_token
from testbed.ports import free_port
from testbed.waiting import wait_for

SECRET = "a-secret-for-webhooks"


def test_a_real_gitea_is_labelled_corrected_and_learned_from(gitea_server, tagloop):
    gitea = RealGitea(gitea_server, "whole")
    add_history(gitea, 300)
    port = free_port()
    hook = {"url": f"http://127.0.0.1:{port}/webhook", "content_type": "json", "secret": SECRET}
    gitea.repository.call(
        "POST", "/hooks", {"type": "gitea", "active": True, "events": ["issues"], "config": hook}
    )
    env = {"GITEA_TOKEN": gitea.token, "TAGLOOP_WEBHOOK_SECRET": SECRET}
    command = ["connect", *gitea.arguments, "--apply", "--auto-threshold", "0.8"]
    process = tagloop.start(*command, "--webhook-port", port, "--poll-interval", 3600, env=env)
    backlog = gitea.open(TEA)
    wait_for(lambda: gitea.tags(backlog) == {"tea"}, interval=0.2)
    assert "F1" in process.log() and gitea.token not in process.log()

    # The next poll is an hour away, so only Gitea's own signed webhook can bring this one.
    id = gitea.open(BREAD, ["needs-triage"])
    wait_for(lambda: gitea.tags(id) == {"needs-triage", "bread"}, interval=0.2)
    for body, secret, status in [
        (b"{}", "wrong", 401),
        (b"[]", SECRET, 204),
        (b"a=b", SECRET, 415),
    ]:
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        reply = requests.post(hook["url"], body, headers={"X-Hub-Signature-256": signature})
        assert reply.status_code == status
    process.kill()

    ice = "Compiler panicked with a backtrace"
    gitea.edit(id, ice)
    gitea.retag(id, add=["I-ICE"], remove=["bread", "needs-triage"])
    gitea.delete(backlog)
    tagloop.run(*command, "--once", env=env)
    asked = json.dumps({"id": 0, "title": ice})
    assert json.loads(tagloop.run("suggest", "-", input=asked).stdout)["tags"] == ["I-ICE"]
    lines = map(json.loads, tagloop.run("export").stdout.splitlines())
    assert any(line.get("id") == str(backlog) and line.get("deleted") for line in lines)
    assert gitea.count_changes(id) == 5


def test_one_pass_needs_no_other_process(github, tagloop, production_settings):
    id = github.open(BREAD)
    command = ["connect", *github.arguments, "--once", "--apply", "--auto-threshold", "0.8"]
    tagloop.run(*command, settings=production_settings, env={"GITHUB_TOKEN": github.token})
    assert github.tags(id) == {"bread"}


@pytest.mark.parametrize("status", [403, 422])
def test_one_pass_fails_if_a_question_is_refused_but_serves_the_others(github, tagloop, status):
    served, refused = github.open(TEA), github.open(BREAD)
    refusal = status, {"message": "No"}, {}
    github.intercept = lambda _, path: refusal if path.endswith(f"/{refused}/labels") else None
    command = ["connect", *github.arguments, "--once", "--apply", "--auto-threshold", "0.8"]
    result = tagloop.run(*command, env={"GITHUB_TOKEN": github.token}, check=False)
    assert result.returncode == 1 and github.tags(served) == {"tea"}
    assert f"refused 1 of the questions, such as {refused}" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("token", "arguments", "message"),
    [
        ("", [], "set GITHUB_TOKEN"),
        ("two\nlines", [], "no spaces"),
        ("expired", [], "the token is wrong or has expired"),
        (None, ["--repository", "owner/.."], "expected OWNER/NAME"),
        (None, ["--repository", "owner/typo"], "404"),
        (None, ["--url", "127.0.0.1:1"], "--url: expected"),
    ],
)
def test_a_mistake_is_one_line_and_creates_nothing(github, tagloop, token, arguments, message):
    env = {"GITHUB_TOKEN": github.token if token is None else token}
    result = tagloop.run("connect", *github.arguments, *arguments, env=env, check=False)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (tagloop.folder / "tagloop-data").exists()


def test_gitea_keeps_exclusive_labels_and_follows_a_rename(gitea_server, connect):
    site = RealGitea(gitea_server, "scopes")
    for name in ("priority/high", "priority/low"):
        site.repository.add_label(name, exclusive=True)
    loop = connect(site).start()
    id = site.open(BREAD)
    loop.run()
    site.retag(id, add=["priority/high"])
    loop.decide(id, "key", ["priority/low", "bread"])
    site.repository.call("PATCH", "", {"name": "renamed"})
    loop.write()
    assert site.tags(id) == {"priority/high", "bread"}
    site.name = site.name.replace("scopes", "renamed")
    loop.start().run()
    assert not loop.entry(id).deleted


def test_gitea_gives_a_long_timeline_and_an_organizations_labels(gitea_server, connect):
    site = RealGitea(gitea_server, "large")
    owner = {"Authorization": f"token {gitea_server.tokens[MAINTAINER]}"}
    for path, body in (
        ("/orgs", {"username": "club"}),
        ("/orgs/club/labels", {"name": "Shared", "color": "#888888"}),
        (f"/repos/{site.name}/transfer", {"new_owner": "club"}),
    ):
        requests.post(f"{site.url}/api/v1{path}", json=body, headers=owner).raise_for_status()
    site.name, site.token = "club/large", gitea_server.tokens[MAINTAINER]
    site.repository.url = f"{site.url}/api/v1/repos/{site.name}"
    loop = connect(site).start()
    id = site.open(BREAD)
    for _ in range(6):
        site.retag(id, add=TAGS[:5], remove=TAGS[:5])
    loop.run()
    assert len(loop.service.tag_changes(loop.service.fetch(str(id)))) == 55
    loop.decide(id, "key", ["shared"])
    loop.write()
    assert site.tags(id) == {"Shared"}


def test_a_token_file_is_read_each_time(tmp_path, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN_FILE", str(tmp_path / "token"))
    for token in ("first", "second"):
        (tmp_path / "token").write_text(f"{token}\r\n", "utf-8-sig")
        assert read_token("GITEA_TOKEN") == token


def test_the_example_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("no actionlint on PATH")
    workflow = ROOT / "examples" / "github-workflow.yml"
    result = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
