"""Goes through a page's controls, as a page task, and returns what they lead to."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeGuard
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls import postbacks
from sitecrawler.features.controls.budget import Budget, OverBudgetError
from sitecrawler.features.controls.buttons import button_of, may_load_more
from sitecrawler.features.controls.elements import (
    TYPED,
    data_of,
    handler_beside,
    icon_of,
    is_a_button,
    label_of,
    outwards,
    targets_in,
)
from sitecrawler.features.controls.forms import Form, options_of
from sitecrawler.features.controls.guesses import Guess, judge_choices
from sitecrawler.features.controls.handlers import VALUE, Effect, Handlers, is_an_address
from sitecrawler.features.controls.labels import (
    NAMES_A_PREFERENCE,
    goes_back,
    icon_shows,
    names_a_deed,
    only_shows,
    own_name,
    says_a_command,
    words_of,
)
from sitecrawler.features.controls.postbacks import Pager, Postback
from sitecrawler.page.actions import may_act
from sitecrawler.page.controls import SAYS_LOAD_MORE, Button
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nodes import is_marked_as_acting
from sitecrawler.utils.urls import Resolver, form_encoded, is_http, parse_url, route_in

# Each selector is tried on every element. So a tag comes first where it can, and the selectors
# of `_BY_HINT` are used only if the page's source has their hint.
_CONTROLS = (
    "form,select,button,input:is([type=button],[type=submit],[type=image]),[href^=javascript i],"
    "[role=button],span[class*=more i],:is(div,li,a):is([class*=more i],[id*=more i],"
    "[class*=next i],[id*=next i],[class*=btn i]),a:is([href=''],[href='#'],[href='#!'],"
    "[href='#0'],[href^='#more'],[href^='#page'],:not([href],[name],[id]))"
)
_BY_HINT = {
    ("lick", "LICK"): "[onclick],[ondblclick]",
    ("data-", "DATA-"): "[data-href],[data-url],[data-link],[data-page]",
}
_NO_CONTROLS = re.compile(r"html|body|link|style|script|img|source|video|use|h[1-6]")
_OPENS_A_DIALOG = ("data-toggle", "data-bs-toggle")
_FILE = re.compile(
    r"\.(?:css|csv|js|json|png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm)$", re.IGNORECASE
)
_PLACEHOLDER = re.compile(r"[{}<>]")
_JUMPS = re.compile(r"MM_jumpMenu")  # Dreamweaver's, which takes any value for a URL
_SUBMITS = re.compile(r"submit\s*\(|__doPostBack", re.IGNORECASE)
_LEVELS = 12  # from a menu up to its form
_MOST_JUDGED = 50  # of the controls that may load more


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
        html = self._document.html
        hinted = (css for hints, css in _BY_HINT.items() if any(x in html for x in hints))
        for node in self._tree.css(f":is({','.join([_CONTROLS, *hinted])})"):
            self._budget.spend()
            if node.tag == "form":
                forms.append(Form(node, self._document.codec, self._budget))
            elif node.tag == "select":
                self._add_menu(node)
            elif "onclick" in node.attrs or not _NO_CONTROLS.fullmatch(node.tag or ""):
                self._add_clickable(node, node.attributes)
        own = {*parse_url(self._url).query_pairs}  # a form that has these only sets up this page
        for form in forms:
            if form.only_chooses and form.is_ever_sent:
                self._add_choices(form)
            elif form.hides_a_choice and not self._found.unknown and own.isdisjoint(form.hidden):
                self._found.unknown = Button(label_of(form.button) if form.button else "", False)
        self._add_pagers([form for form in forms if not form.is_get])
        self._document.button = self._likeliest(self._buttons) or self._document.button

    def _add_clickable(self, node: LexborNode, attributes: dict[str, str | None]) -> None:
        href = (attributes.get("href") or "").strip()
        code = attributes.get("onclick") or attributes.get("ondblclick") or ""
        is_link = href[:1] not in "#" or bool(route_in(href))
        if href[:11].lower() == "javascript:":
            code, is_link = f"{code};{unquote(href[11:])}", False
        if is_link and "return false" not in code:
            return
        if postback := postbacks.postback_in(node, code):
            self._postbacks += [postback] * (not is_marked_as_acting(attributes))
            return
        effect = self._handlers.effect_of(code, data_of(attributes)) if code else Effect()
        targets = [x for x in effect.targets if TYPED not in x] or targets_in(node, attributes)
        label = label_of(node)
        if targets:
            is_button = not label or is_a_button(node)
            acts = (
                effect.sends or is_marked_as_acting(attributes) or says_a_command(label, is_button)
            )
            acts |= not attributes.keys().isdisjoint(_OPENS_A_DIALOG)
            icon = "" if label or icon_shows(names := icon_of(node)) else names
            acts |= any(map(may_act, words_of(icon).split()))
            is_unclear = is_button and not only_shows(label)
            self._guess(targets, Guess(label, is_button, is_unclear, acts, icon))
            if not effect.targets and SAYS_LOAD_MORE.search(label):  # it may give only a fragment
                self._document.button = Button(label, False)
        elif not is_link and may_load_more(node, label, code):
            self._buttons.append((node, label, code))
        elif not is_link and not (label.isdigit() or goes_back(label)):  # of a pager
            self._note_unknown(effect, label)

    def _add_menu(self, select: LexborNode) -> None:
        """Follow a jump menu, whose options are URLs or whose handler makes URLs of them."""
        form = next((x for x in outwards(select, _LEVELS) if x.tag == "form"), None)
        code = select.attrs.get("onchange") or handler_beside(select, form)
        name = own_name(select.attrs.get("name") or select.id or "")
        marks = form.attributes if form else {}
        submits, has_targets = bool(_SUBMITS.search(code)), False
        may_lead_on = submits and (marks.get("method") or "").lower() == "post"
        pattern = self._handlers.effect_of(code, {VALUE: ""}).targets
        subject = self._absolute(pattern[0]) if pattern and pattern[0] else None
        choice = judge_choices(self._url, subject, name, "", False) if subject else Guess("")
        for option, value in options_of(select):
            self._budget.spend()
            effect = self._handlers.effect_of(code, {VALUE: value}) if code and value else Effect()
            is_a_url = is_an_address(value) or (value and _JUMPS.search(code))
            if (
                targets := effect.targets
                or targets_in(option, option.attributes)
                or [value] * bool(is_a_url)
            ):
                label = label_of(option)
                acts = choice.acts or "confirm" in code or says_a_command(label, False)
                self._guess(targets, choice._replace(label=label, acts=acts))
                has_targets = True
            else:
                may_lead_on |= bool(effect.unknown or (effect.passes_on and not form))
        if has_targets and not submits and (code or not (marks.get("action") or "").strip("# ")):
            self._jump_menus.add(select.mem_id)
        is_known = has_targets or NAMES_A_PREFERENCE.search(name) or names_a_deed(name)
        if may_lead_on and not (is_known or self._found.unknown):
            self._found.unknown = Button(name, False)

    def _add_choices(self, form: Form) -> None:
        action = self._absolute(form.action) if form.action else self._url
        button = label_of(form.button) if form.button else ""
        if not _is_a_page(action) or says_a_command(button, True):
            return
        address = parse_url(action).without_fragment.partition("?")[0]
        controls = form.choices(address, self._jump_menus)
        self._used.update(each.mem_id for each in form.buttons if form.pairs or form.action)
        choice = judge_choices(
            self._url,
            f"{address}?{form_encoded(form.hidden, 'utf-8')}",
            form.names,
            button,
            "radio" in form.kinds,
        )
        for name, choices in controls.items():
            self._found.choices[name] = {
                url: choice._replace(label=label, acts=choice.acts or says_a_command(label, False))
                for label, url in choices
            }
        for each in () if controls or "select" in form.kinds else form.buttons:
            label, url = label_of(each), form.url(address, each)
            if url != address or form.action:
                guess = Guess(label, True, not only_shows(label), says_a_command(label, True))
                self._guess([url], guess)

    def _add_pagers(self, forms: list[Form]) -> None:
        found, links = self._found, self._postbacks
        with_state = (x for x in forms if postbacks.STATE in dict(x.hidden))
        form = next(with_state, forms[0] if forms and links else None)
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
        # No browser helps with the others, since it may post no form either.
        posting = {x.mem_id for each in forms for x in each.buttons if "onclick" not in x.attrs}
        unused = [(x.node, label_of(x.node), "") for x in others if x.may_lead_on]
        posts = [each for each in self._buttons if each[0].mem_id in posting]
        button = self._likeliest([*posts, *(each for each in unused if may_load_more(*each))])
        self._used |= posting
        if button and button.hides_more:
            found.unknown = button
        elif unused and not found.unknown:
            found.unknown = Button(unused[0][1], False)

    def _likeliest(self, controls: list[tuple[LexborNode, str, str]]) -> Button | None:
        unused = [each for each in controls if each[0].mem_id not in self._used]
        uses = Counter(label for _, label, _ in unused)
        # A label that each row has unfolds its row.
        lone = [
            x
            for x in unused
            if uses[x[1]] <= postbacks.PLACES or SAYS_LOAD_MORE.search(x[1]) or x[1].isdigit()
        ]
        judged = filter(None, (button_of(*each) for each in lone[-_MOST_JUDGED:]))
        button = max(judged, key=lambda each: each.hides_more, default=None)
        if button and self._tree.css_first("[rel~=next][href]"):  # the same list may have links too
            return button._replace(hides_more=False)
        return button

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
