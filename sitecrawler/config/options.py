"""Every option in one table, which gives its two spellings, its help and its validation."""

import difflib
import math
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from sitecrawler.config.inputs.headers import read_headers
from sitecrawler.config.secrets import without_tokens
from sitecrawler.ledger.references import Check
from sitecrawler.page.fields import METADATA, check_css
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.urls import typed_url

TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
SELECTORS = ("css_", "xpath_")


class Render(StrEnum):
    NEVER = ""
    AS_NEEDED = "true"
    ALWAYS = "always"


def _render(text: str) -> Render:
    if text.lower() == Render.ALWAYS:
        return Render.ALWAYS
    if text.lower() not in TRUTHS:
        raise ValueError(f"must be true, false or always, not {text!r}")
    return Render.AS_NEEDED if TRUTHS[text.lower()] else Render.NEVER


def _truth(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise ValueError(f"must be true or false, not {text!r}")
    return TRUTHS[text.lower()]


def _count(text: str, least: int = 0) -> int:
    digits = re.sub(r"_|,(?=\d{3}\b)", "", text)
    if not re.fullmatch(r"[0-9]{1,15}", digits) or int(digits) < least:
        raise ValueError(f"must be a whole number, {least} or more, not {text!r}")
    return int(digits)


def _depth(text: str) -> int | None:
    return None if text.lower() == "none" else _count(text)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise ValueError(f"must be a number of seconds, such as 0.5, not {text!r}")


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}, not {text!r}")
        return text.lower()

    return read


def _some_of(*choices: str) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = [name for name in re.split(r"[\s,;]+", text.lower()) if name not in ("", "none")]
        for name in names:
            if name not in (*choices, "all"):
                nearest = difflib.get_close_matches(name, choices, n=1)
                raise ValueError(
                    f"has no {name!r}. {''.join(f'Did you mean {each}? ' for each in nearest)}"
                    f"It takes all, or any of {', '.join(choices)}, separated by commas"
                )
        return list(choices) if "all" in names else names

    return read


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError) as error:
        hint = r". For a name's ending, write \.pdf$" * text.startswith("*")
        raise ValueError(f"{text!r} is not a regular expression: {error}{hint}") from None
    return text


def _selector(text: str) -> str:
    if text:
        check_css(text)
    return text


def _urls(text: str) -> str:
    for line in filter(None, map(str.strip, text.splitlines())):
        if typed_url(line) is None:
            shown = without_tokens(re.sub(r"[^/@]*@", "", line))
            raise ValueError(f"{shown!r} is not an http or https URL such as https://example.com")
    return text


def _url_or_path(text: str) -> str:
    return text if text.startswith("/") else _urls(text)


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,120}", text):
        raise ValueError(f"{text!r} must be 1 to 120 letters, digits, dots, dashes or underscores")
    return text


