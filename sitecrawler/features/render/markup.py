"""Summarizes a page's HTML: its scripts, the empty elements that they may fill, and its text."""

import re
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.page.document import Document
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nodes import runs_in
from sitecrawler.page.tree import PageTree

MARKUP = "markup"  # the name of the page task

_HANDLER = re.compile(r"\son(?:load|error)\s*=", re.IGNORECASE)
_RUNNABLE = re.compile(r"|module|.*(?:java|ecma|j)script.*|.*babel", re.IGNORECASE)
# Literals differ between pages of one template, and the code around them does not. But an empty
# literal or a flag may be what tells the script to do nothing, and a URL what tells it to fetch
# something, so those leave a mark.
_LITERAL = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\[\s*+\]""")
_ADDRESS = re.compile(r"(?:https?:)?\.{0,2}\\?/\S*[^\s/]|[\w/-]+\.(?:json|html?|php|aspx?)\b\S*")
_NOTHING = re.compile(r"|0|false|no|none|null|\[]|\{}", re.IGNORECASE)
_NAME = re.compile(r"\b[A-Za-z_]{3,}\b")
_NUMBERED = re.compile(r"\b[^\W\d_]*+\d[^\W_]*")
_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_PRICE = re.compile(r"[$€£¥₹] ?\d[\d.,]*+|(?<![\d.,])\d[\d.,]*+ ?[€£¥₹]")
_DIGIT = re.compile(r"\d")
_PLACEHOLDER = re.compile(
    r"\W*(?:loading|please wait|l[aä]d(?:en|t)|wird geladen|chargement|cargando|carregando"
    r"|caricamento|загрузка|加载中|読み込み中).{0,25}|\W*|\{\{.*\}\}|.{0,60}javascript.{0,80}",
    re.IGNORECASE | re.DOTALL,
)
_CONTAINERS = frozenset({"div", "main", "section", "article", "ul", "ol", "tbody", "nav", "p"})
_INLINE = frozenset({"span", "strong", "td", "dd", "time", "output"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_SPINNERS = (
    "body :is([class*=spinner],[class*=skeleton],[class~=loading],[aria-busy=true],"
    "img[src*=spinner],img[src*=loading],img[src*=loader])"
)
_HIDDEN = "[hidden],[style*='display:none'],[style*='display: none']"
_NO_TEXT = "script,style,noscript,svg"
_CONTROLS = "button,select,dialog,[role=dialog],[role=alertdialog],[role=tooltip]"
_BUTTONS = "button,input[type=button],[role=button],[onclick],a[href='#']"
_MAY_NAME_DATA = "body,main,article,section,aside,div,ul,ol,table,tbody,script"
_NAVIGATION = "a,nav,header,footer"
_MAX_CODE = 20_000
_THIN = 120  # characters, or about twenty words
_FEW_LINKS = 3


class Markup(NamedTuple):
    """The summary of a page's HTML, by which its template and its scripts' additions are found."""

    scripts: frozenset[str]  # fingerprints of them and their hooks, the same throughout a template
    slots: frozenset[str]  # the empty elements that a script might fill
    words: frozenset[str]
    runs: frozenset[str]  # runs of text. Those in buttons and dialogs count only with a digit
    is_thin: bool  # it has almost no text outside its links and navigation
    is_shell: bool  # it has no such text, no image and hardly a link
    signs: frozenset[str]  # its sorts of buttons and data attributes. A new one gets it sampled


def may_run_scripts(page: Document) -> bool:
    return page.has_scripts or bool(_HANDLER.search(page.html))


def markup_task(page: ParsedPage, renders_all: bool) -> Markup | None:
    """Return the markup of a fetched page that may need a browser."""
    is_needed = not page.job.was_parsed and (renders_all or may_run_scripts(page.document))
    return markup_of(page.document, page.tree) if is_needed else None


def markup_of(page: Document, source: PageTree) -> Markup:
    tree = source.written()
    scripts = frozenset(filter(None, map(_script, tree.css("script,[onload],[onerror]"))))
    data = set(_data_attributes(tree) if scripts else ())
    hooks = {name for name, value in data if _ADDRESS.fullmatch(value)}
    signs = frozenset([*map(_button, tree.css(_BUTTONS)), *starmap(_sign, data)])
    spinners = ["spinner"] if tree.css_first(_SPINNERS) else []
    _remove(source, tree, _NO_TEXT)
    empty = filter(None, map(_slot, tree.css("body :is([id],[class],:empty)")))
    slots = frozenset([*spinners, *empty])
    _remove(source, tree, _HIDDEN)  # a script may reveal it, as in a streamed page
    visible = _runs(tree)
    words = frozenset(_words_in(" ".join([page.title, *visible])))
    figures = filter(_DIGIT.search, visible)
    _remove(source, tree, _CONTROLS)
    runs = frozenset([page.title, *figures, *_runs(tree)])
    _remove(source, tree, _NAVIGATION)
    own = sum(len(run) for run in _runs(tree) if not _PLACEHOLDER.fullmatch(run))
    is_shell = not own and len(page.links) < _FEW_LINKS and page.pictures.keys() <= page.beacons
    return Markup(scripts | hooks, slots, words, runs, own < _THIN, is_shell, signs)


def new_runs(served: Markup, rendered: Markup) -> list[str]:
    """Return the rendered runs of text that have a word which the served page lacks.

    Words are compared because scripts that highlight code or list headings only rearrange them.
    """
    return [run for run in rendered.runs if not served.words.issuperset(_words_in(run))]


def _words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower()) + [each.replace(" ", "") for each in _PRICE.findall(text)]


def _script(node: LexborNode) -> str:
    """Return a script's fingerprint: its URL or the names in its code. It is empty for data."""
    attributes = node.attributes
    if node.tag != "script":
        code = attributes.get("onload") or attributes.get("onerror") or ""
    elif not _RUNNABLE.fullmatch((attributes.get("type") or "").strip()):
        return ""
    elif source := attributes.get("src"):
        return _NUMBERED.sub("0", source.partition("?")[0].lstrip("./")[-200:])
    else:
        code = node.text()
    code = _LITERAL.sub(_mark_of_literal, code[:_MAX_CODE])
    return " ".join(sorted(set(_NAME.findall(code)))) or code.strip()[:20]


