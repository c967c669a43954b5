"""The spider's arguments, checked."""

import os
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from sitecrawler.config.credentials import PASSWORD, Credentials
from sitecrawler.config.inputs.loopback import url_as_meant
from sitecrawler.config.inputs.url_list import UrlList
from sitecrawler.config.options import FAILURES, SELECTORS
from sitecrawler.config.registry import ARGUMENTS, FEATURES, OPTIONS
from sitecrawler.config.scope import Scope
from sitecrawler.config.secrets import UrlTokens
from sitecrawler.page.fields import FieldSet
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.program import program
from sitecrawler.utils.suggestions import closest, did_you_mean
from sitecrawler.utils.text import host_slug
from sitecrawler.utils.url_keys import digest, url_id

DEFAULT_MAX_PAGES = 100_000

_SCRAPYD_ARGUMENTS = ("_job", "_version")
_LONG_NAME = 9  # a shorter one may differ by a letter and be another word, as context is


class SpiderKind(NamedTuple):
    """What the crawl has to know of the spider's class."""

    name: str
    is_subclass: bool = False
    has_own_start: bool = False


SITE = SpiderKind("site")


_LOW_CAP = 1000


@dataclass(frozen=True)
class Arguments:
    """The checked arguments of a run. A feature reads its own with `get`."""

    start_url: str  # the first that its first run was given, by which the crawl is known
    start_urls: tuple[str, ...]  # without those of `url_list`
    url_list: UrlList | None
    has_map: bool  # its list is a redirect map
    scope: Scope  # one for all parts, since a start URL's redirect may change it
    follow: bool
    credentials: Credentials
    max_pages: int
    cap_is_default: bool
    max_depth: int | None
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    subdomains: bool
    fields: FieldSet
    fails_on_broken: bool
    fails_on_redirects: bool
    fails_if_incomplete: bool
    keeps_variants: bool
    retry_dead: bool
    given_crawl_id: str | None
    spider: SpiderKind
    keeps_routes: bool  # each hash route, such as #/guide, is a page
    values: Mapping[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, arguments: Mapping[str, object], spider: SpiderKind = SITE) -> Self:
        values = read_values(arguments, ARGUMENTS + _SCRAPYD_ARGUMENTS)
        for feature in FEATURES.values():
            feature.configure(values)
        return cls._of(values, spider, _url_list(values))

    @classmethod
    def _of(
        cls,
        values: Mapping[str, Any],
        spider: SpiderKind,
        url_list: UrlList | None,
        first: str = "",
    ) -> Self:
        keeps_routes = values.get("keeps_routes", False)
        fields = FieldSet(values)
        if fields.has_inlinks:
            raise RefusedError(
                "A page's inlinks are known only when the crawl has ended. Crawl without that "
                f"field, and then run: {program()} export CRAWL pages --fields inlinks -O pages.csv"
            )
        typed = _typed_starts(values)
        tokens = UrlTokens([*typed, *(url_list.urls_with_tokens if url_list else ())])
        typed = {tokens.hidden(url): text for url, text in typed.items()}
        typed = dict(sorted(typed.items(), key=lambda each: each[0] != first))
        start_url = first or next(iter(typed), tokens.hidden(url_list.first) if url_list else "")
        subdomains = values.get("subdomains", False)
        scope = _scope(start_url, typed, url_list, subdomains, values.get("folder", False))
        # A list has an end, so its own URLs need no cap.
        default_cap = DEFAULT_MAX_PAGES + (url_list.urls if url_list else 0)
        fail_on = {name for names in values.get("fail_on", ()) for name in names}
        has_map = bool(url_list and url_list.map_mark)
        if "redirects" in fail_on and not has_map and fail_on != set(FAILURES):
            raise RefusedError(
                "--fail-on redirects needs a redirect map: a --url-list whose columns have the "
                "headers old and new."
            )
        return cls(
            start_url=start_url,
            start_urls=tuple(typed),
            url_list=url_list,
            has_map=has_map,
            scope=scope,
            follow=values.get("follow", True),
            credentials=Credentials.of(
                values, typed, start_url, scope, tokens, url_list.origins if url_list else ()
            ),
            max_pages=values.get("max_pages", default_cap),
            cap_is_default="max_pages" not in values,
            max_depth=values.get("max_depth"),
            include=tuple(sorted(set(filter(None, values.get("include", ()))))),
            exclude=tuple(sorted(set(filter(None, values.get("exclude", ()))))),
            subdomains=subdomains,
            fields=fields,
            fails_on_broken="broken" in fail_on,
            fails_on_redirects="redirects" in fail_on and has_map,
            fails_if_incomplete="incomplete" in fail_on,
            keeps_variants=values.get("keep") == "all",
            retry_dead=values.get("retry_dead", False),
            given_crawl_id=values.get("crawl_id"),
            spider=spider,
            keeps_routes=keeps_routes,
            values=values,
        )

    def starts_at(self, url: str) -> bool:
        """Return whether the URL is a start URL, or is in the list."""
        listed = (self.credentials.tokens.hidden(line.text) for line in self.url_list or ())
        return url in self.start_urls or url in listed

    def led_by(self, first: str) -> Self:
        """Return the arguments with a stored crawl's first start URL in the first place."""
        if first == self.start_url:
            return self
        if not self.starts_at(first):
            raise RefusedError(
                f"The crawl was started with {first}, which this command lacks. A resume may add "
                "URLs, but not drop one. Give it again, or add -a fresh=true to start again."
            )
        return self._of(self.values, self.spider, self.url_list, first)

    @property
    def has_a_low_cap(self) -> bool:
        """Whether the user wants few requests, so that none should be spent on side questions."""
        caps = self.max_pages, self.get("max_pages_per_site") or 0
        return any(0 < cap < _LOW_CAP for cap in caps)

    def get(self, name: str) -> Any:
        """Return an argument's value as its option has read it, or None if it was not given."""
        return self.values.get(name)

    @property
    def crawl_id(self) -> str:
        starts = [self.start_url, *self._further_starts]
        parts = [self.spider.name] * (self.spider.name != SITE.name) + list(map(url_id, starts))
        parts += [self.url_list.identity] if self.url_list else []
        parts += [f"since {since}"] if (since := self.get("since")) else []
        mark = digest(" ".join(parts)) if len(parts) > 1 else parts[0]
        return self.given_crawl_id or f"{host_slug(self.start_url)}-{mark[:8]}"

    @property
    def _further_starts(self) -> list[str]:
        return [url for url in self.start_urls if url != self.start_url]

    def identity(self) -> dict[str, Any]:
        """Return the arguments that define the crawl. A resume may correct only a few."""
        # These are stored only where they are used, so that a new argument changes no identity.
        rarer = {
            "further start_url": self._further_starts or None,
            "url_list": self.url_list and self.url_list.identity,
            "folder": self.scope.keeps_to_folders or None,
            "follow": None if self.follow else False,
            # Its items and its callbacks are in the ledger.
            "spider": None if self.spider.name == SITE.name else self.spider.name,
        }
        return {
            "start_url": self.start_url,
            "max_depth": self.max_depth,
            "include": _as_stored(self.include),
            "exclude": _as_stored(self.exclude),
            "subdomains": self.subdomains,
            **{name: value for name, value in rarer.items() if value is not None},
            **{
                name: value
                for feature in FEATURES.values()
                for name, value in feature.identity(self).items()
            },
            **self.fields.arguments,
            **self.fields.rules.arguments,
        }


