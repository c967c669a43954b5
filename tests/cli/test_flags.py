import os
import random
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from scrapy.cmdline import ScrapyArgumentParser
from scrapy.commands import crawl as scrapy_crawl
from scrapy.settings import Settings

import sitecrawler
from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.services import ROOT, free_port
from sitecrawler.cli.flags import attach_dashed_values, first_operand, operands
from sitecrawler.cli.usage import help_text
from sitecrawler.commands import crawl as our_crawl
from sitecrawler.config.registry import OPTIONS

BIN = Path(sys.executable).parent


def parse(module, words):
    """Return the -a, the -s, the -O and the operands that a module's command reads in the words."""
    command, parser = module.Command(), ScrapyArgumentParser(conflict_handler="resolve")
    command.settings = Settings()
    with mock.patch.object(sys, "argv", ["sitecrawler", *words]):
        command.add_options(parser)
    opts, rest = parser.parse_known_args(words)
    rest = operands(rest, opts, words) if module is our_crawl else rest
    return opts.spargs, opts.set, opts.overwrite_output, rest


def scrapy(folder, *words):
    """Run `scrapy` in a project of the user's, which takes only our commands and our spider."""
    (folder / "project.py").write_text(
        "COMMANDS_MODULE = 'sitecrawler.commands'\nSPIDER_MODULES = ['sitecrawler.spiders']"
    )
    return subprocess.run(
        [sys.executable, "-m", "scrapy", *words],
        cwd=folder,
        env=os.environ | {"SCRAPY_SETTINGS_MODULE": "project"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--max-pages 10", "-a max_pages=10"),
        ("--max_pages=1,000", "-a max_pages=1,000"),
        ("--no-follow a.test", "-a follow=false a.test"),
        ("--folder a.test --subdomains false", "-a folder=true a.test -a subdomains=false"),
        ("--render a.test --no-render", "-a render=true a.test -a render=false"),
        ("--render always --render=always", "-a render=always -a render=always"),
        ("--exclude -old --exclude=--a", "-a exclude=-old -a exclude=--a"),
        ("--exclude=--", "-a exclude=--"),
        ("--css-unit-price .a=b", "-a css_unit_price=.a=b"),
        ("-H A:b -HC:d", "-a header=A:b -a header=C:d"),
        ("--url-list - -O -:csv", "-a url_list=- -O -:csv"),
        ("--job j --delay .5", "--set=JOBDIR=j --set=DOWNLOAD_DELAY=0.5"),
        ("-a max_pages=1 --set=A=b --nolog", "-a max_pages=1 --set=A=b --nolog"),
        ("--folder a.test b.test --start-url c.test d", "-a folder=true a.test b.test c.test d"),
        ("--include b.test --start-url=a.test b.test", "-a include=b.test a.test b.test"),
        ("--job j -s JOBDIR=k --job l", "-s JOBDIR=j -s JOBDIR=k -s JOBDIR=l"),
    ],
)
def test_flags_are_arguments_and_settings(typed, meant):
    words = attach_dashed_values(typed.split())
    assert parse(our_crawl, words) == parse(scrapy_crawl, meant.split())


@pytest.mark.parametrize("seed", range(20))
def test_the_order_does_not_matter(seed):
    parts = [
        "--job report",
        "--folder",
        "-O a.csv",
        "-s A=b",
        "--content=text",
        "--nolog",
        "a.test",
    ]
    shuffled = " ".join(random.Random(seed).sample(parts, len(parts))).split()
    assert shuffled[first_operand(shuffled)] == "a.test"
    in_order = parse(our_crawl, " ".join(parts).split())
    assert list(map(sorted, parse(our_crawl, shuffled))) == list(map(sorted, in_order))