def _mark_of_literal(literal: re.Match[str]) -> str:
    value = literal[0][1:-1].strip()
    return " null " if not value else " a_URL " if _ADDRESS.fullmatch(value) else " "


def _data_attributes(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for node in tree.css(_MAY_NAME_DATA):
        for name, value in node.attributes.items():
            if name.startswith(("data-", "hx-")):
                yield name, value or ""


def _sign(name: str, value: str) -> str:
    """Return an attribute's name, and whether its value may tell a script to do nothing."""
    return f"{_NUMBERED.sub('0', name)} {bool(_NOTHING.fullmatch(value))}"


def _button(node: LexborNode) -> str:
    names = (node.attrs.get("class") or "").split()[:1]
    return _NUMBERED.sub("0", " ".join([f"<{node.tag}>", *names]))


def _slot(node: LexborNode) -> str:
    """Return the name of an empty element that a script might fill, or an empty string."""
    tag, child = node.tag or "", node.first_child
    if tag not in _CONTAINERS and tag not in _INLINE and "-" not in tag:
        return ""
    if child and (child.next or not _PLACEHOLDER.fullmatch(_text_of_leaf(child))):
        return ""
    name = node.id or node.attrs.get("class")
    if tag in _INLINE:
        # Skip the punctuation of highlighted code, and anchors, which differ on each page.
        is_mark = child is not None and not _WORD.search(_text_of_leaf(child))
        if is_mark or _is_anchor(node):
            return ""
        name = node.attrs.get("class") or node.id
    names = (name or "").split()[:1]
    return _NUMBERED.sub("0", " ".join([tag, *names])) if names or "-" in tag else ""


def _is_anchor(node: LexborNode) -> bool:
    """Return True if an empty element seems to be only the target of a fragment link."""
    after = node.next
    while after and after.is_text_node and not _text_of_leaf(after):
        after = after.next
    neighbours = {each.tag for each in (node.parent, after) if each}
    return bool(neighbours & _HEADINGS or (after and after.tag == "span" and not after.first_child))


def _text_of_leaf(node: LexborNode) -> str:
    return (node.text_content or "").strip() if node.is_text_node else "an element"


def _runs(tree: LexborHTMLParser) -> list[str]:
    return [" ".join(run.split()) for run in runs_in(tree)]


def _remove(source: PageTree, tree: LexborHTMLParser, selector: str) -> None:
    for node in {node.mem_id: node for node in tree.css(f"body :is({selector})")}.values():
        source.remove(node)
