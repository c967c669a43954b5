"""Classifies a page's links, and gives each its link context."""

import re
from collections import Counter
from collections.abc import Container
from functools import cached_property

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Events, Finding
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.link_classes import LinkClass
from sitecrawler.features.traps.link_roles import (
    Views,
    is_filter,
    label_key,
    names_in,
    pager_links,
)
from sitecrawler.features.traps.memory import Memory, fingerprint
from sitecrawler.features.traps.rules import calendars, chains
from sitecrawler.features.traps.shapes import FILE_ENDINGS, Shape, shape_of
from sitecrawler.ledger.link_context import LinkContext

_WORD = re.compile(r"[^\W\d_]{3,}")


class LinkClassifier:
    """Builds the contexts of one page's links.

    Only `fresh` links get one. For the others, the ledger has the best possible context already.
    """

    def __init__(
        self,
        page: Judgement,
        fresh: Container[str],
        via: list[str],
        memory: Memory,
        budgets: Budgets,
    ) -> None:
        self._page, self._memory, self._texts = page, memory, page.page.document.links
        self.contexts: dict[str, LinkContext] = {}
        self.labels: set[int] = set()  # fingerprints of labels that may prove to be on every page
        self.events: Events = []
        links = {url: link for url, link in page.links.items() if url in fresh}
        if not links:
            return
        context = page.page.context
        is_narrowed = page.finding is Finding.LIST and ("view" in context or "nested" in context)
        self._is_filtered = page.is_view or (is_narrowed and context.get("turn") != 0)
        self._views = Views(page.shape)
        has_subject = page.is_recurring_view and page.page.referrer
        self._subject = Views(shape_of(page.page.referrer)) if has_subject else None
        self._pager_links = pager_links(page.shape, page.links, self._texts)
        self._is_counted = (
            bool(self._pager_links) and not page.is_useful and self._has_steady_total()
        )
        self._beside: dict[str, bool] = {}  # by label
        self._forms: dict[str, str] = {}
        if any(link.date for link in links.values()):
            labels = () if page.novelty.has_prose else page.labels
            self._forms, self.events = calendars.forms_of_days(
                page.shape, page.page.document, labels, page.links, budgets
            )
        for place, (url, link) in enumerate(links.items()):
            is_translation = page.is_real and url in page.page.document.translations
            context = self.contexts[url] = (
                LinkContext() if is_translation else self._role(url, link)
            )
            if not is_translation:
                self._classify(link, self._texts.get(url, "")[:80], context)
            if url in page.page.document.views:
                context.pop("offered", None)
                context["doubted"] = True
            is_found_here = link.key in page.new_links and not page.has_content
            if via and is_found_here and (link.key in page.outward or url in self._forms):
                context["via"] = via
            if page.mirror and link.is_plain and link.address.startswith(page.mirror):
                context["mirror"] = page.mirror
            if url in page.parts:
                context["parts"] = page.parts[url]
            if "doubted" in context or "offered" in context or "view" in context:
                self._describe(url, link, context, place)

    def _role(self, url: str, link: Shape) -> LinkContext:
        """Return what a link does for its page: it steps through time or a list, or is a view."""
        own, text = self._page.shape, self._texts.get(url, "")
        if link.date and link.date == own.date and link.family != own.family:
            return LinkContext(view=link.family)
        if link.date and calendars.is_period(own, link, text):
            return LinkContext(period=True)
        if url in self._forms:
            return LinkContext(month_form=self._forms[url])
        if url in self._pager_links:
            turn = LinkContext(turn=self._level())
            return turn | {"paged": True} if self._is_paged(link, text) else turn
        context = LinkContext(filter=True) if is_filter(own, link) else LinkContext()
        if link.date:
            return context
        pattern = self._views.pattern(link)
        if not pattern and self._subject:
            pattern = self._subject.pattern(link, with_items=True)
        if pattern:
            context["view"] = pattern
            if self._views.returns(link):
                context["returns"] = True
        return context

    def _is_paged(self, link: Shape, text: str) -> bool:
        """Tell a page number from an entry such as /blog/figs-2, whose label repeats its URL."""
        if link.family == self._page.shape.family:
            return "paged" in self._page.page.context
        return not any(word in link.key.lower() for word in _WORD.findall(text.lower()))

    def _classify(self, link: Shape, text: str, context: LinkContext) -> None:
        """Mark a link's context as offered or doubted. A listed link gets neither mark."""
        page = self._page
        is_tab = self._is_tab(link, text, context)
        if not page.is_real:
            # A listed index that is too deep to be real still offers its entries, which would
            # otherwise share their parameters' budgets with every trap of the same script.
            is_entry = not (is_tab or "filter" in context or self._is_step(link, text, context))
            if (
                is_entry
                and link.pairs
                and page.link_class is LinkClass.LISTED
                and page.is_deep_index
            ):
                context.update(LinkContext(offered=True, indexes=tuning.INDEX_LEVELS))
            else:
                context["doubted"] = True
        elif self._is_step(link, text, context):
            context["step"] = True
            if context.get("turn") == 0 or not link.date:
                context["continues"] = True
            # Only content leads on without a budget, or an empty list would never end.
            context["offered" if page.has_content else "doubted"] = True
        elif is_tab or "filter" in context:
            is_remote = page.is_view or page.is_marked("noindex")  # a view of a view
            context["doubted" if is_remote else "offered"] = True
        elif page.is_marked("noindex"):
            context["offered"] = True
        if is_tab and ("view" in context or link.family != page.shape.family):
            context["tab"] = True
        if page.is_real and not page.has_content and "continues" not in context:
            context["indexes"] = page.page.context.get("indexes", 0) + 1

    def _is_step(self, link: Shape, text: str, context: LinkContext) -> bool:
        """Return whether a link leads to the next page of the same kind."""
        page = self._page
        if "turn" in context or "month_form" in context or (link.date and page.shape.date):
            return True
        if page.has_content or page.mirror or link.family != page.shape.family:
            return False
        # A link to a folder's only subfolder is labelled with its name, unlike "Next".
        is_named = text.isalpha() and text in link.key and text not in page.shape.key
        return self._families[link.family] < tuning.INDEX_ENTRIES and not is_named

    def _is_tab(self, link: Shape, text: str, context: LinkContext) -> bool:
        """Return whether each page or each table row has such a link, unlike an entry."""
        patterns = [context["view"]] if "view" in context else []
        if self._kinds[link.family, label_key("", text)] < tuning.INDEX_ENTRIES:
            patterns.append(link.family)
        labels = [fingerprint(label_key(pattern, text)) for pattern in patterns]
        if labels and not self._page.novelty.first_with(f"called {text} {link.key}"):
            self.labels.update(labels)  # the label leads to yet another URL
        if any(self._memory.look_up(label)[1] for label in labels):
            return True
        # "3 days ago" links a moment in a timeline. A label with the year names a day's own page.
        year = str(link.date.month // 12) if link.date and link.choices > 1 else ""
        is_moment = year not in text and any(map(str.isdigit, text))
        return (
            "returns" in context
            or is_moment
            or self._is_beside_entries(text)
            or self._varies_a_known_page(link, text)
        )

    def _is_beside_entries(self, text: str) -> bool:
        """Return whether a label stands beside the link that names each row, as "Edit" does."""
        if text not in self._beside:
            links = self._by_text[text]
            names = [names_in(link) for link in links] if len(links) >= tuning.INDEX_ENTRIES else []
            shared = set.intersection(*names) if names else set()
            beside = sum(not self._entries.isdisjoint(each - shared) for each in names)
            self._beside[text] = 2 * beside > len(links)
        return self._beside[text]

    def _varies_a_known_page(self, link: Shape, text: str) -> bool:
        """Return whether a link adds parameters to a known URL, or names a known revision.

        A link with a label of its own does not count.
        """
        first_with = self._page.novelty.first_with
        firsts = [first_with("revision " + each[:7]) for each in link.hashes]
        is_known = bool(firsts) and None not in firsts
        if link.pairs and len(link.segments) > 1 and not is_known:
            is_known = self._memory.look_up(fingerprint("link " + link.address))[0] is not None
        has_own_label = not first_with(label_key("", text)) and any(map(str.isalpha, text))
        return is_known and not has_own_label

    @cached_property
    def _families(self) -> Counter[str]:
        return Counter(link.family for link in self._page.links.values())

    @cached_property
    def _by_text(self) -> dict[str, list[Shape]]:
        found: dict[str, list[Shape]] = {}
        for url, link in self._page.links.items():
            found.setdefault(self._texts.get(url, "")[:80], []).append(link)
        return found

    @cached_property
    def _kinds(self) -> Counter[tuple[str, str]]:
        """How many links have each family and label, apart from the label's numbers."""
        labels = ((label_key("", text), links) for text, links in self._by_text.items())
        return Counter((link.family, label) for label, links in labels for link in links)

    @cached_property
    def _entries(self) -> set[str]:
        """The parts of the URLs whose links have a label of their own."""
        named = (links[0] for links in self._by_text.values() if len(links) == 1)
        return {name for link in named for name in names_in(link)}

    def _describe(self, url: str, link: Shape, context: LinkContext, place: int) -> None:
        """Add what the rules and the sampler need to the context of a link that has a budget."""
        page = self._page
        context["place"] = place
        if text := self._texts.get(url):
            context["text"] = text[:80]
        is_static = (
            page.page.is_static or "mirror" in context or link.address.endswith(FILE_ENDINGS)
        )
        if link.is_plain and is_static:
            context["file"] = True
        if self._is_counted and "turn" in context:
            context["counted"] = True
        if self._is_filtered:
            context["nested"] = True

    def _level(self) -> int:
        """Return the `turn` of the page's pagination links: how heavily its list is filtered."""
        page, context = self._page, self._page.page.context
        is_first = [pair.partition("=")[2] for pair in page.shape.pairs] in (["0"], ["1"])
        if is_first and page.base and page.base == page.original and "nested" not in context:
            return 0  # ?page=1 is the plain list
        is_remote = "nested" in context or page.is_at_a_revision
        return context.get("turn", self._is_filtered * (1 + is_remote))

    def _has_steady_total(self) -> bool:
        """Return whether the page says "57 of 600", and another of its kind gave that total."""
        page = self._page
        total = "" if page.is_view else chains.stated_total(page.shape, page.page.document)
        return bool(total and page.novelty.first_with(f"total {page.kind} {total}"))