def test_the_help_leads_with_examples_and_has_every_flag_in_two_screens(crawl):
    text = crawl.typed("--help").out
    assert text == crawl.typed().out == crawl.typed("a.test", "-h").out == help_text() + "\n"
    lines = text.splitlines()
    assert len(lines) < 76 and max(map(len, lines)) <= 80 and "sitecrawler https://" in lines[2]
    shown = text.replace("--no-", "--")
    assert [each.flag for each in OPTIONS.values() if f" {each.flag} " not in shown] == [
        "--max-words"
    ]
    assert crawl.typed("--version").out == f"sitecrawler {sitecrawler.__version__}\n"
    assert all(
        x in crawl.typed("export", "--help").out for x in ("--content FORM", "--max-words N")
    )


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("URL --max-page 3", "Did you mean --max-pages?"),
        ("--contnet text URL", "Did you mean --content?"),
        ("URL --depth 3", "Did you mean --max-depth?"),
        ("URL --no-folow", "Did you mean --no-follow?"),
        ("URL --timeout 5", "Did you mean -s DOWNLOAD_TIMEOUT=SECONDS?"),
        ("URL --zzz", "Unknown option --zzz. --help"),
        ("URL --profit 1", "Unknown option --profit. --help"),
        ("URL --exlude a", "Did you mean --exclude?"),
        ("URL --jbo a", "Did you mean --job?"),
        ("URL -a colour=red", "Unknown argument 'colour'. The arguments are start_url, "),
        ("URL -s SITECRAWLER_SPEED=1", "SITECRAWLER_SPEED. Ours are SITECRAWLER_"),
        ("crawl sitee", "Did you mean site?"),
        ("URL --max-pages", "--max-pages needs a value"),
        ("URL --job --folder", "--job needs a value"),
        ("URL -O", "expected one argument"),
        ("URL --render=often", "--render must be true, false or always"),
        ("status https://ann:secret@a.test more", "Expected CRAWL"),
        ("URL --concurrency 0", "--concurrency must be a whole number, 1 or more"),
        ("URL --exclude *.pdf", "is not a regular expression"),
        ("URL -H secret", "-H must be a name, a colon and a value"),
        ("URL --password=secret", "SITECRAWLER_LOGIN_PASSWORD"),
        ("URL -a login_password=secret", "SITECRAWLER_LOGIN_PASSWORD"),
        ("URL --login-url /login", "needs both"),
        ("URL --user-agent my bot", "bot is no URL"),
        ("--max-pages 3", "start_url is required"),
        ("stauts job", "Did you mean status?"),
        ("status job --folder", "This command has no option --folder"),
    ],
)
def test_a_mistake_is_named_and_touches_nothing(serve, crawl, typed, message):
    server = serve(tree(1))
    log = crawl.typed(*typed.replace("URL", server.url).split(), code=2).log
    assert message in log and "secret" not in log and log.count("\n") == 1
    assert not server.hits and not list(crawl.folder.iterdir())


@pytest.mark.parametrize(
    "typed",
    [
        "URL --max-pages 3",
        "-O pages.jsonl --max-pages=3 URL",
        "crawl URL -a max_pages=3",
        "crawl site URL --max-pages 3 -O pages.jsonl",
        "-a start_url=URL --max-pages 3",
    ],
)
def test_each_spelling_is_the_same_crawl(serve, crawl, typed):
    crawl.typed(*typed.replace("URL", serve(tree(9)).url).split())
    assert len(crawl.feed()) == 3


def test_scrapy_crawl_lists_our_flags_first(tmp_path):
    listed = re.findall(r"^  (-[\w-]+)", scrapy(tmp_path, "crawl", "-h").stdout, re.MULTILINE)
    assert listed[0] == "--start-url" and {"-a", "-O", "-s"} <= set(listed[len(OPTIONS) :])


@pytest.mark.parametrize("command", ["runspider", "export", "status", "explain", "report", "diff"])
def test_each_command_lists_our_flags_before_any_other(crawl, command):
    listed = re.findall(r"^  (-[\w-]+)", crawl.read(command, "--help").out, re.MULTILINE)
    are_ours = [
        flag.replace("--no-", "--") in {x.flag for x in OPTIONS.values()} for flag in listed
    ]
    assert are_ours[0] and are_ours == sorted(are_ours, reverse=True) and "-h" in listed


def test_scrapy_crawl_takes_flags_and_refuses_in_one_line(tmp_path):
    words = ["crawl", "--render", "site", "--css-price", ".price", "--no-follow", "--max-page", "3"]
    done = scrapy(tmp_path, *words)
    message = "Unknown option --max-page. Did you mean --max-pages? --help lists them all.\n"
    assert (done.returncode, done.stderr) == (2, message)


@pytest.mark.parametrize("word", ["--nolog=http://ann:hunter2@site.test/", "-HX-Key:hunter2"])
def test_a_refusal_of_a_flag_shows_no_secret(tmp_path, word):
    done = scrapy(tmp_path, "status", "job", word)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "hunter2" not in done.stderr


