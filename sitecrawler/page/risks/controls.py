"""What a page's markup shows of its links: which are tabs or buttons, and which are in a menu."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nesting import may_be_slow
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import Resolver

_TAB_BAR = re.compile(r"(?<![a-z])tab(?:s|list|bar|nav)(?![a-z])")
_NO_BAR = re.compile(r"action|dropdown|tool|btn|button|content|panel")
_BUTTON = re.compile(r"btn|button")
_WARNING = re.compile(r"danger|destructive|nofollow")
# The names of classes and icons are English on a site in any language.
_LOGOUT = re.compile(r"(?:log|sign|power)[-_]?o(?:ut|ff)|box-arrow-right|right-from-bracket")
_CURRENT = "[aria-current], [aria-selected=true], .active, .current, .selected"
_NAMING = ("class", "id", "role", "rel", "src")
_LEVELS = 3  # from a link up to its bar
# This spares most links the walk up to their bar.
_NEAR_A_BAR = ", ".join(
    ":is(nav, [class*=tab i], [id*=tab i], [role*=tab i])" + " > *" * level + " > a"
    for level in range(_LEVELS)
)
_MOST_TABS = 20
_END_LENGTH = 30_000  # of a very large page, whose menus are at one end or the other
_LINKS = "a[href]:not([href^='#']), a[href^='#/'], a[href^='#!']"
_MENU = (
    "nav, header, footer, [role=navigation], [role=menu], "
    ":is(div, ul, td):is([class*=menu i], [class*=nav i], [id*=menu i], [id*=nav i], [id=header])"
)


class Controls(NamedTuple):
    """A page's links, sorted by what their markup shows."""

    tabs: frozenset[str] = frozenset()
    buttons: frozenset[str] = frozenset()
    marked: frozenset[str] = frozenset()  # by a warning, or by an icon with no text
    logout_links: frozenset[str] = frozenset()


def controls_in(page: ParsedPage) -> Controls:
    """Sort a page's links by their markup, as a page task.

    A link that the page also has in plain form is neither a button nor marked.
    """
    if not page.job.is_for_row or _is_too_large(page):
        return Controls()
    url, absolute = page.job.entry_url, Resolver(page.document.base, page.document.codec, True)
    tabs, buttons, marked, logout_links, plain = (set[str]() for _ in range(5))
    bars: dict[int, bool] = {}
    tree = page.tree.written()
    near_a_bar = {node.mem_id for node in tree.css(_NEAR_A_BAR)}
    for node in tree.css(_LINKS):
        link, names = absolute(node.attrs.get("href") or "") or "", _names_of(node)
        is_icon = not node.text().strip() and node.first_child and not node.css_first("img")
        if _LOGOUT.search(" ".join([names, *map(_names_of, islice(node.iter(), _LEVELS))])):
            logout_links.add(link)
        elif is_icon or _WARNING.search(names):
            marked.add(link)
        elif _BUTTON.search(names):
            buttons.add(link)
        else:
            plain.add(link)
            if node.mem_id in near_a_bar and (bar := _bar_of(node)):
                if bar.mem_id not in bars:
                    bars[bar.mem_id] = _has_tabs(bar, url, absolute)
                tabs.update([link] * bars[bar.mem_id])
    return Controls(*map(frozenset, (tabs, buttons - plain, marked - plain, logout_links)))


def menu_in(page: ParsedPage) -> dict[str, int]:
    """Map each link in the page's menus to the number of the menu that it ends, or to 0.

    A user's own links tend to come last in the header, so those have the highest numbers.
    """
    absolute, source = Resolver(page.document.base, page.document.codec, True), page.tree
    if _is_too_large(page):
        source = PageTree(source.html[:_END_LENGTH] + source.html[-_END_LENGTH:])
    tree = source.written()
    places: dict[str, int] = {}
    for place, menu in enumerate([*tree.css(_MENU), *tree.css("header")], 1):
        hrefs = (each.attrs.get("href") or "" for each in menu.css(_LINKS))
        links = list(filter(None, map(absolute, hrefs)))
        places = dict.fromkeys(links, 0) | places
        if len(links) > 1:
            places[links[-1]] = place
    return places


def _is_too_large(page: ParsedPage) -> bool:
    """Return whether nested links or menus might make the work on this page take minutes."""
    return may_be_slow(page.tree.html.encode(errors="replace"))


def _names_of(node: LexborNode) -> str:
    attributes = node.attributes
    return " ".join(filter(None, map(attributes.get, _NAMING))).lower()


def _bar_of(link: LexborNode) -> LexborNode | None:
    node = link.parent
    for _ in range(_LEVELS):
        if node is None or node.tag in ("body", "details") or _NO_BAR.search(_names_of(node)):
            break
        if node.tag == "nav" or _TAB_BAR.search(_names_of(node)):
            return node
        node = node.parent
    return None


def _has_tabs(bar: LexborNode, url: str, absolute: Resolver) -> bool:
    """Return whether a bar switches between views: it says so, or this page is one of them."""
    links = [absolute(each.attrs.get("href") or "") for each in bar.css("a[href]")]
    is_named = bool(_TAB_BAR.search(_names_of(bar)))
    return len(links) <= _MOST_TABS and (is_named or url in links or bool(bar.css_first(_CURRENT)))