def _line(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError("must be one line of text, and not empty")
    return text


class Option(NamedTuple):
    name: str
    value: str  # the help's name for its value. Empty for a switch
    help: str
    reader: Callable[[str], Any] = _truth  # raises ValueError with the rest of a sentence
    repeats: bool = False  # it may be given several times, and all count
    is_on: bool = False  # by default, so that the help shows --no-name
    short: str = ""
    words: tuple[str, ...] = ()  # what a switch takes besides true and false
    setting: str = ""  # the Scrapy setting that it sets, if it is no spider argument

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def negated_flag(self) -> str:
        return "--no-" + self.flag[2:]

    def read(self, text: str, spelling: str = "") -> Any:
        try:
            return self.reader(text.strip())
        except ValueError as error:
            raise RefusedError(f"{spelling or self.name} {error}.") from None


GROUPS = {
    "Where to start": [
        Option("start_url", "URL", "a page, sitemap or feed; the same as URL", _urls, repeats=True),
        Option("url_list", "FILE", "a text or CSV file of URLs; - for standard input", _line),
        Option("follow", "", "fetch only the given URLs and their redirects", is_on=True),
        Option("sitemaps", "", "do not look for the site's sitemaps", is_on=True),
    ],
    "How far to go": [
        Option("folder", "", "keep to the start URL's folder"),
        Option("subdomains", "", "also crawl the hosts below the start host"),
        Option("include", "REGEX", "fetch only URLs that match (repeatable)", _pattern, True),
        Option("exclude", "REGEX", "skip URLs that match (repeatable)", _pattern, True),
        Option(
            "exempt",
            "PATTERN",
            "fetch and keep a trap or variants (repeatable)",
            lambda text: _line(text).replace(" ", "%20"),
            repeats=True,
            setting="SITECRAWLER_TRAP_EXEMPT",
        ),
        Option("max_pages", "N", "stop after N URLs (default 100000; 0 for no cap)", _count),
        Option("max_depth", "N", "go at most N links from the start", _depth),
        Option("next_selector", "CSS", 'follow only this "next" control', _selector),
        Option(
            "render",
            "",
            "run scripts where needed; --render always on all",
            _render,
            words=("always",),
        ),
    ],
    "What to write and check": [
        Option(
            "content",
            "FORM",
            "add each page's text, markdown or html",
            _one_of("text", "markdown", "html", "none"),
        ),
        Option(
            "fields",
            "NAMES",
            "add columns: h1, indexable, og, jsonld ... or all",
            _some_of(*METADATA),
            repeats=True,
        ),
        Option("css_NAME", "CSS", "add the column NAME, as in --css-price .price::text", str),
        Option("xpath_NAME", "XPATH", "the same, by XPath", str),
        Option("keep", "all", "also keep print views, sorted lists, forms", _one_of("real", "all")),
        Option(
            "check", "WHAT", "also check assets, fragments, external or all", _some_of(*Check), True
        ),
        Option(
            "fail_on",
            "WHAT",
            "exit with code 4 if broken, or 5 if incomplete",
            _some_of("broken", "incomplete"),
            repeats=True,
        ),
        Option("since", "CRAWL", "refresh an earlier crawl, and add the column change", _line),
        Option("accept_removal", "", "believe a refresh that finds most pages gone"),
        Option("markdown_dir", "DIR", "write a .md file for each page", _line),
        Option("documents", "pdf", "linked PDFs become rows", _one_of("pdf", "none")),
        Option("warc", "FILE", "write every request and answer to this .warc.gz", _line),
    ],
    "Signing in": [
        Option("login_url", "URL", "sign in through this page's form", _url_or_path),
        Option(
            "login_user",
            "NAME",
            "as this user (password: SITECRAWLER_LOGIN_PASSWORD)",
            _line,
        ),
        Option("cookies", "FILE", "send a browser's cookies: cookies.txt or JSON", _line),
        Option(
            "header",
            "'NAME: VALUE'",
            "send a header to the site (repeatable)",
            read_headers,
            repeats=True,
            short="-H",
        ),
    ],
    "Running": [
        Option("job", "DIR", "keep the crawl here, to resume or read it", _line, setting="JOBDIR"),
        Option("retry_dead", "", "on resuming, try failed and refused URLs again"),
        Option(
            "concurrency",
            "N",
            "requests at once to a host (default 8)",
            lambda text: _count(text, least=1),
            setting="CONCURRENT_REQUESTS_PER_DOMAIN",
        ),
        Option(
            "delay", "SECONDS", "mean wait between requests", _seconds, setting="DOWNLOAD_DELAY"
        ),
        Option("user_agent", "TEXT", "the name to give to the site", _line, setting="USER_AGENT"),
        Option("redis", "URL", "share the crawl through this Redis", _line, setting="REDIS_URL"),
        Option("crawl_id", "NAME", "the name of a shared crawl", _name),
    ],
}
OPTIONS = {option.name: option for group in GROUPS.values() for option in group}
ARGUMENTS = tuple(
    name for name, option in OPTIONS.items() if not (option.setting or name.startswith(SELECTORS))
)