def read_values(arguments: Mapping[str, object], known: Collection[str]) -> dict[str, Any]:
    """Return each argument's value, as its option reads it. One that repeats gives a list."""
    given = {name: value for name, value in arguments.items() if value is not None}
    _refuse_unknown(given, known)
    values: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, Mapping):
            value = [f"{key}: {each}" for key, each in value.items()]
        texts = list(map(str, value)) if isinstance(value, list | tuple | set) else [str(value)]
        if name not in OPTIONS or name.startswith(SELECTORS):
            values[name] = str(value)
        elif OPTIONS[name].repeats:
            values[name] = list(map(OPTIONS[name].read, texts))
        else:
            values[name] = OPTIONS[name].read(str(value))
    return values


def among_a_subclasses(
    given: Mapping[str, object], attributes: Mapping[str, object], declared: Container[str]
) -> dict[str, object]:
    """Pick our arguments from a subclass's, which may also set ours as attributes."""
    for name in given:
        nearest = closest(name, ARGUMENTS, most_edits=1)
        is_slip = nearest and (len(name) != len(nearest) or len(name) >= _LONG_NAME)
        if is_slip and name not in ARGUMENTS and name not in declared:
            raise RefusedError(
                f"Unknown argument {name!r}. Did you mean {nearest}? If it is your spider's "
                "own, give the class an attribute of that name."
            )
        # The attribute user_agent counts as its setting, as it did in Scrapy.
        if (
            name in OPTIONS
            and OPTIONS[name].setting
            and name != "user_agent"
            and name not in declared
        ):
            logger.warning(
                "The argument %s has no effect on the crawl. Use -s %s=..., or, if it is your "
                "spider's own, give the class an attribute of that name.",
                name,
                OPTIONS[name].setting,
            )
    ours = {name: value for name, value in given.items() if name.startswith(SELECTORS)}
    for name in ARGUMENTS:
        value = attributes.get(name)
        is_several = OPTIONS[name].repeats and isinstance(value, list | tuple | Mapping)
        if is_several or isinstance(value, str | int | os.PathLike):
            ours[name] = value
    return ours


