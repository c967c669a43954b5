"""Tries the cookies that were put aside on a URL that is refused without them."""

from sitecrawler.fetch.cookies import Jar
from sitecrawler.frontier.spells import Spells
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.policy.looks import Form, Look

# A site that gives no more pages than these without a choice of language is behind that choice.
_FEW_PAGES = 5
_GATE_STATUSES = ("HTTP 400", "HTTP 401", "HTTP 403", "HTTP 412", "HTTP 451")


class CookieTrials:
    def __init__(self, jar: Jar, spells: Spells) -> None:
        self._jar = jar
        self._spells = spells

    async def wants_another_try(self, entry: Entry, look: Look) -> bool:
        setters = entry.facts.get("cookies_of")
        if entry.purpose is Purpose.SITEMAP or not (setters or self._jar.has_any_aside):
            return False
        docket = self._spells.docket_of(entry.url)
        is_early = docket.good_pages < _FEW_PAGES
        is_refused = look.form is Form.DETOUR or (
            docket.is_stand_in(look) if look.is_page else look.label.startswith(_GATE_STATUSES)
        )
        if setters is not None:
            if look.is_page and not is_refused:
                await self._jar.admit(setters, with_preferences=is_early)
            elif "hops" not in entry.facts:
                self._jar.trial_failed(setters)
            return False
        setters = self._jar.worth_a_trial(is_early and not look.is_page) if is_refused else []
        if not setters or self._jar.for_url(entry.url, setters) == self._jar.for_url(entry.url):
            return False
        entry.facts["cookies_of"] = setters
        return True
