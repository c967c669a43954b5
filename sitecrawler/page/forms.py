"""A page's sign-in form, and what the page says when it was filled in wrongly."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sitecrawler.page.document import Document
from sitecrawler.page.nodes import is_hidden
from sitecrawler.page.notices import SAYS_SIGN_IN
from sitecrawler.utils.urls import form_encoded, resolve

if TYPE_CHECKING:  # only a page with a form needs lxml
    from parsel import Selector

_REGISTERS = re.compile(r"regist|sign[-_ ]?up|create|join|new-password", re.IGNORECASE)
_NAMES_A_USER = re.compile(r"user|log|mail|name|account|ident|benutzer", re.IGNORECASE)
_NAMES_A_CODE = re.compile(r"one-time-code|(?<![a-z])t?otp|2fa|mfa|two.?factor", re.IGNORECASE)
_SPEAKS_OF_A_CODE = re.compile(r"\bcode\b|verif|authenticator|c[oó]digo|код", re.IGNORECASE)
_MOVED_LEFT = re.compile(r"left\s*:\s*-", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(r"type\s*=[\s\"']*password", re.IGNORECASE)
_TEXT_TYPES = ("text", "email", "tel", "number")
_ALERTS = (
    "//*[@role='alert' or re:test(concat(@class, ' ', @id), "
    "'error|alert|flash|danger|invalid|notice|warning|message', 'i')]"
)
_ERROR_WORDS = re.compile(
    r"incorrect|invalid|wrong|fail|not (?:valid|match|found|recogni)|unknown|denied|locked"
    r"|try again|(?:n.t|not) (?:log|sign|match)|bad (?:password|credentials|login)|enter a correct"
    r"|falsch|ungültig|incorrect[oa]|неверн",
    re.IGNORECASE,
)
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class SignInForm:
    """A form with one password field, ready to be filled in."""

    _form: Any
    _user: str | None  # the fields' names
    _password: str
    _base: str
    _url: str
    is_labelled: bool  # as a sign-in form, by its address, its name or its button

    @property
    def action(self) -> str | None:
        """The URL that it posts to. None if it is no POST, as when only a script can send it."""
        button = self._button
        marks = {} if button is None else button.attrib
        method = marks.get("formmethod") or self._form.get("method") or ""
        action = (marks.get("formaction") or self._form.get("action") or "").strip()
        if method.lower() != "post":
            return None
        return resolve(self._base, action) if action else self._url

    def filled(self, user: str, password: str, codec: str) -> bytes:
        """Return the body to post, with the form's hidden fields and its button."""
        codec = "utf-8" if "utf" in self._form.get("accept-charset", "").lower() else codec
        typed = ({self._user: user} if self._user else {}) | {self._password: password}
        for disabled in self._form.xpath(".//*[@disabled and not(@type='submit')]"):
            disabled.attrib.pop("name", None)
        from form2request import form2request  # only a crawl that signs in needs it

        sent = form2request(
            self._form,
            dict.fromkeys(typed),
            click=False if self._button is None else self._button,
            method="POST",
            enctype="application/x-www-form-urlencoded",
        )
        # The typed values are encoded apart, since a page expects them in its own encoding.
        own = form_encoded(typed.items(), codec).encode()
        return b"&".join(filter(None, [sent.body, own]))

    @property
    def _button(self) -> Any:
        buttons = self._form.xpath(
            ".//input[translate(@type, 'SUBMIT', 'submit')='submit']"
            "|.//button[not(@type) or @type='submit']"
        )
        labelled = (each for each in buttons if SAYS_SIGN_IN.search(_label(each)))
        return next(labelled, next(iter(buttons), None))


