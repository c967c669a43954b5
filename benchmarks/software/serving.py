"""Builds a program if need be, and serves it behind nginx."""

import contextlib
import datetime
import fcntl
import hashlib
import http.client
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.software import debian, php, programs, prose
from benchmarks.software.app import App

CACHE = Path(tempfile.gettempdir()) / f"sitecrawler-software-{os.geteuid()}"


@contextlib.contextmanager
def serving(name):
    """Yield the running app, with an empty log, and the targets of each real page."""
    program = programs.load(name)
    debian.install(["nginx", *program.PACKAGES])
    app = App(CACHE / name, program.PORT)
    with _lock(name), contextlib.ExitStack() as stack:
        stack.callback(app.stop)
        built = app.home / f"real-{_version(program)}.json"
        if not built.exists():
            print(f"Building {name} in {app.home}", file=sys.stderr)
            built.write_text(json.dumps(_build(program, app)))
        _start(program, app)
        yield app, json.loads(built.read_text())


@contextlib.contextmanager
def _lock(name):
    CACHE.mkdir(mode=0o700, exist_ok=True)
    # We run what is in it, and anyone can make a folder of that name.
    if CACHE.lstat().st_uid != os.geteuid():
        raise SystemExit(f"{CACHE} belongs to another user.")
    with (CACHE / f"{name}.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"Another run is using {name}.") from None
        yield


def _version(program):
    # A build lasts a day, because calendars and lists of recent changes start from today.
    source = b"".join(Path(module.__file__).read_bytes() for module in (program, php, prose))
    return f"{datetime.date.today()}-{hashlib.sha256(source).hexdigest()[:8]}"


def _build(program, app):
    shutil.rmtree(app.home, ignore_errors=True)
    app.home.mkdir()
    real = [[page] if isinstance(page, str) else page for page in program.build(app)]
    app.stop()
    # A page that a broken install cannot serve must not count as one that a crawler lost.
    _start(program, app)
    for target, *_ in real:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", app.port, 60)) as client:
            client.request("GET", target)
            response = client.getresponse()
            response.read()
        if response.status != 200:
            raise SystemExit(f"{app.origin}{target} answers {response.status}: see {app.home}")
    app.stop()
    return real


def _start(program, app):
    # The default folders are for the system's nginx, and only root may write there.
    kinds = "client_body", "fastcgi", "proxy", "scgi", "uwsgi"
    folders = " ".join(f"{kind}_temp_path {app.home}/nginx-{kind};" for kind in kinds)
    config = app.home / "nginx.conf"
    config.write_text(f"""
        {"" if os.geteuid() else "user root;"} daemon off; pid {app.home}/nginx.pid;
        events {{}}
        http {{
            include /etc/nginx/mime.types; {folders}
            log_format short '$status $request_uri'; access_log {app.access_log} short;
            server {{ listen 127.0.0.1:{app.port}; {program.serve(app)} }}
        }}""")
    app.access_log.write_text("")
    app.spawn("/usr/sbin/nginx", "-e", "stderr", "-c", config, address=app.port)
