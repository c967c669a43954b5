"""Builds a site if need be, and serves it behind nginx."""

import contextlib
import datetime
import fcntl
import hashlib
import inspect
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.software import debian, filler, manuals, php, prose, sites
from benchmarks.software.app import App

CACHE = Path(tempfile.gettempdir()) / f"sitecrawler-software-{os.geteuid()}"


class InUseError(SystemExit):
    """Another process is building or serving the site."""


def app_of(name):
    site = sites.load(name)
    return App(CACHE / name, site.PORT, getattr(site, "START", "/"))


def last_build(name):
    """The file that lists the real pages, if today's scripts made a build on any day."""
    return next((CACHE / name).glob(f"real-*-{_version(name)}.json"), None)


def fresh_build(name):
    """The name that this file has, or will have, for a build that is fit to be served."""
    # A build lasts a day, because calendars and lists of recent changes start from today.
    # A simulated clock would change date.today(), but it leaves datetime.now() alone.
    day = "always" if name in manuals.MANUALS else datetime.datetime.now().date()
    return CACHE / name / f"real-{day}-{_version(name)}.json"


@contextlib.contextmanager
def serving(name):
    """Yield the running app, with an empty log, and the targets of each real page."""
    site, app, built = sites.load(name), app_of(name), fresh_build(name)
    with _lock(name), contextlib.ExitStack() as stack:
        debian.install(["nginx", *site.PACKAGES])
        stack.callback(app.stop)
        if not built.exists():
            print(f"Building {name} in {app.home}", file=sys.stderr)
            real = _build(site, app)
            app.write("real.part", json.dumps(real))
            (app.home / "real.part").rename(built)
        _start(site, app)
        yield app, json.loads(built.read_text())


@contextlib.contextmanager
def _lock(name):
    CACHE.mkdir(mode=0o711, exist_ok=True)
    # We run what is in it, and anyone can make a folder of that name.
    if CACHE.lstat().st_uid != os.geteuid():
        raise SystemExit(f"{CACHE} belongs to another user.")
    with (CACHE / f"{name}.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUseError(f"Another run is using {name}.") from None
        yield


def _version(name):
    site = sites.load(name)
    if name in manuals.MANUALS:
        # A line for another manual leaves this one's build alone.
        sources = [repr(site), *map(inspect.getsource, (manuals.Manual, manuals.walk))]
    else:
        sources = map(inspect.getsource, (site, filler, php, prose))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:8]


def _build(site, app):
    shutil.rmtree(app.home, ignore_errors=True)
    app.home.mkdir(mode=0o755 if getattr(site, "IS_PUBLIC", False) else 0o700)
    real = [[page] if isinstance(page, str) else page for page in site.build(app)]
    app.stop()
    # A page that a broken install cannot serve must not count as one that a crawler lost.
    _start(site, app)
    for targets in real:
        if not any(app.get(target)[0] == 200 for target in targets):
            raise SystemExit(f"{app.origin}{targets[0]} does not answer 200: see {app.home}")
    app.stop()
    return real


def _start(site, app):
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
            server {{ listen 127.0.0.1:{app.port}; {site.serve(app)} }}
        }}""")
    app.access_log.write_text("")
    app.spawn("/usr/sbin/nginx", "-e", "stderr", "-c", config, address=app.port)
