"""The columns that a user asks for: content, css_NAME and xpath_NAME."""

import re
from collections.abc import Mapping

from parsel import Selector
from parsel.csstranslator import css2xpath
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from sitecrawler.errors import RefusedError
from sitecrawler.items import FIELDS

_CONTENT_FORMS = ("text", "markdown", "html")


class FieldSet:
    def __init__(self, arguments: Mapping[str, str]) -> None:
        self.arguments: dict[str, str] = {}
        self.xpaths: dict[str, str] = {}
        self.content = arguments.get("content", "none").strip().lower()
        if self.content in _CONTENT_FORMS:
            self.arguments["content"] = self.content
        elif self.content == "none":
            self.content = ""
        else:
            raise RefusedError(f"content must be text, markdown or html, not {self.content!r}.")
        for argument, selector in arguments.items():
            if argument.startswith(("css_", "xpath_")):
                self._add(argument, selector.strip())

    @property
    def names(self) -> list[str]:
        return ["content", *self.xpaths] if self.content else list(self.xpaths)

    def extract(self, html: str, base: str) -> dict[str, str | None]:
        """A selector gives its matches, one a line, or None where it has none."""
        values: dict[str, str | None] = {}
        if self.content == "html":
            values["content"] = html
        elif self.content:
            from sitecrawler.parsing.content import main_content  # only paid for when asked

            values["content"] = main_content(html, base, markdown=self.content == "markdown")
        if self.xpaths:
            page = Selector(text=html, type="html")
            for name, xpath in self.xpaths.items():
                matches = [match.strip() for match in page.xpath(xpath).getall()]
                values[name] = "\n".join(filter(None, matches)) if matches else None
        return values

    def never_matched(self, matches: Mapping[str, int]) -> list[str]:
        return [
            f"{argument}={selector} never matched."
            for argument, selector in self.arguments.items()
            if argument != "content" and not matches.get(argument.partition("_")[2])
        ]

    def _add(self, argument: str, selector: str) -> None:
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
            Selector(text="<p>").xpath(xpath)
            # XPath only notices an unknown function when a node reaches it.
            for function in re.findall(r"([\w:-]+)\s*\(", re.sub(r"\"[^\"]*\"|'[^']*'", "", xpath)):
                _check_function(function.rpartition("::")[2])
        except Exception as error:  # cssselect and lxml share no base class
            raise RefusedError(
                f"{argument} {selector!r} is not a valid selector: {error}"
            ) from None
        self.arguments[argument] = selector
        self.xpaths[name] = xpath


def _check_function(name: str) -> None:
    try:
        Selector(text="<p>").xpath(f"{name}()")
    except (ValueError, TypeError) as error:
        is_operator = name in ("and", "or", "div", "mod")
        if not is_operator and re.search("Unregistered function|Undefined namespace", str(error)):
            raise ValueError(f"unknown function {name}()") from None


def check_css(argument: str, selector: str) -> None:
    try:
        LexborHTMLParser("<p>").css(selector)
    except SelectolaxError:
        raise RefusedError(
            f"{argument} {selector!r} is not a valid CSS selector. "
            "Select the element itself, as in a.next"
        ) from None