def test_flags_reach_the_site_and_the_columns(serve, crawl):
    server = serve(tree(12, delay=0.01))
    flags = "--concurrency 1 --user-agent probe --job j --css-head h1::text -O mine.csv"
    crawl.typed(server.url, *flags.split())
    assert {(hit.open_requests, hit.headers["User-Agent"]) for hit in server.hits} == {(1, "probe")}
    assert crawl.feed("mine.csv")[0]["head"] == "Page 0"
    assert not (crawl.folder / "pages.jsonl").exists()
    crawl.typed("export", "j", "pages", "--content", "text", "-O", "more.jsonl")
    assert crawl.feed("more.jsonl")[0]["content"].startswith("Page 0")


def test_patterns_add_up_and_an_idle_one_is_named(serve, either):
    paths = ["/a/1", "/a/cart", "/b/1", "/b/admin", "/c/1"]
    server = serve({"/": page("home", *paths)} | {path: page(path) for path in paths})
    words = ["-a", "exclude=cart", "--exclude", "admin", "-a", "exclude=/x/,/y/"]
    words += ["--include", "/a/", "--include", "/b/", "--include", "'/c/'"]
    for _ in range(2):  # a resume sees no link, and still knows
        log = either.run(server.url, *words).log
        assert re.findall("Warning: +(.*)", log) == [
            "--include '/c/' never matched. Its quotes are part of it.",
            "exclude=/x/,/y/ never matched. For several patterns, give exclude once for each.",
        ]
    assert sorted(server.paths) == ["/", "/a/1", "/b/1"]
    assert "nothing was fetched" in log and "since" in log
    assert "(excluded)" in either.command("explain", "/a/admin").out


def test_a_loopback_host_with_no_scheme_may_speak_http(serve, crawl):
    server = serve(lambda hit: page("in") if "Authorization" in hit.headers else Reply(status=401))
    log = crawl.typed(f"ann:secret@localhost:{server.port}").log
    assert crawl.feed()[0]["url"] == f"http://localhost:{server.port}/" and "secret" not in log
    assert "unreachable" in crawl.typed(f"127.0.0.1:{free_port()}", code=1).log


@pytest.mark.parametrize(
    "start",
    [[BIN / "sitecrawler"], [sys.executable, "-m", "scrapy", "crawl", "site"]],
    ids=["ours", "scrapy"],
)
def test_a_printed_command_runs_as_printed(serve, tmp_path, start):
    """With nothing of ours on the PATH, and in a folder that is no Scrapy project."""
    shell = {"PATH": os.defpath}
    server = serve(lambda hit: tree(9)(hit) if len(server.hits) < 3 or is_up else Reply(status=503))
    is_up, words = False, [server.url, "-o", "my pages.csv", "-s", "SITECRAWLER_OUTAGE_TIMEOUT=0"]
    first = subprocess.run(
        [*start, *words],
        cwd=tmp_path,
        env=shell | {"SCRAPY_SETTINGS_MODULE": "sitecrawler.settings"},
        capture_output=True,
        text=True,
    )
    assert first.returncode == 3, first.stderr
    is_up, log = True, first.stderr
    for _ in ("the resume", "the report"):
        command = log.splitlines()[-1].strip().removeprefix("Next:")
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=shell, capture_output=True, text=True
        )
        assert done.returncode == 0, command + done.stderr
        log = done.stderr
    assert len((tmp_path / "my pages.csv").read_text().splitlines()) == 1 + 9
    assert "The crawl is complete" in (tmp_path / "report.html").read_text()


def test_a_workers_next_command_finds_its_redis(serve, crawl, redis_server):
    log = crawl.typed(serve(tree(4)).url, "--redis", redis_server.url).log
    crawl.typed(*log.splitlines()[-1].split()[2:])
    assert len(crawl.feed("pages.csv")) == 4


def test_the_manual_uses_only_flags_that_exist():
    text = "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    commands = re.findall(r"^sitecrawler (.*)", text.replace("\\\n", ""), re.MULTILINE)
    flags = {word for line in commands for word in line.split() if word.startswith("--")}
    unknown = [flag for flag in flags - {"--help", "--max-words"} if f"{flag} " not in help_text()]
    assert len(flags) > 10 and [flag for flag in unknown if not re.match("--(css|xp)", flag)] == []
