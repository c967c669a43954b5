"""Decides from an element's own attributes whether a reader sees it, or can open it."""

import re
from collections.abc import Container
from functools import lru_cache

from sitecrawler.page.content.outline import Attributes, Box
from sitecrawler.page.nodes import is_hidden

_CONTROLS = """
    headerlink hash-link anchorjs-link header-anchor skip-link skip-to-content viewcode-link
    mw-indicators mw-editsection mw-jump-link mw-cite-backlink printfooter footnote-backref
    copybtn copybutton copy-button md-clipboard md-content__button comment-reply-link post-edit-link
    material-icons material-icons-outlined material-symbols-outlined
    MathJax_Preview MathJax_Message mwe-math-fallback-image-inline mwe-math-fallback-image-display
"""
SCREEN_READER_ONLY, HIDDEN = "sr-only", "hidden"
NEVER_READ = frozenset({SCREEN_READER_ONLY, *_CONTROLS.split()})

# Each framework has its own prefix for these classes.
_FOR_SCREEN_READERS = re.compile(
    r"(?:[a-z]+[_-]+){0,2}(?:sr-?only|screen-?reader(?:-?(?:only|text))?|visually-?hidden"
    r"|hidden-?(?:visually|accessible)|offscreen|assistive-text|a11y-hidden|show-for-sr"
    r"|element-invisible|screen-only)(?:-focusable|__\w+|--\w+)?",
    re.IGNORECASE,
)
# Classes that hide on any screen or a wide one. What only a phone shows is nearly always a copy.
_HIDING = re.compile(
    r"(?:[a-z]{1,2}-+)?(?:hidden|display-none)|hide|w-condition-invisible|d-(?:(?:sm|md|lg)-)?none"
    r"|(?:sm|md|lg):hidden|(?:[a-z]+-)?hidden-desktop"
)
_MAY_HIDE = re.compile(r"[hH]id|[oO]nly|one\b|creen|assistive|-sr|invisible")
_OFF_SCREEN = re.compile(
    r"left(?<!-left)\s*:\s*-\d{4,}px|clip\s*:\s*rect\(\s*[01](?:px)?[\s,]+[01](?:px)?[\s,]",
    re.IGNORECASE,
)
_SHOWN_WHEN_WIDE = re.compile(
    r"(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table|contents)|(?:tablet|desktop):"
)
_COLLAPSIBLE = re.compile(
    r"accordion|collaps|faq|answer|spoiler|expand|disclos|toggle-?content|read-?more|more-?text"
    r"|(?<![a-z])(?:tabs?(?![a-z])|tab(?:bed|pane|content|item)|panel(?![a-z]))",
    re.IGNORECASE,
)
_QUESTION = re.compile("accordion|collapsible|faq|question", re.IGNORECASE)
_TITLED = re.compile(_QUESTION.pattern + r"|(?<![a-z])tab(?:s|links?)?(?![a-z])", re.IGNORECASE)
COMMAND = re.compile(
    r"menu|toggle|search|share|close|open|show|more|less|next|prev|filter|sort|copy|^\W*$",
    re.IGNORECASE,
)
_LONGEST_COMMAND = 40


@lru_cache(maxsize=4096)
def hiding_in(classes: str) -> frozenset[str]:
    """Return SCREEN_READER_ONLY, HIDDEN or neither, for the many spellings of each class."""
    if not _MAY_HIDE.search(classes):
        return frozenset()
    names = classes.split()
    if any(map(_FOR_SCREEN_READERS.fullmatch, names)) and "not-sr-only" not in classes:
        return frozenset({SCREEN_READER_ONLY})
    is_hiding = any(map(_HIDING.fullmatch, names)) and not _SHOWN_WHEN_WIDE.search(classes)
    return frozenset({HIDDEN} if is_hiding else ())


def is_out_of_view(attributes: Attributes, classes: Container[str]) -> bool:
    """Return whether an element is hidden, is off the screen, or has a class that usually hides.

    The last two are enough to leave text out of the content, but not to make two pages duplicates.
    """
    style = attributes.get("style") or ""
    return is_hidden(attributes) or HIDDEN in classes or bool(_OFF_SCREEN.search(style))


def is_collapsed(attributes: Attributes, around: str, controlled: Container[str]) -> bool:
    """Return whether a reader can open a hidden block. `around` is its parent's class."""
    return (
        attributes.get("hidden") == "until-found"
        or attributes.get("role") in ("tabpanel", "region")
        or (attributes.get("id") or " ") in controlled
        or bool(_COLLAPSIBLE.search(f"{attributes.get('class')} {attributes.get('id')}"[:300]))
        or bool(_QUESTION.search(around[:300]))
    )


def is_title(button: Attributes, text: str, around: Box) -> bool:
    """Return whether a button's text is a title to read, as in an accordion, or a command."""
    opens = "aria-expanded" in button or "aria-controls" in button
    return (
        len(text) > _LONGEST_COMMAND
        or text.endswith(("?", "？"))
        or button.get("role") == "tab"
        or (opens and "aria-haspopup" not in button and not COMMAND.search(text))
        or bool(_TITLED.search(f"{button.get('class')} {around.attributes.get('class')}"[:300]))
    )
