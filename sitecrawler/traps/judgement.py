"""Judges one fetched page: what it yielded, its links' leads, and the lesson to draw."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from sitecrawler.extract.document import Document
from sitecrawler.policy.urls import url_id
from sitecrawler.traps import filters, sessions
from sitecrawler.traps.accounts import Accounts, Event, Events
from sitecrawler.traps.ends import stated_total
from sitecrawler.traps.leads import (
    Kind,
    Lead,
    PageFacts,
    Yield,
    account_of,
    describe_links,
    is_appendage,
)
from sitecrawler.traps.memory import Memory, Source, sign
from sitecrawler.traps.months import marked_days
from sitecrawler.traps.novelty import Appraiser
from sitecrawler.traps.rechecks import consider_recheck
from sitecrawler.traps.rules import copies_pattern, month_account, site_account
from sitecrawler.traps.shapes import Shape, shape_of
from sitecrawler.traps.volatile import Volatile

# A family that repeats this many different pages holds their versions, and is no catalogue.
_ORIGINALS_OF_VERSIONS = 2
# Pages in a whole crawl that get each benefit of the doubt.
_UNTRIED_LINKS = 10
_NUMBERED_PAGES = 100
# The first pages show which numbers change all over the site.
_PAGES_READ_THOROUGHLY = 12
_PRODUCTS_A_PAGE = 50


@dataclass(slots=True)
class Fetched:
    id: str
    url: str
    lead: Lead
    document: Document
    links: Iterable[str]  # those that the gate lets through
    is_start: bool = False
    trusted_links: Container[str] = ()  # those that need no lead, as the ledger has a perfect one


class Judgement:
    """Reads the learner's state and changes none of it."""

    def __init__(
        self, page: Fetched, memory: Memory, accounts: Accounts, volatile: Volatile
    ) -> None:
        self._page = page
        self._memory = memory
        self._accounts = accounts
        self.shape = shape_of(page.url)
        self.links = {url: shape_of(url) for url in page.links}
        # Under a growing path or a session's prefix, one relative src names ever new URLs.
        pictures = page.document.pictures
        drifts = page.lead.get("grew") or any(
            stamped and part[0] == "/" for part, stamped in page.lead.get("parts", {}).items()
        )
        self.novelty = Appraiser(memory, volatile, page.id, self.shape).appraise(
            page.document,
            self.links,
            [src if drifts and _is_relative(src) else key for key, src in pictures.items()],
            in_calendar="calendar" in page.lead,
            thorough=accounts["all"].hits < _PAGES_READ_THOROUGHLY,
        )
        self.signs = self.novelty.signs
        self.events: Events = []
        self.recheck = ""  # the matter that a second fetch of this page would settle
        self.sample_of = page.lead.get("sample")

        self._parts = sessions.suspect_parts(self.shape, page.lead.get("parts", {}), self.links)
        self.new_links = {
            url: link for url, link in self.links.items() if self._note(self._link_sign(url, link))
        }
        self.result = self._result()
        self.leads = self._leads()
        self._charge()
        self._compare_variants()
        self._consider_recheck()

    @property
    def source(self) -> Source:
        page = self._page
        title = page.document.title[:120]
        return Source(page.id, self.shape.family, title, self.novelty.size, page.is_start)

    def _note(self, text: str) -> bool:
        item = sign(text)
        if is_new := self._memory.is_new(item, self._page.id):
            self.signs.append(item)
        return is_new

    def _link_sign(self, url: str, link: Shape) -> str:
        idle = url in self._parts and sessions.idle_parts(link, self._parts[url], self._accounts)
        return "link " + (sessions.without(link, idle) if idle else link.key)

    def _result(self) -> Yield:
        novelty, lead, accounts = self.novelty, self._page.lead, self._accounts
        outward = [link for link in self.new_links.values() if self._leads_outward(link)]
        rearranged = self._is_rearranged()
        if novelty.words or (novelty.numbers and not self._only_counts(rearranged)):
            return Yield.FRUITFUL
        # Only once in a row, or "not found" pages could go on suggesting each other.
        if novelty.listing and outward and "listed" not in lead:
            return Yield.FRUITFUL
        if self._is_within_a_steady_total():
            return Yield.FRUITFUL
        families = [accounts[family] for family in {link.family for link in outward}]
        if any(family.paying for family in families):
            return Yield.PROMISING
        if novelty.date_words and novelty.is_month:
            return Yield.PROMISING
        if "kind" not in lead or lead["kind"] in (Kind.FILTER, Kind.RETURN, Kind.GROWING):
            return Yield.BARREN
        follows_on = lead["kind"] != Kind.WIDE
        untried = any(not family.tries for family in families)
        if follows_on and untried and self._excuse("untried", _UNTRIED_LINKS):
            return Yield.PROMISING
        if novelty.is_calendar or self._copied():
            return Yield.BARREN
        # A tag's archive lists known posts in a new order, and real pages pay for following it.
        only_reorders = rearranged and not outward
        if only_reorders and "turn" in lead and self._excuse("lists", accounts["all"].hits // 2):
            return Yield.EXCUSED
        never_had_more = accounts["wording " + self.shape.family].hits <= 2
        if novelty.echoes_number and never_had_more and self._excuse("numbered", _NUMBERED_PAGES):
            return Yield.EXCUSED
        return Yield.BARREN

    def _is_within_a_steady_total(self) -> bool:
        """Page "57 of 600" belongs to a finite list, unless the total keeps growing too."""
        lead = self._page.lead
        if "turn" not in lead or lead.get("kind") == Kind.FILTER or self.novelty.is_calendar:
            return False
        total = stated_total(self.shape.key, self._page.document)
        return total is not None and not self._note(f"total {self.shape.family} {total}")

    def _only_counts(self, rearranged: bool) -> bool:
        """Whether its new numbers only measure known content: "37 products", "2,413 bytes"."""
        if self.novelty.measures:
            return False
        if "filtered" in self._page.lead and self._lists_pages():
            # One parameter alone may choose a product's variant, which links what the others do.
            may_be_variant = bool(self.shape.pairs) and filters.count(self.shape) == 1
            if not may_be_variant or rearranged:
                return True
        originals = self._accounts["copied " + copies_pattern(self.shape)].hits
        return self._copied() is not None and originals >= _ORIGINALS_OF_VERSIONS

    def _lists_pages(self) -> bool:
        """A catalogue's page links only to its like and to the menu, which the start page had."""
        for url, link in self.links.items():
            if self._leads_outward(link):
                item = self._link_sign(url, link)
                source = self._memory.source(self._memory.owner(sign(item)) or 0)
                if not (source and source.is_start):
                    return True
        return False

    def _leads_outward(self, link: Shape) -> bool:
        own = self.shape
        if link.family == own.family:
            return False
        # Another view of this page keeps its parameters.
        return link.address != own.address or not (own.pairs and set(own.pairs) & set(link.pairs))

    def _is_rearranged(self) -> bool:
        if "turn" not in self._page.lead and not self.shape.pairs:
            return False
        listed = sorted(link.key for link in self.links.values() if self._leads_outward(link))
        return self._note("arrangement " + " ".join(listed))

    def _excuse(self, purse: str, size: int) -> bool:
        if granted := self._accounts["excused " + purse].spent < size:
            self.events.append(("excused " + purse, Event.MISS))
        return granted

    def _copied(self) -> Source | None:
        original, lead = self.novelty.original, self._page.lead
        # A catch-all route's page may be too short to be recognised by anything but its title.
        if not original and is_appendage(lead) and not self._accounts[self.shape.family].hits:
            original = self.novelty.namesake
        return original if original and original.family != self.shape.family else None

    def _leads(self) -> dict[str, Lead]:
        novelty = self.novelty
        marked: set[str] = set()
        if novelty.is_month and self.shape.date:
            marked, events = marked_days(
                self.shape, self._page.document, self.links, set(self.signs), self._accounts
            )
            self.events += events
        bare = {
            url: sessions.without_session(self.links[url], parts)
            for url, parts in self._parts.items()
        }
        facts = PageFacts(
            shape=self.shape,
            lead=self._page.lead,
            result=self.result,
            is_calendar=novelty.is_calendar,
            is_month=novelty.is_month,
            only_listing=not (novelty.words or novelty.numbers),
            has_new_words=novelty.words,
            trusted_links=self._page.trusted_links,
            marked_days=marked,
            bare_shape=sessions.without_session(self.shape, self._page.lead.get("parts", {})),
            bare_links=self.links | bare if bare else self.links,
        )
        leads = describe_links(
            facts,
            self.links,
            self.new_links,
            self._parts,
            is_known=lambda text: not self._memory.is_new(sign(text), self._page.id),
            has_months=self._accounts["months"].tries > 2,
        )
        self._note_filters(facts, leads)
        return leads

    def _note_filters(self, facts: PageFacts, leads: dict[str, Lead]) -> None:
        listing = facts.bare_shape
        for url in self.new_links:
            link, lead = facts.bare_links[url], leads.get(url, ())
            for text in filters.filter_signs(listing, link):
                self._note(text)
            if "filtered" in lead:
                self._note(filters.set_sign(link))
            if "turn" in lead and link.address != listing.address:
                self._note(filters.page_sign(link))

    def _charge(self) -> None:
        lead, family, events = self._page.lead, self.shape.family, self.events
        if self.novelty.is_month:
            events.append(("months", Event.GAIN))
        if self.novelty.words:
            events.append(("wording " + family, Event.GAIN))
        if self.result is Yield.EXCUSED:
            return
        paid = self.result is not Yield.BARREN
        events += charges(lead, paid)
        fruitful = self.result is Yield.FRUITFUL
        events.append((family, Event.GAIN if fruitful else Event.MISS))
        date = self.shape.date
        if date and date.day and (fruitful or (paid and self.novelty.listing)):
            section, month = lead.get("day_of", (self.shape.section, date.month))
            events.append((month_account(section, month), Event.GAIN))
        copies = copies_pattern(self.shape)
        if (original := self._copied()) and self._note(f"copied {copies} {original.id}"):
            events.append(("copied " + copies, Event.GAIN))
        if fruitful:
            events.append(("all", Event.GAIN))
            if "via" in lead:
                events.append((lead["via"], Event.GAIN))
            if self._accounts["copies " + copies].misses:
                events.append(("copies " + copies, Event.HIT))
        elif original and not self._note(f"copy {copies} {original.id}"):
            events.append(("copies " + copies, Event.MISS))
            if self._note(f"copies {copies} {original.id}"):
                events.append(("originals " + copies, Event.GAIN))
            # Numbered versions of one page, or views of it, are no list's placeholders.
            if self.novelty.echoes_number or url_id(self.shape.address) == original.id:
                events.append(("originals " + copies, Event.GAIN))
        if paid:
            self._count_products()

    def _count_products(self) -> None:
        """The more that filtered lists have shown, the longer the rest are searched."""
        panel = [lead for lead in self.leads.values() if lead.get("kind") == Kind.FILTER]
        if panel:
            products = sum(
                link.address != self.shape.address and "filtered" not in self.leads.get(url, ())
                for url, link in self.new_links.items()
            )
            name = "uncovered " + panel[0]["pattern"]
            self.events += [(name, Event.GAIN)] * min(products, _PRODUCTS_A_PAGE)

    def _compare_variants(self) -> None:
        """Has this URL, but for a suspect part, been fetched before, and was it this page?"""
        document = self._page.document
        identity = f"{document.title} {document.word_count}"
        for part in self._page.lead.get("parts", ()):
            rest = sessions.without(self.shape, [part])
            first, looks_new = self._note("variant " + rest), self._note(f"looks {rest} {identity}")
            if first:
                continue
            agreed, *variants = sessions.account_names(self.shape, part)
            if self.novelty.words or self.novelty.numbers:
                self.events += [(name, Event.GAIN) for name in variants]
            elif not looks_new:
                self.events += [(name, Event.MISS) for name in variants]
                if self._note(f"{agreed} {identity}"):
                    self.events.append((agreed, Event.GAIN))
            novelty = self.novelty
            may_be_an_id = novelty.swaps_a_word or (novelty.numbers and not novelty.words)
            if may_be_an_id and not looks_new and not self._accounts["rechecked " + agreed].misses:
                self.recheck = agreed

    def _consider_recheck(self) -> None:
        copied = self._copied()
        is_copy = copied is not None and not copied.is_start
        events, matter = consider_recheck(
            self.novelty, self.shape, self._page.lead, is_copy, self._accounts, self._note
        )
        self.events += events
        self.recheck = matter or self.recheck


def _is_relative(src: str) -> bool:
    return not src.startswith(("/", "http:", "https:"))


def charges(lead: Lead, paid: bool) -> Events:
    """The events for the accounts that a link drew on."""
    names = [account_of(lead)] if "kind" in lead else []
    if lead.get("kind") == Kind.WIDE:
        names.append(site_account(lead))
    return [(name, Event.HIT if paid else Event.MISS) for name in names]
