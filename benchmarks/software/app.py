"""One program's folder and processes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

START_SECONDS, STOP_SECONDS = 60, 20


def listening(address):
    """Whether a loopback port or the path of a Unix socket takes connections."""
    unix = isinstance(address, Path)
    with socket.socket(socket.AF_UNIX if unix else socket.AF_INET) as probe:
        return probe.connect_ex(str(address) if unix else ("127.0.0.1", address)) == 0


class App:
    def __init__(self, home, port):
        self.home, self.port, self.backend_port = home, port, port + 1000
        self.origin = f"http://127.0.0.1:{port}"
        self.access_log = home / "access.log"
        self._servers = []

    def run(self, *argv, **options):
        """Run a set-up step to its end, and return what it printed."""
        options = {"cwd": self.home, "capture_output": True, "text": True, **options}
        done = subprocess.run(list(map(str, argv)), **options)
        if done.returncode:
            raise SystemExit(f"{argv[0]} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
        return done.stdout

    def venv(self, *requirements):
        self.run(sys.executable, "-m", "venv", "venv")
        self.run("venv/bin/pip", "-q", "install", *requirements)

    def spawn(self, *argv, address):
        """Start a server, and wait until it listens at a port or the path of a Unix socket."""
        if listening(address):
            raise SystemExit(f"Something already listens at {address}.")
        if isinstance(address, Path):
            address.unlink(missing_ok=True)
        path = self.home / "servers.log"
        with path.open("ab") as log:
            server = subprocess.Popen(
                list(map(str, argv)), cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )
        self._servers.append(server)
        deadline = time.monotonic() + START_SECONDS
        while not listening(address):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{argv[0]} did not start: see {path}")
            time.sleep(0.1)

    def proxy(self):
        """The nginx location that hands every request to the backend port."""
        return f"""location / {{
            proxy_pass http://127.0.0.1:{self.backend_port}; proxy_set_header Host $http_host; }}"""

    def requests(self):
        return self.access_log.read_bytes().count(b"\n")

    def stop(self):
        while self._servers:
            server = self._servers.pop()
            for number in signal.SIGTERM, signal.SIGKILL:
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(server.pid, number)
                    server.wait(STOP_SECONDS)
