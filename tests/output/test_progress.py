import contextlib
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from fixtures.pages import page, tree
from fixtures.server import Reply, redirect
from fixtures.waiting import wait_until


def pausing(hit):
    if (hit.path, hit.nth) == ("/p/9", 1):
        return Reply(status=429, headers={"Retry-After": 300})
    return tree(20)(hit)


def test_a_terminal_gets_one_live_display(serve, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sitecrawler", serve(pausing).url]
    process = subprocess.Popen(
        command, cwd=tmp_path, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            was_paused, screen = b"asked for a pause" in screen, screen + chunk
            if not was_paused and b"asked for a pause" in screen:
                process.send_signal(signal.SIGINT)
    assert process.wait() == 3
    for part in (
        b"queue",
        b"traps",
        b"% of requests match",
        b"asked for a pause",
        b"\x1b[2K",
        b" pages in",
    ):
        assert part in screen
    assert b"Progress:" not in screen and b"Patterns: " in screen


def test_a_log_gets_a_periodic_line(serve, crawl):
    log = crawl.folder / "log"
    crawl.start(serve(pausing).url, LOGSTATS_INTERVAL=0.3, LOG_FILE=log)
    wait_until(lambda: log.exists() and "paused: " in log.read_text())
    assert "Progress: pages " in log.read_text() and "\x1b" not in log.read_text()


LINKS = [f"/{name}" for name in "abcdef"]


@pytest.mark.parametrize(
    ("site", "warning"),
    [
        ({"/": "<title>App</title><div id=root></div><script src=app.js></script>"}, "JavaScript"),
        ({"/": page("home", *LINKS), **dict.fromkeys(LINKS, Reply(status=403))}, "bot wall"),
        ({"/": "<title>Just a moment...</title><script></script>"}, "bot wall"),
        (
            {
                "/": page("home", *LINKS),
                **dict.fromkeys(LINKS, redirect("/in")),
                "/in": "<input type=password>",
            },
            "sign-in page",
        ),
    ],
)
def test_a_result_that_is_probably_not_the_site(serve, crawl, site, warning):
    assert warning in crawl.run(serve(site).url, code=0 if warning == "JavaScript" else 5).log
    assert warning in crawl.command("status").out


@pytest.mark.parametrize("level", ["INFO", "DEBUG"])
def test_the_default_log_has_only_what_a_user_would_act_on(serve, crawl, level):
    moved, failing = [f"/old/{n}" for n in range(20)], [f"/bad/{n}" for n in range(25)]
    site = {"/": page("home", *moved, *failing, "/loop"), "/loop": redirect("/loop")}
    site |= dict.fromkeys(moved, redirect("/", 301)) | dict.fromkeys(failing, Reply(status=500))
    log = crawl.run(serve(site).url, "-L", level, RETRY_TIMES=0, code=5).log
    assert len(re.findall(r"WARNING: Gave up on \S+/bad/", log)) == 10
    assert len(re.findall(r"WARNING: Gave up on \S+/loop \(redirect_loop", log)) == 1
    assert re.search("Also: +21 redirects, .*15 more warnings", log)
    lowered = log.count("DEBUG: Redirect "), log.count("DEBUG: Gave up")
    assert lowered == ((21, 15) if level == "DEBUG" else (0, 0))
    assert level == "DEBUG" or log.count("INFO:") == 1
