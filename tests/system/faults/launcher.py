"""Starts `tagloop` commands by forking one warm process, which takes milliseconds, not seconds.

That process is this module, run as a program. It reads a request from each line of its standard
input, answers with the child's id, and writes the child's exit status to a file when it ends.
"""

import json
import os
import pkgutil
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.paths import ROOT
from system.faults.tripwire import wire_all
from testbed.processes import Process, environment
from testbed.waiting import wait_for

PRELOADED = (
    *("tagloop.bus.kafka.bus", "tagloop.store.redis", "tagloop.roles.monitor"),
    *("tagloop_trainer.service", "tagloop_worker.service", "tagloop_trainer.admin.restore"),
)


class Launcher:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []
        path = [ROOT, ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
        self._parent = subprocess.Popen(
            [sys.executable, "-m", "system.faults.launcher"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=environment(PYTHONPATH=os.pathsep.join(map(str, path)), OPENBLAS_NUM_THREADS="1"),
        )

    def start(self, *arguments, settings, stdout=None):
        """Standard error, and standard output unless it has a file, go to the process's log."""
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        log.touch()
        request = {
            "arguments": list(map(str, arguments)),
            "environment": environment(settings),
            "outputs": [str(stdout or log), str(log)],
            "status": str(log.with_suffix(".status")),
        }
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        self.processes.append(Forked(int(self._parent.stdout.readline()), log))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
        self._parent.communicate()


class Forked(Process):
    """A child of the warm process. It stands in for its own `Popen`."""

    def __init__(self, pid, log_path):
        self.pid, self.log_path, self.popen = pid, log_path, self

    def poll(self):
        with suppress(FileNotFoundError, ValueError):
            return int(self.log_path.with_suffix(".status").read_text())

    def wait(self, timeout=300):
        wait_for(lambda: self.poll() is not None, f"{self.log_path} to end", timeout, 0.01)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
        return self.wait()


def fork_on_request():
    """Returns only in a child, with its request."""
    status_files = {}
    while True:
        for pid in list(status_files):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                Path(status_files.pop(pid)).write_text(str(os.waitstatus_to_exitcode(status)))
        if not select.select([sys.stdin], [], [], 0.02)[0]:
            continue
        request = json.loads(sys.stdin.readline() or sys.exit())
        if not (pid := os.fork()):
            return request
        status_files[pid] = request["status"]
        print(pid, flush=True)


if __name__ == "__main__":
    from tagloop.methods import live_method, warm
    from tagloop_cli.main import main

    for name in PRELOADED:
        pkgutil.resolve_name(name)
    warm(live_method())
    wire_all()
    request = fork_on_request()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(request["outputs"], 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    os.environ.update(request["environment"])
    sys.argv[1:] = request["arguments"]
    main()
