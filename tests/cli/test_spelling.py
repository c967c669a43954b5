"""Advice names options, and the program, as the user did."""

import os
import re
import shlex
import subprocess
import sys

import pytest

import sitecrawler
from fixtures.pages import page, tree
from fixtures.server import Reply
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.verdict import pattern_never_matched
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.fields import never_matched
from sitecrawler.utils.spelling import spelt

A_FLAG = re.compile(r"(?<!\S)--[a-z]")
AN_ARGUMENT = re.compile(r"(?<!\S)-a ")


@pytest.mark.parametrize(
    ("flags", "scrapy", "python"),
    [
        ("add --max-pages 0.", "add -a max_pages=0.", "add max_pages=0."),
        ("with --retry-dead; or", "with -a retry_dead=true; or", "with retry_dead=True; or"),
        ("without --no-follow", "without -a follow=false", "without follow=False"),
        ("--render always, or", "-a render=always, or", "render='always', or"),
        ("--check assets.", "-a check=assets.", "check='assets'."),
        ("--warc takes a file", "-a warc takes a file", "warc takes a file"),
        ("--url-list FILE", "-a url_list=FILE", "url_list='FILE'"),
        ("--css-a-b .c", None, "css_a_b='.c'"),
        ("--job 'my job'", "-s JOBDIR='my job'", "settings={'JOBDIR': 'my job'}"),
        ("Use --redis ...", "Use -s REDIS_URL=...", "Use settings={'REDIS_URL': '...'}"),
        ("--job ..., or", "-s JOBDIR=..., or", "settings={'JOBDIR': '...'}, or"),
        ("-s RETRY_TIMES=9", "-s RETRY_TIMES=9", "settings={'RETRY_TIMES': 9}"),
        *[[text] * 3 for text in ("http://a.test/--folder?a&content=b", "(max_depth) --other")],
    ],
)
def test_each_style_is_made_from_the_others(monkeypatch, flags, scrapy, python):
    styles = {"sitecrawler": flags, "scrapy": scrapy, "mine.py": python}
    for program, expected in styles.items():
        monkeypatch.setattr(sys, "argv", [program])
        for written in (flags, scrapy) if scrapy else ["-a css_a_b=.c"] * bool(expected):
            assert spelt(written) == expected == spelt(expected)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("sitecrawler status job", "--job"),
        ("sitecrawler runspider mine.py a.test -s A=b", "--job"),
        ("sitecrawler crawl site -a start_url=a.test", "JOBDIR"),
        ("sitecrawler status name -s REDIS_URL=redis://a.test", "JOBDIR"),
        ("scrapy crawl shop", "JOBDIR"),
        ("scrapy crawl shop -a follow=false --max-pages=3", "--job"),
        ("scrapy crawl shop -HA:b", "--job"),
        ("scrapy crawl shop --folder -s JOBDIR=job", "JOBDIR"),
        ("scrapy/mine.py --folder", "JOBDIR"),
    ],
)
def test_the_command_line_decides(monkeypatch, typed, advice):
    monkeypatch.setattr(sys, "argv", typed.split())
    assert spelt("use another JOBDIR.") == f"use another {advice}."


@pytest.mark.parametrize("value", ["a b", "a.", "[x='a b'] c"])
def test_a_value_that_never_matched_is_named_whole(monkeypatch, value):
    def warnings():
        texts = never_matched({"css_x": value}, ContentRules(select=(value,)), ())
        texts.append(pattern_never_matched("include", value))
        return [spelt(text).partition(" never matched.")[0] for text in texts]

    monkeypatch.setattr(sys, "argv", ["sitecrawler"])
    assert list(map(shlex.split, warnings())) == [
        [flag, value] for flag in ("--css-x", "--select", "--include")
    ]


def test_no_remedy_keeps_another_style(monkeypatch):
    texts = [reason.remedy for reason in Reason] + [f"add {x.flag}" for x in OPTIONS.values()]
    foreign = {"sitecrawler": [AN_ARGUMENT], "scrapy": [A_FLAG], "mine.py": [AN_ARGUMENT, A_FLAG]}
    for program, patterns in foreign.items():
        monkeypatch.setattr(sys, "argv", [program])
        assert [text for text in map(spelt, texts) for x in patterns if x.search(text)] == []


def test_a_crawl_and_its_readers_each_have_their_own_style(serve, crawl):
    server = serve({"/docs/": page("home", "/a", "/b"), "/a": Reply(status=500), "/b": page("b")})
    url = server.url + "/docs/"
    log = crawl.run(url, max_pages=1).log
    assert "add -a folder=true" in log and "max_pages=1." in log and not A_FLAG.search(log)
    assert "limit, --max-pages 1." in crawl.command("status").out
    log = crawl.run(None, url, "--max-pages", "2", code=5).log
    assert "add --folder" in log and "limit, --max-pages 2." in log and not AN_ARGUMENT.search(log)
    assert "resume with --retry-dead;" in crawl.command("explain", "/a").out
    opened = sitecrawler.open_crawl(crawl.folder / crawl.name)
    assert "resume with retry_dead=True;" in opened.explain("/a")
    crawl.read("report", "-s", f"JOBDIR={crawl.name}")
    assert "<code>-a check=assets</code>" in (crawl.folder / "report.html").read_text()


def test_the_program_is_named_as_it_was_started(serve, tmp_path):
    python = os.path.basename(sys.executable)
    path = {"PATH": os.path.dirname(sys.executable)}
    command = [python, "-m", "sitecrawler", serve(tree(1)).url, "--job", "job"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | path, capture_output=True)
    assert f"Next:     {python} -m sitecrawler report job -O" in done.stderr.decode()


def test_scrapys_stock_command_gets_no_flag(serve, crawl, run_scrapy):
    crawl.write("class Mine(SiteSpider):\n    name = 'mine'")
    url = serve({"/docs/": page("home")}).url + "/docs/"
    log = run_scrapy("runspider", "mine.py", "-a", f"start_url={url}", "-L", "INFO")
    assert "add -a folder=true" in log and not A_FLAG.search(log)
