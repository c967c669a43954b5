"""Goes through a page's controls, as a page task, and returns what they lead to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls import postbacks
from sitecrawler.features.controls.buttons import button_of, may_load_more
from sitecrawler.features.controls.elements import label_of, names_around
from sitecrawler.features.controls.forms import Form, options_of
from sitecrawler.features.controls.handlers import VALUE, Effect, Handlers, is_an_address
from sitecrawler.features.controls.postbacks import Pager, Postback
from sitecrawler.page.controls import SAYS_MORE, Button
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nodes import enclosing, is_marked_as_acting
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import Resolver, is_http, parse_url, route_in

_T = TypeVar("_T")

_CONTROLS = (
    ":is(form,select,button,input[type=button],a:is([href='#'],[href=''],[href^=javascript i],"
    "[class]:not([href])),[onclick],[data-href],[data-url],[data-link],[role=button],"
    "[class*=more i])"
)
_NO_CONTROLS = re.compile(r"html|body|link|style|script|img|source|video|use")
_ROWS = re.compile(r"click|card|row|link|item|tile|teaser")
_OPENS_A_DIALOG = ("data-toggle", "data-bs-toggle")
_FILE = re.compile(r"\.(?:css|js|json|png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm)$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[{}<>]")
_SUBMITS = re.compile(r"submit\s*\(|__doPostBack", re.IGNORECASE)
MOST_CONTROLS = 20_000
_MOST_JUDGED = 50  # of the controls that may load more


class Guess(NamedTuple):
    """What is known of a URL that was read from a control."""

    label: str
    button: str | None = None  # the label of the button that leads to it
    acts: bool = False  # its markup says so


@dataclass(slots=True)
class Controls:
    """What a page's controls lead to."""

    guesses: dict[str, Guess] = field(default_factory=dict)
    # The choices of each control of a GET form, by a digest of the form and the control's values.
    choices: dict[str, dict[str, Guess]] = field(default_factory=dict)
    pagers: dict[str, Pager] = field(default_factory=dict)
    action: str = ""  # the URL to which its pagers post
    state: str = ""  # the fields that they post
    unknown: Button | None = None  # a control that leads to pages, by no URL that can be read
    is_cut: bool = False  # it has more controls or choices than were read


def controls_of(page: ParsedPage) -> Controls | None:
    """Return a page's controls, or None if they lead nowhere. Also note its `Button`."""
    found = _Scan(page).run()
    return found if found != Controls() else None


