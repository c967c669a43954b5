"""Extracts the columns that a user asks for: content, fields, css_NAME and xpath_NAME."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from sitecrawler.items import FIELDS
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.directives import Declared
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.spelling import as_value

if TYPE_CHECKING:  # the pool's processes need it only for selectors
    from parsel import Selector

METADATA = (
    *("h1", "headings", "robots", "indexable", "hreflang"),
    *("og", "jsonld", "author", "published", "modified"),
)
# These fields are not read from the page, and "all" does not add them.
SITE = "site"
INLINKS = "inlinks"  # known only once the crawl is stored
_PERHAPS_TOO_DEEP = 250
# `flatten` keeps this many levels below the root, and above each leaf.
_OUTER_LEVELS = 100
_INNER_LEVELS = 20


class FieldSet:
    """The extra columns of a crawl, parsed from its arguments."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.arguments: dict[str, str] = {}
        self.xpaths: dict[str, str] = {}
        self.content = arguments.get("content", "none").strip().lower()
        if self.content == "none":
            self.content = ""
        else:
            self.arguments["content"] = self.content
        self.rules = ContentRules.of(arguments)
        asked = {name for names in arguments.get("fields", ()) for name in names}
        self.metadata = [name for name in METADATA if name in asked]
        self.has_site = SITE in asked
        self.has_inlinks = INLINKS in asked
        if named := self.metadata + [SITE] * self.has_site:
            self.arguments["fields"] = ",".join(named)
        for argument, selector in arguments.items():
            if argument.startswith(("css_", "xpath_")):
                self._add(argument, selector.strip())

    @property
    def names(self) -> list[str]:
        return [
            *["content"] * bool(self.content),
            *self.metadata,
            *self.xpaths,
            *[SITE] * self.has_site,
            *[INLINKS] * self.has_inlinks,
        ]

    @property
    def reads_the_page(self) -> bool:
        return bool(self.content or self.metadata or self.xpaths)

    @property
    def extracts_content(self) -> bool:
        """Whether the column `content` is anything but the whole page."""
        return bool(self.content and (self.content != "html" or self.rules.selectors))

    def needs_tree(self, has_content: bool = False) -> bool:
        """Return whether `extract` parses the page. `has_content` if that column is known."""
        return bool((self.extracts_content and not has_content) or self.metadata or self.xpaths)

    def extract(
        self,
        page: PageTree,
        base: str,
        declared: Declared | None = None,
        content: str | None = None,
        boilerplate: Iterable[int] = (),
    ) -> dict[str, Any]:
        """Return the columns' values. `content` is that column, if it is known already."""
        if content is None and self.extracts_content:
            from sitecrawler.page.content import MainContent  # only paid for when asked

            content = MainContent(page, base, self.rules.cutting(boilerplate)).written(self.content)
        values = {"content": page.html if content is None else content} if self.content else {}
        return values | self.stated(page, base, declared or {}) | self.selected(page.html)

    def stated(self, page: PageTree, base: str, declared: Declared) -> dict[str, Any]:
        if not self.metadata:
            return {}
        from sitecrawler.page.metadata import Metadata

        metadata = Metadata(page, base, declared)
        return {name: getattr(metadata, name) for name in self.metadata}

    def selected(self, html: str) -> dict[str, str | None]:
        """Return each selector's matches, one a line, or None where it has none."""
        values: dict[str, str | None] = {}
        if self.xpaths:
            page = _selector(html)
            for name, xpath in self.xpaths.items():
                matches = [match.strip() for match in page.xpath(xpath).getall()]
                values[name] = "\n".join(filter(None, matches)) if matches else None
        return values

    def in_markup(self, page: PageTree, base: str) -> tuple[dict[str, Any], dict[str, str | None]]:
        """Return the metadata that the markup alone states, and the selectors' matches."""
        stated = self.stated(page, base, {})
        try:
            return stated, self.selected(page.html)
        except ValueError:  # the row's own extraction reports it
            return stated, {}

    def order_as(self, names: Iterable[str]) -> None:
        self.xpaths = {name: self.xpaths[name] for name in names if name in self.xpaths}

    def _add(self, argument: str, selector: str) -> None:
        from parsel import css2xpath

        kind, _, name = argument.partition("_")
        if not re.fullmatch(r"[^\W\d][\w.-]*", name):
            raise RefusedError(f"{argument} needs a column name such as {kind}_price.")
        if name in FIELDS or name in self.names:
            raise RefusedError(
                f"{argument} would replace the column {name}. Use another name, "
                f"such as {kind}_my_{name}."
            )
        try:
            xpath = css2xpath(selector) if kind == "css" else selector
            _selector("<p>").xpath(xpath)
            # XPath only notices an unknown function when a node reaches it.
            for function in re.findall(r"([\w:-]+)\s*\(", re.sub(r"\"[^\"]*\"|'[^']*'", "", xpath)):
                _check_function(function.rpartition("::")[2])
        except Exception as error:  # cssselect and lxml share no base class
            raise RefusedError(
                f"{argument} {selector!r} is not a valid selector: {error}"
            ) from None
        self.arguments[argument] = selector
        self.xpaths[name] = xpath


def _selector(html: str) -> "Selector":
    from parsel import Selector

    page = Selector(text=html, type="html")
    # lxml stops reading a page at its limit of depth.
    if page.xpath("/*" * _PERHAPS_TOO_DEEP) and (root := LexborHTMLParser(html).root):
        flatten(root)
        return Selector(text=root.html, type="html")
    return page


def _check_function(name: str) -> None:
    try:
        _selector("<p>").xpath(f"{name}()")
    except (ValueError, TypeError) as error:
        is_operator = name in ("and", "or", "div", "mod")
        if not is_operator and re.search("Unregistered function|Undefined namespace", str(error)):
            raise ValueError(f"unknown function {name}()") from None


def check_css(selector: str) -> None:
    try:
        LexborHTMLParser("<p>").css(selector)
    except SelectolaxError:
        raise ValueError(
            f"{selector!r} is not a valid CSS selector. Name elements, as in div.text or a.next"
        ) from None


def never_matched(
    arguments: Mapping[str, str], rules: ContentRules, matched: Container[str]
) -> list[str]:
    """Return a warning for each selector whose column, or whose own name, is not in `matched`."""
    columns = {
        argument.partition("_")[2]: (argument, selector)
        for argument, selector in arguments.items()
        if argument.startswith(("css_", "xpath_"))
    }
    return [
        f"{argument}={as_value(selector)} never matched."
        for name, (argument, selector) in (columns | rules.selectors).items()
        if name not in matched
    ]


def flatten(root: LexborNode) -> None:
    """Make a very deep tree shallow: unwrap elements far from both the root and their leaves."""
    levels = [[root]]
    while below := [child for node in levels[-1] for child in node.iter()]:
        levels.append(below)
    heights: dict[int, int] = {}
    for level in reversed(levels[_OUTER_LEVELS:]):
        for node in level:
            heights[node.mem_id] = 1 + max(
                (heights[child.mem_id] for child in node.iter()), default=0
            )
    for level in levels[_OUTER_LEVELS:]:
        for node in level:
            if heights[node.mem_id] > _INNER_LEVELS:
                if node.tag in ("div", "p", "li"):
                    node.insert_before("\n")
                node.unwrap()