def _refuse_unknown(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name in known or name.startswith(SELECTORS):
            continue
        if "password" in name.lower():
            raise RefusedError(f"Unknown argument {name!r}. Set {PASSWORD} in the environment.")
        if name in OPTIONS and OPTIONS[name].setting:
            raise RefusedError(f"Unknown argument {name!r}. Use -s {OPTIONS[name].setting}=...")
        public = [other for other in known if not other.startswith("_")]
        column = name.partition("_")[2] or "NAME"
        choices = [*public, f"css_{column}", f"xpath_{column}"]
        listed = f"The arguments are {', '.join(public)}, css_NAME and xpath_NAME."
        hint = did_you_mean(name, choices).strip() or listed
        raise RefusedError(f"Unknown argument {name!r}. {hint}")


def _typed_starts(values: Mapping[str, Any]) -> dict[str, str]:
    """Return each start URL with its text as typed."""
    keeps_routes = values.get("keeps_routes", False)
    # scrapyd passes one value for a name, so several may stand on its lines.
    lines = (line for text in values.get("start_url", ()) for line in text.splitlines())
    return {
        url: line
        for line in lines
        if (url := url_as_meant(line, True, keeps_routes, "proxy" in values))
    }


def _url_list(values: Mapping[str, Any]) -> UrlList | None:
    starts = list(_typed_starts(values))
    if "url_list" in values:
        first, last = (starts[0], starts[-1]) if starts else (None, None)
        keeps_routes = values.get("keeps_routes", False)
        return UrlList(values["url_list"], first, keeps_routes, "proxy" in values, last)
    if not starts:
        raise RefusedError(
            "start_url is required: give a URL such as https://example.com, or --url-list FILE"
        )
    return None


def _scope(
    first: str, urls: Collection[str], url_list: UrlList | None, subdomains: bool, folder: bool
) -> Scope:
    scope = Scope(first, subdomains, folder)
    for url in urls:
        if url != first:
            scope.add(url)
    if url_list and folder:
        for line in url_list:
            if not line.is_bad:
                scope.add(line.text)
    elif url_list:
        for origin in url_list.origins:
            scope.add(origin + "/")
    return scope


def _as_stored(patterns: tuple[str, ...]) -> str | list[str] | None:
    return list(patterns) if len(patterns) > 1 else next(iter(patterns), None)
