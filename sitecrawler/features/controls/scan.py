"""Goes through a page's controls, as a page task, and returns what they lead to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeGuard
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitecrawler.features.actions.link_address import address_of
from sitecrawler.features.controls import postbacks
from sitecrawler.features.controls.budget import Budget, OverBudgetError
from sitecrawler.features.controls.buttons import button_of, may_load_more
from sitecrawler.features.controls.elements import (
    TYPED,
    data_of,
    handler_beside,
    label_of,
    only_shows,
    outwards,
    says_a_command,
    targets_in,
)
from sitecrawler.features.controls.forms import Form, encoded, options_of
from sitecrawler.features.controls.handlers import VALUE, Effect, Handlers, is_an_address
from sitecrawler.features.controls.postbacks import Pager, Postback
from sitecrawler.page.controls import Button
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nodes import is_marked_as_acting
from sitecrawler.utils.urls import Resolver, is_http, parse_url, route_in

_CONTROLS = (
    ":is(form,select,button,input[type=button],a:is([href='#'],[href=''],[class]:not([href])),"
    "[href^=javascript i],[onclick],[data-href],[data-url],[data-link],[role=button],"
    "[class*=more i])"
)
_NO_CONTROLS = re.compile(r"html|body|link|style|script|img|source|video|use")
_OPENS_A_DIALOG = ("data-toggle", "data-bs-toggle")
_FILE = re.compile(
    r"\.(?:css|csv|js|json|png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm)$", re.IGNORECASE
)
_PLACEHOLDER = re.compile(r"[{}<>]")
_SUBMITS = re.compile(r"submit\s*\(|__doPostBack", re.IGNORECASE)
# A menu of one of these names only shows the same pages in another way.
_SETS_A_PREFERENCE = re.compile(
    r"lang|locale|currency|sort|order|size|limit|per.?page|theme|qty|quantity", re.I
)
_LEVELS = 12  # from a menu up to its form
_MOST_JUDGED = 50  # of the controls that may load more


class Guess(NamedTuple):
    """What is known of a URL that was read from a control."""

    label: str
    is_button: bool = False  # or else it is an entry of a list or a menu
    is_unclear: bool = False  # it takes a button whose label does not say that it only shows
    acts: bool = False  # its markup or its label says so
    is_filter: bool = False  # it is a choice in a form for its own page, or for no item to act on


@dataclass(slots=True)
class Controls:
    """What a page's controls lead to."""

    guesses: dict[str, Guess] = field(default_factory=dict)
    # The choices of each control of a GET form, by digests of the form and of its values.
    choices: dict[tuple[str, str], dict[str, Guess]] = field(default_factory=dict)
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
        self._budget = budget = Budget()
        self._handlers = Handlers(lambda: [x.text() for x in tree.css("script:not([src])")], budget)
        self._found = Controls()
        self._postbacks: list[Postback] = []
        self._jump_menus: set[int] = set()
        self._buttons: list[tuple[LexborNode, str, str]] = []
        self._used: set[int] = set()  # the ids of the buttons whose forms are sent

    def run(self) -> Controls:
        try:
            self._read()
        except OverBudgetError:
            self._found.is_cut = True
        return self._found

    def _read(self) -> None:
        forms = []
        for node in self._tree.css(_CONTROLS):
            self._budget.spend()
            if node.tag == "form":
                forms.append(Form(node, self._document.codec, self._budget))
            elif node.tag == "select":
                self._add_menu(node)
            elif "onclick" in node.attrs or not _NO_CONTROLS.fullmatch(node.tag or ""):
                self._add_clickable(node, node.attributes)
        for form in forms:
            if form.only_chooses and form.is_ever_sent:
                self._add_choices(form)
        self._add_pagers([form for form in forms if not form.is_get])
        self._note_button()

    def _add_clickable(self, node: LexborNode, attributes: dict[str, str | None]) -> None:
        href, code = (attributes.get("href") or "").strip(), attributes.get("onclick") or ""
        if href[:11].lower() == "javascript:":
            code = f"{code};{unquote(href[11:])}"
        elif (href[:1] not in "#" or route_in(href)) and "return false" not in code:
            return  # it is a link
        if postback := postbacks.postback_in(node, code):
            self._postbacks += [postback] * (not is_marked_as_acting(attributes))
            return
        effect = self._handlers.effect_of(code, data_of(attributes)) if code else Effect()
        targets = [x for x in effect.targets if TYPED not in x] or targets_in(node, attributes)
        label = label_of(node)
        if targets:
            acts = effect.sends or is_marked_as_acting(attributes)
            acts |= not attributes.keys().isdisjoint(_OPENS_A_DIALOG)
            is_button = node.tag in ("button", "input") or attributes.get("role") == "button"
            is_button |= not label  # an icon
            is_unclear = is_button and not only_shows(label)
            self._guess(targets, Guess(label, is_button, is_unclear, acts or says_a_command(label)))
        elif href[:1] in "#" or href[:11].lower() == "javascript:":
            self._note_unknown(effect, label)
            if may_load_more(node, label, code):
                self._buttons.append((node, label, code))

    def _add_menu(self, select: LexborNode) -> None:
        """Follow a jump menu, whose options are URLs or whose handler makes URLs of them."""
        form = next((x for x in outwards(select, _LEVELS) if x.tag == "form"), None)
        code = select.attrs.get("onchange") or handler_beside(select, form)
        has_targets = False
        for option, value in options_of(select):
            self._budget.spend()
            effect = self._handlers.effect_of(code, {VALUE: value}) if code and value else Effect()
            targets = effect.targets or targets_in(option, option.attributes)
            if targets := targets or [value] * is_an_address(value):
                self._guess(targets, Guess(label_of(option), acts="confirm(" in code))
                has_targets = True
            else:
                self._note_unknown(effect, label_of(option))
        marks = form.attributes if form else {}
        if not _SUBMITS.search(code):
            if has_targets and (code or not (marks.get("action") or "").strip("# ")):
                self._jump_menus.add(select.mem_id)
        elif (marks.get("method") or "").lower() == "post" or "__doPostBack" in code:
            name = re.split("[$:]", select.attrs.get("name") or "")[-1]
            if not (has_targets or self._found.unknown or _SETS_A_PREFERENCE.search(name)):
                self._found.unknown = Button(name, False)

    def _add_choices(self, form: Form) -> None:
        action = self._absolute(form.action) if form.action else self._url
        button = label_of(form.buttons[0]) if form.buttons else None
        if not _is_a_page(action) or says_a_command(button or ""):
            return
        own, address = parse_url(self._url), parse_url(action).without_fragment.partition("?")[0]
        given = [pair for pair in form.hidden if pair[1]]
        is_own = address == own.without_query and {*given} <= {*own.query_pairs}
        is_filter = is_own or not address_of(f"{address}?{encoded(given, 'utf-8')}").ids
        is_unclear = button is not None and not only_shows(button)
        acts = is_unclear and not is_filter  # as a poll does, in any language
        controls = form.choices(address, self._jump_menus)
        self._used.update(each.mem_id for each in form.buttons if form.pairs or form.action)
        for name, choices in controls.items():
            self._found.choices[name] = {
                url: Guess(label, False, is_unclear, acts, is_filter) for label, url in choices
            }
        has_menu = any(kind == "select" for _, kind in form.fields)
        for each in () if controls or has_menu else form.buttons:
            label, url = label_of(each), form.url(address, each)
            if url != address or form.action:
                guess = Guess(label, True, not only_shows(label), says_a_command(label))
                self._guess([url], guess)

    def _add_pagers(self, forms: list[Form]) -> None:
        found = self._found
        with_state = (x for x in forms if postbacks.STATE in dict(x.hidden))
        form = next(with_state, forms[0] if forms and self._postbacks else None)
        links = self._postbacks
        pagers, others = postbacks.pagers_among(
            [*links, *(postbacks.buttons_of(form) if form else ())], self._document.codec
        )
        action = form and (self._absolute(form.action) if form.action else self._url)
        if form and action and pagers:
            state = postbacks.state_of(form)
            self._budget.spend(len(state) * (len(pagers) - 1) // 4)
            found.pagers, found.state = pagers, state
            found.action = parse_url(action).without_fragment
            self._used.update(each.mem_id for each in form.buttons)
        elif pagers:
            found.unknown = Button("the pager", True)
        unused = [(each.node, label_of(each.node)) for each in others if each.may_lead_on]
        for node, label in unused[-_MOST_JUDGED:]:
            button = button_of(node, label, "") if may_load_more(node, label, "") else None
            if not found.unknown or (button and button.hides_more):
                found.unknown = button or Button(label, False)

    def _note_button(self) -> None:
        unused = [each for each in self._buttons if each[0].mem_id not in self._used]
        judged = filter(None, (button_of(*each) for each in unused[-_MOST_JUDGED:]))
        button = max(judged, key=lambda each: each.hides_more, default=None)
        if button and self._tree.css_first("[rel~=next][href]"):  # the same list may have links too
            button = button._replace(hides_more=False)
        self._document.button = button

    def _note_unknown(self, effect: Effect, label: str) -> None:
        """Note a control whose URL is not known, unless it begins as another site's does."""
        self._budget.spend(len(self._document.base) * len(effect.unknown), steps=0)
        own = parse_url(self._url).origin
        beginnings = (self._absolute(each) or "" for each in effect.unknown)
        if not (effect.sends or self._found.unknown) and any(x.startswith(own) for x in beginnings):
            self._found.unknown = Button(label, False)

    def _guess(self, targets: Iterable[str], guess: Guess) -> None:
        for target in targets:
            self._budget.spend(len(self._document.base) + len(target))
            url = self._absolute(target) if not _PLACEHOLDER.search(target) else None
            if _is_a_page(url) and url != self._url:
                self._found.guesses.setdefault(url, guess)


def _is_a_page(url: str | None) -> TypeGuard[str]:
    return url is not None and is_http(url) and not _FILE.search(parse_url(url).path)
