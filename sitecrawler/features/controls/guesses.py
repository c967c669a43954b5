"""Tells which guesses may act, by their controls and by the rules for a signed-in crawl's links."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sitecrawler.features.controls.labels import names_a_deed, only_shows
from sitecrawler.page.risks.controls import Controls
from sitecrawler.page.risks.link_address import address_of
from sitecrawler.page.risks.link_words import may_act, names_a_view, words_in
from sitecrawler.page.risks.screen import ActionScreen, Risk
from sitecrawler.page.risks.unlabelled import surely_acts
from sitecrawler.utils.urls import parse_url

_SHOWS = "view"  # a label that the screen knows to be harmless


class Guess(NamedTuple):
    """What is known of a URL that was read from a control."""

    label: str
    is_button: bool = False  # or else it is an entry of a list or a menu
    is_unclear: bool = False  # it takes a button whose label does not say that it only shows
    acts: bool = False  # its markup or its label says so
    icon: str = ""  # the names of a wordless button, unless they say that it shows something
    is_filter: bool = False  # it is a choice in a form for its own page, or for no item to act on


def judge_choices(page_url: str, url: str, names: str, button: str, has_radios: bool) -> Guess:
    """Judge choices by their URL before any is made. One that names an item may act on it."""
    own, target, subject = parse_url(page_url), parse_url(url), address_of(url)
    is_own_script = target.without_query == own.without_query
    is_here = is_own_script and {*target.query_pairs} <= {*own.query_pairs}
    is_a_list = (is_own_script or names_a_view(subject.name)) and not (has_radios or subject.verbs)
    is_filter = is_here or is_a_list or not subject.ids
    says_nothing = button.lower() in ("", "go")
    if only_shows(button) and not says_nothing:
        return Guess("", is_filter=is_filter)
    is_unclear, acts = bool(subject.ids) or not says_nothing, not is_filter or names_a_deed(names)
    return Guess("", is_unclear=is_unclear, acts=acts, is_filter=is_filter)


def acting(
    page_url: str, guesses: Mapping[str, Guess], links: Mapping[str, str], blocks: Iterable[str]
) -> list[str]:
    """Return the guesses that no crawl may request. `links` are all of the page's on the site."""
    uses = Counter(each.icon or each.label for each in guesses.values())
    labels = dict(links)
    for url, guess in guesses.items():
        is_an_entry = uses[guess.label] == 1 and not may_act(words_in(guess.label.lower()))
        if not guess.is_unclear and (guess.is_button or is_an_entry):
            labels[url] = _SHOWS
    # A button below a section's address leads to its pages, and one below an item's may act.
    is_an_item = len(address_of(page_url).segments) > 1
    markup = Controls(buttons=frozenset(x for x in guesses if guesses[x].is_button and is_an_item))
    risks = ActionScreen().judge(page_url, [*labels.items()], blocks, markup, False)
    return [
        url
        for url, guess in guesses.items()
        if guess.acts
        or (guess.icon and uses[guess.icon] > 1)
        or (surely_acts(url) if guess.is_filter else isinstance(risks.get(url), Risk))
    ]


def unclear(guesses: Mapping[str, Guess]) -> set[str]:
    """Return the guesses that get no session: an unclear button's, or a lone one for an item."""
    addresses = {url: address_of(url) for url in guesses}
    shapes = Counter(each.frame.shape for each in addresses.values())
    lone = (url for url, each in addresses.items() if each.ids and shapes[each.frame.shape] == 1)
    return {url for url, each in guesses.items() if each.is_unclear}.union(
        url for url in lone if not (guesses[url].is_filter or only_shows(guesses[url].label))
    )
