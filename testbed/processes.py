"""Child processes with a log file, and the `tagloop` command as one."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from pydantic import SecretStr


class Process:
    def __init__(self, arguments, log_path, **options):
        self.log_path = Path(log_path)
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                [str(argument) for argument in arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **options,
            )
        self.pid = self.popen.pid

    def log(self):
        return self.log_path.read_text(errors="replace")

    def is_running(self):
        return self.popen.poll() is None

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)

    def stop(self, timeout=60):
        """SIGTERM, and the exit status."""
        self.thaw()
        self.popen.terminate()
        try:
            return self.popen.wait(timeout)
        finally:
            self.kill()

    def kill(self):
        self.popen.kill()
        return self.popen.wait()


def environment(settings=None, **variables):
    """This environment, with only those `TAGLOOP_*` variables that give these settings."""
    result = {name: value for name, value in os.environ.items() if not name.startswith("TAGLOOP_")}
    given = settings.model_dump(mode="json", exclude_unset=True) if settings else {}
    for name, value in given.items():
        if isinstance(secret := getattr(settings, name), SecretStr):
            value = secret.get_secret_value()
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value)
            result[f"TAGLOOP_{name.upper()}"] = text
    return result | variables


class Tagloop:
    """Runs the command in a folder of its own."""

    COMMAND = (sys.executable, "-m", "tagloop_cli")

    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []

    def run(self, *arguments, settings=None, input=None, check=True, env=None, timeout=300):
        result = subprocess.run(
            [*self.COMMAND, *map(str, arguments)],
            input=input,
            capture_output=True,
            text=not isinstance(input, bytes),
            cwd=self.folder,
            env=environment(settings, **env or {}),
            timeout=timeout,
        )
        assert not check or result.returncode == 0, f"{result.stdout}\n{result.stderr}"
        return result

    def start(self, *arguments, settings=None, env=None, command=COMMAND):
        process = Process(
            [*command, *arguments],
            self.folder / f"{arguments[0]}-{len(self.processes)}.log",
            cwd=self.folder,
            env=environment(settings, **env or {}),
        )
        self.processes.append(process)
        return process

    def close(self):
        for process in self.processes:
            process.kill()

    def print_logs(self):
        for process in self.processes:
            print(f"--- {process.log_path.name}\n{process.log()[-4000:]}")
