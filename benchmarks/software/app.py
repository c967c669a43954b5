"""One program's folder and processes."""

import contextlib
import http.client
import os
import signal
import socket
import string
import subprocess
import sys
from pathlib import Path

# By name, because a simulated crawl replaces the clocks in `time`.
from time import monotonic, sleep
from urllib.parse import quote

START_SECONDS, STOP_SECONDS = 60, 20


def listening(address):
    """Whether a loopback port or the path of a Unix socket takes connections."""
    unix = isinstance(address, Path)
    with socket.socket(socket.AF_UNIX if unix else socket.AF_INET) as probe:
        return probe.connect_ex(str(address) if unix else ("127.0.0.1", address)) == 0


class App:
    def __init__(self, home, port, start="/"):
        self.home, self.port, self.backend_port = home, port, port + 1000
        self.origin = f"http://127.0.0.1:{port}"
        self.start_url = self.origin + start
        self.access_log = home / "access.log"
        self._servers = {}  # the address of each

    def run(self, *argv, **options):
        """Run a set-up step to its end, and return what it printed."""
        options = {"cwd": self.home, "capture_output": True, "text": True, **options}
        done = subprocess.run(list(map(str, argv)), **options)
        if done.returncode:
            raise SystemExit(f"{argv[0]} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
        return done.stdout

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def venv(self, *requirements):
        self.run(sys.executable, "-m", "venv", "venv")
        self.run("venv/bin/pip", "-q", "install", *requirements)

    def spawn(self, *argv, address, **options):
        """Start a server, and wait until it listens at a port or the path of a Unix socket."""
        if listening(address):
            raise SystemExit(f"Something already listens at {address}.")
        if isinstance(address, Path):
            address.unlink(missing_ok=True)
        path = self.home / "servers.log"
        with path.open("ab") as log:
            options = {"cwd": self.home, "stdout": log, "stderr": log, **options}
            server = subprocess.Popen(list(map(str, argv)), start_new_session=True, **options)
        self._servers[server] = address
        deadline = monotonic() + START_SECONDS
        while not listening(address):
            if server.poll() is not None or monotonic() > deadline:
                raise SystemExit(f"{argv[0]} did not start: see {path}")
            sleep(0.1)

    def proxy(self):
        """The nginx location that hands every request to the backend port."""
        return f"""location / {{
            proxy_pass http://127.0.0.1:{self.backend_port}; proxy_set_header Host $http_host; }}"""

    def get(self, target, headers=()):
        """The status, headers and body of the answer. Redirects are not followed."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as client:
            client.request("GET", quote(target, safe=string.punctuation), headers=dict(headers))
            response = client.getresponse()
            return response.status, response.getheaders(), response.read()

    def is_running(self):
        return bool(self._servers) and all(server.poll() is None for server in self._servers)

    def requests(self):
        return self.access_log.read_bytes().count(b"\n")

    def stop(self):
        while self._servers:
            server, address = self._servers.popitem()
            for number in signal.SIGTERM, signal.SIGKILL:
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(server.pid, number)
                    server.wait(STOP_SECONDS)
            # Its workers may outlive it by a moment, and the next start needs the address.
            deadline = monotonic() + STOP_SECONDS
            while listening(address) and monotonic() < deadline:
                sleep(0.01)