class _Scan:
    """One pass over a page's controls."""

    def __init__(self, page: ParsedPage) -> None:
        self._document = document = page.document
        self._url = parse_url(page.job.url).without_fragment
        self._tree = tree = page.tree.shown()
        self._absolute = Resolver(document.base, document.codec, page.job.keeps_routes)
        self._handlers = Handlers(lambda: [each.text() for each in tree.css("script:not([src])")])
        self._found = Controls()
        self._postbacks: list[Postback] = []
        self._jump_menus: list[LexborNode] = []
        self._buttons: list[tuple[LexborNode, str, str]] = []
        self._used: set[int] = set()  # the ids of the buttons whose forms are sent
        self._room = MOST_CONTROLS

    def run(self) -> Controls:
        forms = []
        for node in self._limited(self._tree.css(_CONTROLS)):
            if node.tag == "form":
                forms.append(Form(node, self._document.codec))
            elif node.tag == "select":
                self._add_menu(node)
            elif "onclick" in node.attrs or not _NO_CONTROLS.fullmatch(node.tag or ""):
                self._add_clickable(node, node.attributes)
        for form in forms:
            if form.only_chooses and form.is_ever_sent:
                self._add_choices(form)
                self._used.update(
                    each.mem_id for each in form.buttons if form.pairs() or form.action
                )
        self._add_pagers([form for form in forms if not form.is_get])
        self._note_button()
        return self._found

    def _limited(self, items: Iterable[_T]) -> Iterator[_T]:
        for item in items:
            if (room := self._room - 1) < 0:
                self._found.is_cut = True
                return
            self._room = room
            yield item

    def _add_clickable(self, node: LexborNode, attributes: dict[str, str | None]) -> None:
        href, code = (attributes.get("href") or "").strip(), attributes.get("onclick") or ""
        if href[:11].lower() == "javascript:":
            code = f"{code};{unquote(href[11:])}"
        elif (href[:1] not in "#" or route_in(href)) and "return false" not in code:
            return  # it is a link
        if postback := postbacks.postback_in(node, code):
            self._postbacks += [postback] * (not is_marked_as_acting(attributes))
            return
        effect = self._handlers.effect_of(code, _data_of(attributes)) if code else Effect()
        targets = effect.targets or _targets_in(node, attributes)
        label = label_of(node)
        if targets:
            acts = effect.sends or is_marked_as_acting(attributes)
            acts |= not attributes.keys().isdisjoint(_OPENS_A_DIALOG)
            is_button = node.tag in ("button", "input") or attributes.get("role") == "button"
            self._guess(targets, Guess(label, label if is_button else None, acts))
        elif href[:1] in "#" or href[:11].lower() == "javascript:":
            self._note_unknown(effect, label)
            if may_load_more(node, label, code) and not _has_a_link(node):
                self._buttons.append((node, label, code))

    def _add_menu(self, select: LexborNode) -> None:
        """Follow a jump menu, whose options are URLs or whose handler makes URLs of them."""
        code = select.attrs.get("onchange") or ""
        is_a_jump_menu = False
        for option, value in self._limited(options_of(select)):
            effect = self._handlers.effect_of(code, {VALUE: value}) if code and value else Effect()
            targets = effect.targets or _targets_in(option, option.attributes)
            if targets := targets or [value] * is_an_address(value):
                self._guess(targets, Guess(label_of(option), acts="confirm(" in code))
                is_a_jump_menu |= not _SUBMITS.search(code) and bool(
                    code or not _has_action(select)
                )
            else:
                self._note_unknown(effect, label_of(option))
        if is_a_jump_menu:
            self._jump_menus.append(select)

    def _add_choices(self, form: Form) -> None:
        action = self._absolute(form.action) if form.action else self._url
        if not action or not is_http(action):
            return
        address = parse_url(action).without_fragment.partition("?")[0]
        acts = is_marked_as_acting(form.attributes) or any(
            is_marked_as_acting(each.attributes) for each in form.buttons
        )
        acts |= "confirm(" in (form.attributes.get("onsubmit") or "")
        button = label_of(form.buttons[0]) if form.buttons else None
        controls = form.choices(self._jump_menus)
        for name, choices in controls.items():
            self._found.choices[digest(address + name)] = {
                f"{address}?{query}": Guess(label, button, acts)
                for label, query in self._limited(choices)
            }
        has_menu = any(kind == "select" for _, kind in form.fields)
        for each in () if controls or has_menu else self._limited(form.buttons):
            label, query = label_of(each), form.query(each)
            if query or form.action:
                self._guess([address + "?" * bool(query) + query], Guess(label, label, acts))

    def _add_pagers(self, forms: list[Form]) -> None:
        found = self._found
        with_state = (x for x in forms if any(_is_state(node) for node, _ in x.fields))
        form = next(with_state, forms[0] if forms and self._postbacks else None)
        links = self._postbacks
        pagers, others = postbacks.pagers_among(
            [*links, *(postbacks.buttons_of(form) if form else ())], self._document.codec
        )
        action = form and (self._absolute(form.action) if form.action else self._url)
        if form and action and pagers:
            found.pagers, found.state = pagers, postbacks.state_of(form)
            found.action = parse_url(action).without_fragment
            self._used.update(each.mem_id for each in form.buttons)
        elif pagers:
            found.unknown = Button("the pager", True)
        for each in others:
            label = label_of(each.node)
            if each.node.tag == "a" and not each.argument.startswith("Sort"):
                is_next = bool(SAYS_MORE.search(label))
                if is_next or not found.unknown:
                    found.unknown = Button(label, is_next and not pagers)

    def _note_button(self) -> None:
        unused = [each for each in self._buttons if each[0].mem_id not in self._used]
        judged = filter(None, (button_of(*each) for each in unused[-_MOST_JUDGED:]))
        button = max(judged, key=lambda each: each.hides_more, default=None)
        if button and self._tree.css_first("[rel~=next][href]"):  # the same list may have links too
            button = button._replace(hides_more=False)
        self._document.button = button

    def _note_unknown(self, effect: Effect, label: str) -> None:
        """Note a control whose URL is not known, unless it begins as another site's does."""
        own = parse_url(self._url).origin
        beginnings = (self._absolute(each) or "" for each in effect.unknown)
        if not (effect.sends or self._found.unknown) and any(x.startswith(own) for x in beginnings):
            self._found.unknown = Button(label, False)

    def _guess(self, targets: Iterable[str], guess: Guess) -> None:
        for target in targets:
            url = self._absolute(target) if not _PLACEHOLDER.search(target) else None
            is_a_page = url and is_http(url) and not _FILE.search(parse_url(url).path)
            if url and is_a_page and url != self._url:
                self._found.guesses.setdefault(url, guess)


def _data_of(attributes: dict[str, str | None]) -> dict[str, str]:
    """Return an element's attributes, under the names by which its handler reads them."""
    names = {}
    for name, value in attributes.items():
        names[f"this.getAttribute('{name}')"] = value or ""
        names["this." + name.replace("data-", "dataset.")] = value or ""
    return names | ({VALUE: attributes["value"] or ""} if "value" in attributes else {})


def _targets_in(node: LexborNode, attributes: dict[str, str | None]) -> list[str]:
    """Return the URL in an element's data. On a button, data-url is mostly a script's request."""
    if href := (attributes.get("data-href") or "").strip():
        return [href] * (" " not in href or is_an_address(href))
    url = attributes.get("data-url") or attributes.get("data-link") or ""
    if not is_an_address(url) or node.tag in ("button", "input", "a"):
        return []
    return [url] * (node.tag in ("tr", "option") or bool(_ROWS.search(names_around(node, 0))))


def _has_a_link(node: LexborNode) -> bool:
    """Return whether an element only wraps a link or another control."""
    inner = islice(node.traverse(), 1, 10)
    return any(each.tag in ("a", "button", "input") for each in inner) or bool(enclosing(node, "a"))


def _has_action(select: LexborNode) -> bool:
    form = enclosing(select, "form")
    return bool(form and (form.attrs.get("action") or "#").strip("# "))


def _is_state(field: LexborNode) -> bool:
    return field.attrs.get("name") in ("__VIEWSTATE", "__EVENTTARGET")
