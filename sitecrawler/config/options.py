"""What an option is, how its value is read, and the options that belong to no feature."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sitecrawler.config.inputs.headers import read_headers
from sitecrawler.config.proxy import read_proxy
from sitecrawler.config.secrets import without_tokens
from sitecrawler.page.fields import INLINKS, METADATA, SITE, check_css
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.suggestions import did_you_mean
from sitecrawler.utils.urls import typed_url

TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
SELECTORS = ("css_", "xpath_")
FAILURES = ("broken", "redirects", "incomplete")


def truth(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise ValueError(f"must be true or false, not {text!r}")
    return TRUTHS[text.lower()]


def count(text: str, least: int = 0) -> int:
    digits = re.sub(r"_|,(?=\d{3}\b)", "", text)
    if not re.fullmatch(r"[0-9]{1,15}", digits) or int(digits) < least:
        raise ValueError(f"must be a whole number, {least} or more, not {text!r}")
    return int(digits)


def _depth(text: str) -> int | None:
    return None if text.lower() == "none" else count(text)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise ValueError(f"must be a number of seconds, such as 0.5, not {text!r}")


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}, not {text!r}")
        return text.lower()

    return read


def some_of(*choices: str, beside_all: tuple[str, ...] = ()) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = [name for name in re.split(r"[\s,;]+", text.lower()) if name not in ("", "none")]
        for name in names:
            if name not in (*choices, *beside_all, "all"):
                raise ValueError(
                    f"has no {name!r}. {did_you_mean(name, choices + beside_all)}"
                    f"It takes all, or any of {', '.join(choices + beside_all)}, "
                    "separated by commas"
                )
        return [*choices, *set(names) & set(beside_all)] if "all" in names else names

    return read


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError) as error:
        hint = r". For a name's ending, write \.pdf$" * text.startswith("*")
        raise ValueError(f"{text!r} is not a regular expression: {error}{hint}") from None
    return text


def css_selector(text: str) -> str:
    if text:
        check_css(text)
    return text


def _urls(text: str) -> str:
    for line in filter(None, map(str.strip, text.splitlines())):
        if typed_url(line) is None:
            shown = without_tokens(re.sub(r"[^/@]*@", "", line))
            raise ValueError(f"{shown!r} is not an http or https URL such as https://example.com")
    return text


def url_or_path(text: str) -> str:
    return text if text.startswith("/") else _urls(text)


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,120}", text):
        raise ValueError(f"{text!r} must be 1 to 120 letters, digits, dots, dashes or underscores")
    return text


def line_of_text(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError("must be one line of text, and not empty")
    return text


class Option(NamedTuple):
    """One option, which gives a flag and a spider argument, their help and their validation."""

    name: str
    value: str  # the help's name for its value. Empty for a switch
    help: str
    reader: Callable[[str], Any] = truth  # raises ValueError with the rest of a sentence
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


# The headings of the help, in order.
START, SCOPE, OUTPUT, SIGNING_IN, RUNNING = HEADINGS = (
    "Where to start",
    "How far to go",
    "What to write and check",
    "Signing in",
    "Running",
)

CORE_OPTIONS = {
    START: [
        Option("start_url", "URL", "a page, sitemap or feed; the same as URL", _urls, repeats=True),
        Option(
            "url_list",
            "FILE",
            "a file of URLs or a redirect map; - for standard input",
            line_of_text,
        ),
        Option("follow", "", "fetch only the given URLs and their redirects", is_on=True),
    ],
    SCOPE: [
        Option("folder", "", "keep to the start URL's folder"),
        Option("subdomains", "", "also crawl the hosts below the start host"),
        Option("include", "REGEX", "fetch only URLs that match (repeatable)", _pattern, True),
        Option("exclude", "REGEX", "skip URLs that match (repeatable)", _pattern, True),
        Option("max_pages", "N", "stop after N URLs (default 100000; 0 for no cap)", count),
        Option("max_depth", "N", "go at most N links from the start", _depth),
    ],
    OUTPUT: [
        Option(
            "content",
            "FORM",
            "add each page's text, markdown or html",
            one_of("text", "markdown", "html", "none"),
        ),
        Option("select", "CSS", "take this part as the content (repeatable)", css_selector, True),
        Option("remove", "CSS", "leave this out of the content (repeatable)", css_selector, True),
        Option(
            "fields",
            "NAMES",
            "add columns: h1, indexable, og, jsonld ... or all",
            some_of(*METADATA, beside_all=(SITE, INLINKS)),
            repeats=True,
        ),
        Option("css_NAME", "CSS", "add the column NAME, as in --css-price .price::text", str),
        Option("xpath_NAME", "XPATH", "the same, by XPath", str),
        Option(
            "fail_on",
            "WHAT",
            "exit with 4 on broken or redirects, 5 on incomplete",
            some_of(*FAILURES),
            repeats=True,
        ),
    ],
    SIGNING_IN: [
        Option("cookies", "FILE", "send a browser's cookies: cookies.txt or JSON", line_of_text),
        Option(
            "header",
            "'NAME: VALUE'",
            "send a header to the site (repeatable)",
            read_headers,
            repeats=True,
            short="-H",
        ),
    ],
    RUNNING: [
        Option(
            "job",
            "DIR",
            "keep the crawl here, to resume or read it",
            line_of_text,
            setting="JOBDIR",
        ),
        Option("retry_dead", "", "on resuming, try failed and refused URLs again"),
        Option(
            "concurrency",
            "N",
            "requests at once to a host (default 8)",
            lambda text: count(text, least=1),
            setting="CONCURRENT_REQUESTS_PER_DOMAIN",
        ),
        Option(
            "delay", "SECONDS", "mean wait between requests", _seconds, setting="DOWNLOAD_DELAY"
        ),
        Option(
            "user_agent", "TEXT", "the name to give to the site", line_of_text, setting="USER_AGENT"
        ),
        Option("proxy", "URL", "send everything through this HTTP or SOCKS5 proxy", read_proxy),
        Option(
            "redis", "URL", "share the crawl through this Redis", line_of_text, setting="REDIS_URL"
        ),
        Option("crawl_id", "NAME", "the name of a shared crawl", _name),
    ],
}


# Of the command `export`, and no argument of a crawl.
MAX_WORDS = Option("max_words", "N", "split longer sections between paragraphs", count)
