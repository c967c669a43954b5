"""The spider's -a arguments, checked."""

import difflib
import re
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from sitecrawler.extract.fields import FieldSet, check_css
from sitecrawler.extract.links import credentials_in, typed_url
from sitecrawler.model.errors import RefusedError
from sitecrawler.policy.scope import Scope
from sitecrawler.policy.urls import digest, url_id
from sitecrawler.utils.text import host_slug

DEFAULT_MAX_PAGES = 100_000

ARGUMENTS = (
    "start_url",
    "max_pages",
    "max_depth",
    "include",
    "exclude",
    "subdomains",
    "sitemaps",
    "next_selector",
    "content",
    "keep",
    "retry_dead",
    "crawl_id",
)
_SCRAPYD_ARGUMENTS = ("_job", "_version")
_A_SLIP = 0.88  # one letter's difference
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class SpiderKind(NamedTuple):
    name: str
    is_subclass: bool = False
    has_own_start: bool = False


SITE = SpiderKind("site")


@dataclass(frozen=True)
class Arguments:
    start_url: str
    credentials: tuple[str, str] | None
    max_pages: int
    cap_is_default: bool
    max_depth: int | None
    include: str | None
    exclude: str | None
    subdomains: bool
    sitemaps: bool
    next_selector: str | None
    fields: FieldSet
    keeps_variants: bool
    retry_dead: bool
    crawl_id: str
    spider: SpiderKind

    @classmethod
    def parse(cls, arguments: Mapping[str, object], spider: SpiderKind = SITE) -> Self:
        given = {name: str(value) for name, value in arguments.items() if value is not None}
        refuse_unknown(given, ARGUMENTS + _SCRAPYD_ARGUMENTS)
        start_url = _start_url(given.get("start_url", ""))
        max_pages, max_depth = _count(given, "max_pages"), _count(given, "max_depth")
        next_selector = given.get("next_selector", "").strip() or None
        if next_selector:
            check_css("next_selector", next_selector)
        return cls(
            start_url=start_url,
            credentials=credentials_in(given["start_url"]),
            max_pages=DEFAULT_MAX_PAGES if max_pages is None else max_pages,
            cap_is_default=max_pages is None,
            max_depth=max_depth,
            include=_pattern(given, "include"),
            exclude=_pattern(given, "exclude"),
            subdomains=_flag(given, "subdomains", False),
            sitemaps=_flag(given, "sitemaps", max_depth is None and not next_selector),
            next_selector=next_selector,
            fields=FieldSet(given),
            keeps_variants=keeps_variants(given),
            retry_dead=_flag(given, "retry_dead", False),
            crawl_id=_crawl_id(given, start_url, spider.name),
            spider=spider,
        )

    @cached_property
    def scope(self) -> Scope:
        """One for all parts, since the start URL's redirect may widen it."""
        return Scope(self.start_url, self.subdomains)

    def identity(self) -> dict[str, Any]:
        """The arguments that must stay the same for as long as the crawl is resumed."""
        return {
            "start_url": self.start_url,
            "max_depth": self.max_depth,
            "include": self.include,
            "exclude": self.exclude,
            "subdomains": self.subdomains,
            "next_selector": self.next_selector,
            "sitemaps": self.sitemaps,
            **self.fields.arguments,
            # Its items and its callbacks are in the ledger.
            **({} if self.spider.name == SITE.name else {"spider": self.spider.name}),
        }


def among_a_subclasses(
    given: Mapping[str, object], attributes: Mapping[str, object], declared: Container[str]
) -> dict[str, object]:
    """Our arguments, where a subclass may also have its own and may set ours as attributes."""
    for name in given:
        nearest = difflib.get_close_matches(name, ARGUMENTS, n=1, cutoff=_A_SLIP)
        if nearest and name not in ARGUMENTS and name not in declared:
            raise RefusedError(
                f"Unknown argument {name!r}. Did you mean {nearest[0]}? If it is your spider's "
                "own, give the class an attribute of that name."
            )
    ours = {name: value for name, value in given.items() if name.startswith(("css_", "xpath_"))}
    for name in ARGUMENTS:
        if isinstance(value := attributes.get(name), str | int):
            ours[name] = value
    return ours


def refuse_unknown(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known and not name.startswith(("css_", "xpath_")):
            public = [other for other in known if not other.startswith("_")]
            column = name.partition("_")[2] or "NAME"
            choices = [*public, f"css_{column}", f"xpath_{column}"]
            nearest = difflib.get_close_matches(name.strip().lower(), choices, n=1, cutoff=0)[0]
            raise RefusedError(f"Unknown argument {name!r}. Did you mean {nearest}?")


def keeps_variants(given: Mapping[str, str]) -> bool:
    keep = given.get("keep", "real").strip().lower()
    if keep not in ("real", "all"):
        raise RefusedError(f"keep must be real or all, not {given['keep']!r}.")
    return keep == "all"


def _start_url(text: str) -> str:
    if not text.strip():
        raise RefusedError("start_url is required: add -a start_url=https://example.com")
    url = typed_url(text)
    if url is None:
        shown = re.sub(r"[^/@]*@", "", text)
        raise RefusedError(
            f"start_url {shown!r} is not an http or https URL such as https://example.com"
        )
    return url


def _count(given: Mapping[str, str], name: str) -> int | None:
    if name not in given:
        return None
    text = given[name].strip()
    if name == "max_depth" and text.lower() == "none":
        return None
    if not re.fullmatch(r"[0-9]{1,15}", text.replace("_", "")):
        raise RefusedError(f"{name} must be a whole number, 0 or more, not {given[name]!r}.")
    return int(text.replace("_", ""))


def _flag(given: Mapping[str, str], name: str, default: bool) -> bool:
    if name not in given:
        return default
    try:
        return _FLAGS[given[name].strip().lower()]
    except KeyError:
        raise RefusedError(f"{name} must be true or false, not {given[name]!r}.") from None


def _pattern(given: Mapping[str, str], name: str) -> str | None:
    pattern = given.get(name, "").strip()
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise RefusedError(f"{name} {pattern!r} is not a regular expression: {error}.") from None
    return pattern or None


def _crawl_id(given: Mapping[str, str], start_url: str, spider: str) -> str:
    if "crawl_id" not in given:
        mark = url_id(start_url) if spider == SITE.name else digest(f"{spider} {url_id(start_url)}")
        return f"{host_slug(start_url)}-{mark[:8]}"
    crawl_id = given["crawl_id"].strip()
    if not re.fullmatch(r"[\w.-]{1,120}", crawl_id):
        raise RefusedError(
            f"crawl_id {crawl_id!r} must be 1 to 120 letters, digits, dots, dashes or underscores."
        )
    return crawl_id
