"""Decides what a fetched page is, whether it is real, and whether it was worth its request."""

from functools import cached_property

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Finding
from sitecrawler.features.traps.evidence import Evidence, FetchedPage
from sitecrawler.features.traps.link_classes import LinkClass
from sitecrawler.features.traps.link_roles import is_step
from sitecrawler.features.traps.memory import Memory
from sitecrawler.features.traps.noise import Noise


class Judgement(Evidence):
    """The conclusions from the evidence on one page.

    `finding` says what the page is, and `is_real` whether its links can be listed or offered.
    `is_useful` says that it has something of its own, and `is_redundant` that it counts against its
    budgets. A page that a real page links is neither, unless it is proved redundant.
    """

    def __init__(self, page: FetchedPage, memory: Memory, budgets: Budgets, noise: Noise) -> None:
        super().__init__(page, memory, budgets, noise)
        context, novelty = page.context, self.novelty
        self._is_self_made = self.link_class is LinkClass.SELF_MADE
        self._is_tab = self.is_recurring_view or "tab" in context
        # A view is another way to look at a page: a tab, a filter or a revision.
        self.is_view = self._is_tab or self.is_at_a_revision
        self.is_view |= "filter" in context or bool(context.get("turn"))

        self.finding = self._finding()
        self.is_useful = self.finding is Finding.OWN
        # A self-made view of another page may have a new line, as each revision of a file has.
        is_revision = self._is_self_made and self.is_view and self.repeats(self.original)
        self.has_prose_of_its_own = novelty.has_prose and not is_revision
        # Numbers alone do not make a view real, since a program can vary them for ever.
        is_thing = not self.is_view and bool(novelty.cells or self.is_named or is_step(context))
        self.has_content = self.is_useful and (self.has_prose_of_its_own or is_thing)
        self.is_deep_index = context.get("indexes", 0) >= tuning.INDEX_LEVELS
        self.is_real = self.has_content or self._is_index()
        self.is_redundant = not self.is_useful and (
            self._is_self_made or self._is_proved_redundant()
        )

        is_paged = context.get("turn") == 0 or ("continues" in context and self._lists_more)
        self.has_own_list = (is_paged or not novelty.has_prose) and self._has_own_list()
        self.is_part_of_a_list = is_paged and self.has_own_list

    @cached_property
    def _lists_more(self) -> bool:
        return bool(self.new_links and self.new_links & self.outward)

    def _finding(self) -> Finding:
        novelty = self.novelty
        if self.is_marked("noindex") and not self._outweighs_noindex():
            return Finding.TOOL
        if novelty.has_prose or (self.is_named and not (self.is_view and self._is_self_made)):
            return Finding.OWN
        if self.is_marked("form") and not novelty.cells:
            return Finding.TOOL
        if self.lists_again() and not self._has_data_beside_its_list():
            return Finding.LIST
        if self.repeats(self.original) or self.borrowed_words >= 2 * tuning.PROSE_WORDS:
            return Finding.OWN if self._has_data_beside_its_copy() else Finding.COPY
        return Finding.OWN if self._has_any_difference() else Finding.EMPTY

    def _outweighs_noindex(self) -> bool:
        """Return whether the page has enough of its own to count despite noindex.

        A little is not enough: a revision has a new paragraph, and a history a comment per link.
        """
        if not self.is_view and self.is_named:
            return True
        links = len(self.new_links) + len(self.known_links)
        others = self.novelty.repeated.total() + tuning.SHINGLE_WORDS * links
        return self.novelty.words >= max(tuning.PAGE_WORDS, others)

    def _has_data_beside_its_list(self) -> bool:
        """Return whether a page that lists known pages again has data of its own.

        A count and a lowest price are not enough, since a filtered list has those. A product in
        another colour has its own picture, and repeats its page's text if there is any.
        """
        if self._lists_more and self.novelty.cells >= tuning.TABLE_CELLS:
            return True
        may_be_option = self.original or not (self._lists_more or self._is_self_made)
        return bool(may_be_option) and self.novelty.has_own_price_or_picture(None)

    def _has_data_beside_its_copy(self) -> bool:
        """Return whether a copy has more data of its own than a revision's number and size."""
        has_table = self.novelty.cells >= tuning.TABLE_CELLS
        has_data = has_table or self.novelty.has_own_price_or_picture(self.original)
        return has_data and not self.is_at_a_revision

    def _has_any_difference(self) -> bool:
        """Return whether a page with no prose differs enough from its siblings.

        The easier it is for a program to generate such pages, the more difference it takes.
        """
        if self.is_far_from_now:
            return False
        if self.is_at_a_revision:
            return bool(self.novelty.phrases)
        if self.is_view or (self._is_self_made and not is_step(self.page.context)):
            return bool(self.novelty.cells)
        return self.has_new_appearance  # even a new mix of known values

    def _is_index(self) -> bool:
        """Return whether a page of links is real: a real page leads to it, and it is unique."""
        context = self.page.context
        if "continues" in context:
            return self._lists_more
        if self._is_self_made or self.is_deep_index:
            return False
        if self.mirror or self.is_recurring_view:
            return bool(self.mirror)
        new, known = self.new_links & self.outward, self.known_links & self.outward
        return len(new) > len(known) or not (self.same_title or self.is_view)

    def _is_proved_redundant(self) -> bool:
        """Return whether the site marks the page as not a real one, or it only repeats another."""
        context, shape = self.page.context, self.shape
        if (
            self.finding is Finding.TOOL
            or "returns" in context
            or (shape.date and is_step(context))
        ):
            return True
        has_own_title = not (self.same_title or self._is_tab or shape.choices > 1)
        if has_own_title or self.mirror:
            return False
        if self.is_at_a_revision and (self.same_title or self.finding is not Finding.EMPTY):
            return True
        if (copy := self.exact_copy or self.lookalike) and not self.is_sibling(copy):
            return True
        original = self.original
        has_its_text = original and self.novelty.repeated[original] >= tuning.PAGE_WORDS
        if self.finding is Finding.LIST and not (has_its_text and shape.choices == 1):
            is_base_again = self.base is not None and self.base.title == self.title
            return (is_base_again or shape.choices > 1) and not self._lists_more
        if original is None or self.is_sibling(original):
            return False
        return not self.novelty.has_other_values(original)
