"""A real Gitea on a free loopback port, with SQLite."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import requests

from testbed.ports import free_port
from testbed.processes import Process
from testbed.waiting import wait_for

NOBODY = 65534
PASSWORD = "only-for-tests"
CONFIGURATION = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = warn
"""


class GiteaServer:
    """Gitea refuses to run as root, so root runs it as `nobody`, in a folder that it can enter."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tokens = {}
        self._program = shutil.which("gitea")
        self._options = {
            "cwd": self.folder,
            "env": {"PATH": os.environ["PATH"], "HOME": self.folder, "GITEA_WORK_DIR": self.folder},
        }
        configuration = self.folder / "custom" / "conf" / "app.ini"
        configuration.parent.mkdir(parents=True)
        configuration.write_text(CONFIGURATION.format(port=self.port))
        if os.geteuid() == 0:
            self._program = shutil.copy(self._program, self.folder)
            self._options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            self._options["env"]["USER"] = "nobody"
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)

    def start(self):
        self.process = Process([self._program, "web"], self.folder / "gitea.log", **self._options)
        wait_for(self._answers, "Gitea to start", interval=0.2)
        return self

    def add_user(self, name):
        """Create an account, and keep a token that may do all that the account may."""
        command = [self._program, "admin", "user", "create", "--username", name]
        command += ["--password", PASSWORD, "--email", f"{name}@example.org"]
        command += ["--must-change-password=false"]
        result = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert result.returncode == 0, result.stdout + result.stderr
        self.tokens[name] = self.add_token(name, "all")

    def add_token(self, name, *scopes):
        token = {"name": os.urandom(4).hex(), "scopes": scopes}
        url = f"{self.url}/api/v1/users/{name}/tokens"
        return requests.post(url, json=token, auth=(name, PASSWORD)).json()["sha1"]

    def kill(self):
        self.process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self):
        assert self.process.is_running(), self.process.log()
        try:
            return requests.get(f"{self.url}/api/healthz").ok
        except requests.ConnectionError:
            return False


class GiteaRepository:
    def __init__(self, server, owner, name, labels):
        self._server = server
        self._owner = owner
        self._session = requests.Session()
        self.url = f"{server.url}/api/v1"
        self.call("POST", "/user/repos", {"name": name})
        self.url += f"/repos/{owner}/{name}"
        self.labels = {}
        for label in labels:
            self.add_label(label)

    def call(self, method, path, body=None, by=None):
        headers = {"Authorization": f"token {self._server.tokens[by or self._owner]}"}
        reply = self._session.request(method, self.url + path, json=body, headers=headers)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def add_label(self, name, **fields):
        label = {"name": name, "color": "#888888", **fields}
        self.labels[name] = self.call("POST", "/labels", label)["id"]

    def open(self, title, body="", labels=(), by=None):
        issue = {"title": title, "body": body, "labels": [self.labels[each] for each in labels]}
        return self.call("POST", "/issues", issue, by)["number"]

    def labels_of(self, number):
        return {label["name"] for label in self.call("GET", f"/issues/{number}/labels")}