def sign_in_form(page: Document, url: str) -> SignInForm | None:
    """Return the likeliest form with one password field. A form to register often has two."""
    if not (page.has_form and _PASSWORD_FIELD.search(page.html)):
        return None
    from parsel import Selector

    # This takes lxml's tree. In lexbor's, a form that stands between a table and its rows is empty.
    found = []
    for each in Selector(text=page.html, type="html", base_url=page.base).xpath("//form"):
        form = each.root
        inputs = [field for field in form.iter("input") if field.name and _is_visible(field)]
        passwords = [field for field in inputs if field.type == "password"]
        if len(passwords) != 1:
            continue
        before = inputs[: inputs.index(passwords[0])] or inputs
        texts = [field for field in reversed(before) if field.type in _TEXT_TYPES]
        user = max(texts, key=_is_for_a_user, default=None)
        marks = " ".join(map(_label, [form, passwords[0], *form.xpath(".//button|.//*[@type]")]))
        is_labelled = bool(SAYS_SIGN_IN.search(marks))
        score = (not _REGISTERS.search(marks), is_labelled, user is not None, -len(texts))
        name = None if user is None else user.name
        found.append(
            (score, SignInForm(form, name, passwords[0].name, page.base, url, is_labelled))
        )
    return max(found, key=lambda each: each[0])[1] if found else None


def asks_for_a_code(page: Document) -> bool:
    inputs = _fields_of(page)
    return len(inputs) < 10 and any(_NAMES_A_CODE.search(_label(each.root)) for each in inputs)


def may_ask_for_a_code(page: Document) -> bool:
    """Return whether the page has a short form and mentions a code, which may be a voucher."""
    fields = _fields_of(page)
    return 0 < len(fields) < 10 and bool(_SPEAKS_OF_A_CODE.search(" ".join(page.blocks)))


def alert_in(page: Document, before: Document) -> str:
    """Return the text that the page marks as an error or a message, and `before` did not."""
    old = set(_alerts(before))
    new = [text for text in _alerts(page) if text not in old]
    # An alert that contains another also contains a heading or the form.
    inner = [text for text in new if not any(other != text and other in text for other in new)]
    return _shortened(sorted(inner, key=lambda text: not reports_an_error(text))[:2])


def new_text_in(page: Document, before: Document) -> str:
    old = set(before.blocks)
    return _shortened(block for block in page.blocks if block not in old)


def reports_an_error(text: str) -> bool:
    return bool(_ERROR_WORDS.search(text))


def _fields_of(page: Document) -> list["Selector"]:
    from parsel import Selector

    return Selector(text=page.html, type="html").xpath("//form//input[not(@type='hidden')]")


def _alerts(page: Document) -> list[str]:
    from parsel import Selector

    found = Selector(text=page.html, type="html").xpath(_ALERTS)[:200]
    shown = (each for each in found if _is_visible(each.root) and not each.xpath(".//input"))
    texts = (" ".join(each.xpath("string()").get("").split()) for each in shown)
    return list(dict.fromkeys(text for text in texts if len(text) > 3))


def _shortened(texts: Iterable[str]) -> str:
    return " ".join(" ".join(texts).split())[:_LONGEST_MESSAGE]


def _is_visible(element: Any) -> bool:
    """Return whether a person could see the element. A hidden field is a honeypot for robots.

    A hidden form does not count, since it may well be in a closed dialog.
    """
    around = [element, *(each for each in [element.getparent()] if each.tag != "form")]
    return element.get("tabindex") != "-1" and not any(
        is_hidden(each.attrib) or _MOVED_LEFT.search(each.get("style", "")) for each in around
    )


def _is_for_a_user(field: Any) -> tuple[bool, bool, bool]:
    is_declared = "username" in field.get("autocomplete", "") or field.type == "email"
    return is_declared, bool(_NAMES_A_USER.search(field.name)), not field.value


def _label(element: Any) -> str:
    names = ("action", "id", "name", "class", "autocomplete")
    is_button = element.tag == "button" or element.get("type") == "submit"
    words = [element.get("value", ""), element.text_content()] if is_button else []
    return " ".join([*(element.get(name, "") for name in names), *words])
