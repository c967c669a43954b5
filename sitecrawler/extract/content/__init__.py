"""A page's main content, as text or Markdown.

The menus are cut from the tree here, and html-to-markdown writes out what is left.
"""

import re

import html_to_markdown
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.document import enclosing
from sitecrawler.extract.flattening import flatten
from sitecrawler.extract.links import is_http, resolve

_NEVER_CONTENT = (
    "script,style,svg,button,select,textarea,input,dialog,iframe,nav,a.headerlink,[role=navigation],"
    "[role=banner],[role=contentinfo],[role=search],[role=dialog]"
)
_PERHAPS_FURNITURE = (
    "header,footer,aside,noscript,div[class],div[id],ul[class],ul[id],p[class],table[class]"
)
_FURNITURE_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:site|top|main|page|sub)?(?:nav|navbar|navigation|menu|footer|sidebar)"
    r"|nav(?:header|footer)|breadcrumbs?|masthead|pagination|pager|cookies?-(?:banner|notice|consent))"
    r"(?:$|[\s_-])",
    re.IGNORECASE,
)
# These name the layout around the content.
_LAYOUT_NAME = re.compile(r"\b(?:no|has|with|without)[_-][\w-]+", re.IGNORECASE)
_MENU_NAME = re.compile("menu|nav", re.IGNORECASE)
_COPYRIGHT = re.compile(r"©|\(c\)\s*\d{4}|copyright\s+\d{4}", re.IGNORECASE)
_BLOCKS = (
    "p,div,section,article,header,footer,aside,blockquote,pre,h1,h2,h3,h4,h5,h6,li,dt,dd,tr,br,hr,"
    "figcaption,caption,address,summary"
)
_MARKDOWN = html_to_markdown.ConversionOptions(
    extract_metadata=False,
    autolinks=False,
    compact_tables=True,
    bullets="-",
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


def main_content(html: str, base: str, *, markdown: bool) -> str:
    body = LexborHTMLParser(html).body
    if body is None:
        return ""
    for question in body.css(":is(h1,h2,h3,h4,h5,h6,dt) button"):
        question.unwrap()
    _remove(body.css(_NEVER_CONTENT))
    root = _marked_main(body) or body
    _remove_furniture(root, is_marked=root is not body)
    if root is body:
        _trim_edges(body)
    if not markdown:
        return _as_text(root)
    flatten(root)  # the converter silently drops what is nested deeper than it goes
    _make_links_absolute(root, base)
    return (html_to_markdown.convert(root.html or "", _MARKDOWN).content or "").strip()


def _marked_main(body: LexborNode) -> LexborNode | None:
    for selector, least_share in (("main,[role=main]", 0.0), ("article", 0.4)):
        marked = {node.mem_id: node for node in body.css(selector)}.values()
        if marked and (least_share == 0 or len(marked) == 1):
            largest = max(marked, key=_size)
            if _size(largest) > least_share * _size(body):
                return largest
    return None


def _remove_furniture(root: LexborNode, is_marked: bool) -> None:
    """A name is only a hint: what holds the heading or most of the prose stays."""
    prose = _size(root) - _link_size(root)
    furniture = []
    for node in root.css(_PERHAPS_FURNITURE):
        if node.tag in ("header", "aside"):
            is_suspect = not is_marked and not enclosing(node, "article")
        else:
            is_suspect = node.tag in ("footer", "noscript") or _is_named_furniture(node, is_marked)
        if is_suspect and node.mem_id != root.mem_id:
            heading = node.css_first("h1")
            has_heading = heading is not None and not heading.css_first("a")
            is_landmark = node.tag in ("footer", "aside") and _size(node) < _size(root)
            if not has_heading and (is_landmark or _size(node) - _link_size(node) < prose / 2):
                furniture.append(node)
    _remove(furniture)


def _is_named_furniture(node: LexborNode, is_marked: bool) -> bool:
    """A restaurant's menu has dishes and no links. Inside <main>, a menu is mostly links."""
    names = f"{node.attrs.get('class') or ''} {node.attrs.get('id') or ''}"
    named = _FURNITURE_NAME.search(_LAYOUT_NAME.sub("", names))
    if named and _MENU_NAME.search(named[0]):
        return _link_size(node) > (_size(node) / 4 if is_marked else 0)
    return named is not None


def _trim_edges(node: LexborNode) -> None:
    """Unmarked menus and footers: link lists and copyright lines around the prose."""
    for _ in range(6):
        children = [child for child in node.iter() if child.is_element_node and _size(child)]
        if not children:
            return
        prose = [_size(child) - _link_size(child) for child in children]
        core = max(range(len(children)), key=prose.__getitem__)
        before = children[:core]
        headings = [child.css_first("h1,h2") is not None for child in before]
        _remove([child for child in before[: [*headings, True].index(True)] if _is_menu(child)])
        for child in reversed(children[core + 1 :][-2:]):
            is_notice = _size(child) < 400 and _COPYRIGHT.search(child.text())
            if not is_notice and not (child.tag == "div" and prose[core] > 200 and _is_menu(child)):
                break
            child.decompose(recursive=False)
        if any(headings) or children[core].tag not in ("div", "form", "center", "section"):
            return
        node = children[core]


def _is_menu(node: LexborNode) -> bool:
    return len(node.css("a")) > 1 and _link_size(node) > 0.7 * _size(node)


def _as_text(root: LexborNode) -> str:
    # Private-use marks carry the line ends and the code's spaces through the squeezing.
    for node in root.css("pre"):
        code = node.text().replace("\n", "\ue000").replace(" ", "\ue001")
        for child in list(node.iter(include_text=True)):
            child.decompose(recursive=False)
        node.insert_child(code)
    for node in root.css(_BLOCKS):
        node.insert_before("\ue000")
        node.insert_after("\ue000")
    for node in root.css("td,th"):
        node.insert_after(" ")
    lines = " ".join(root.text().split()).split("\ue000")
    return "\n".join(filter(None, map(str.strip, lines))).replace("\ue001", " ")


def _make_links_absolute(root: LexborNode, base: str) -> None:
    for node in root.css("a[href],img[src]"):
        name = "href" if node.tag == "a" else "src"
        written = node.attrs.get(name) or ""
        url = resolve(base, written) or ""
        if is_http(url) or url.startswith(("mailto:", "tel:")):
            _, mark, fragment = written.strip().partition("#")
            node.attrs[name] = url + mark + fragment.replace(" ", "%20")
        elif node.tag == "a":
            del node.attrs[name]
        else:
            node.decompose(recursive=False)


def _size(node: LexborNode) -> int:
    return len(node.text(strip=True))


def _link_size(node: LexborNode) -> int:
    return sum(map(_size, node.css("a")))


def _remove(nodes: list[LexborNode]) -> None:
    for node in {node.mem_id: node for node in nodes}.values():
        node.decompose(recursive=False)
