"""Judges a fetched page: is it a thing or a view of one, and has it anything of its own?"""

from sitecrawler.traps import sessions, tuning
from sitecrawler.traps.budgets import Budgets, Finding
from sitecrawler.traps.clues import Views
from sitecrawler.traps.evidence import Evidence, Fetched
from sitecrawler.traps.memory import Memory, Source, fingerprint
from sitecrawler.traps.noise import Noise
from sitecrawler.traps.shapes import shape_of


class Judgement(Evidence):
    def __init__(self, page: Fetched, memory: Memory, budgets: Budgets, noise: Noise) -> None:
        super().__init__(page, memory, budgets, noise)
        novelty, clue = self.novelty, page.clue
        self.is_view = self._is_view()
        self.finding = self._view_finding() if self.is_view else self._thing_finding()
        is_bare = not (novelty.cells or novelty.words or self.is_named)
        if is_bare and self._is_copy() and self.is_marked("form"):
            self.finding = Finding.TOOL
        self.pays = self.finding is Finding.OWN
        # The site marks it as no page, and nothing gives reason to think otherwise.
        is_slight = not (novelty.has_prose or self.is_named or novelty.cells >= tuning.TABLE_CELLS)
        is_suspect = self.is_view or "doubted" in clue or is_slight
        self.is_disowned = self.is_marked("noindex") and is_suspect
        # A view may be kept for its numbers, but only wording vouches for its links.
        is_solid = novelty.has_prose or not self.is_view
        self.is_trusted = self.pays and is_solid and not self.is_disowned
        self.has_own_list = (not novelty.has_prose or "turn" in clue) and self._has_own_list()

    def _is_view(self) -> bool:
        clue, shape = self.page.clue, self.shape
        if self.is_of_a_kind or self.is_alias:
            return True
        if self.page.is_start or clue.get("turn") == 0:
            return False
        if len(shape.pairs) > 1:
            plainer = (
                sessions.without(shape, ["?" + pair.partition("=")[0]]) for pair in shape.pairs
            )
            links = (fingerprint("link " + shape_of(url).key) for url in plainer)
            return not self.is_named or any(self._memory.look_up(link)[0] for link in links)
        if self.is_named:
            return False
        base = self.base
        has_base = "view" in clue or (base and (base.title == self.title or base == self.original))
        return bool(shape.date or clue.get("turn") or (shape.pairs and has_base))

    def _thing_finding(self) -> Finding:
        """Any steady difference counts."""
        novelty = self.novelty
        if novelty.has_prose or self.is_named:
            return Finding.OWN
        is_table = novelty.cells >= tuning.TABLE_CELLS and self.new_links & self.outward
        if self.lists_again() and not is_table:
            return Finding.LIST
        if self._is_copy() and not (
            novelty.cells or novelty.has_own_price_or_picture(self.original)
        ):
            return Finding.COPY
        return Finding.OWN if self.has_new_look else Finding.EMPTY

    def _view_finding(self) -> Finding:
        """What it repeats of other pages counts against it, and so does what the site says."""
        novelty, is_marked = self.novelty, self.is_marked("noindex", "nofollow")
        repeated, clue = novelty.repeated.total(), self.page.clue
        is_base_again = self.base and self.base in (self.original, self.namesake)
        if novelty.has_prose:
            # A revision has a new paragraph too, and a history a comment for each of its links.
            links = len(self.new_links) + len(self._known_links) if is_marked else 0
            is_suspect = is_marked or clue.get("doubted") or (is_base_again and "parts" in clue)
            if not is_suspect or novelty.words >= repeated + tuning.SHINGLE_WORDS * links:
                return Finding.OWN
            return Finding.COPY if self.original else Finding.TOOL if is_marked else Finding.LIST
        if self._is_called_by_name and self.has_new_look and not (is_marked or is_base_again):
            return Finding.OWN
        is_option = self.original and novelty.has_own_price_or_picture(None)
        if not is_option and (self.lists_again() or self._lists_views()):
            return Finding.COPY if self._has_its_text() else Finding.LIST
        if is_marked:
            return Finding.COPY if self.original else Finding.TOOL
        is_new = self.is_of_a_kind and self.has_new_look
        # Where its kind has proved to hold data, values that other pages have too are data.
        kind = self._budgets[self.kind]
        is_proved = kind.hits >= max(tuning.ALLOWANCE / 2, tuning.GAPS * kind.misses)
        has_data = novelty.cells >= tuning.TABLE_CELLS or (is_proved and is_new)
        has_data = has_data or novelty.has_own_price_or_picture(self.original)
        borrowed = sum(n for other, n in novelty.repeated.items() if not self._is_sibling(other))
        if (
            self._is_copy() or self.is_alias or borrowed >= 2 * tuning.PROSE_WORDS
        ) and not has_data:
            return Finding.COPY
        if self.is_marked("form") and not has_data:
            return Finding.TOOL
        # In a view of a view, neither a list's count nor a new mix of known labels is data.
        is_remote = clue.get("nested") and clue.get("doubted") and not self.shape.date
        is_list = bool((self.new_links | self._known_links) & self.outward)
        is_own = self.has_new_look and (novelty.cells > is_list or not is_remote)
        return Finding.OWN if is_own else Finding.COPY if self._is_copy() else Finding.EMPTY

    def _has_its_text(self) -> bool:
        """Whether what it repeats of its original outweighs its links."""
        words = self.novelty.repeated[self.original] if self.original else 0
        return words > tuning.PAGE_WORDS * len(self._known_links & self.outward) / 2

    def _lists_views(self) -> bool:
        """As a folder at some revision lists its files at that revision."""
        own, views = self.shape, Views(self.shape)
        links = (link for link in self.links.values() if link.address != own.address)
        count = sum(bool(link.pairs and views.pattern(link)) for link in links)
        return bool(own.pairs) and count >= max(tuning.PAGER_LINKS, 2 * self.novelty.cells)

    def _has_own_list(self) -> bool:
        """Whether no other page lists just these things."""
        listed = sorted(self.outward.intersection(self._steady_links.values()))
        owners = (self._memory.look_up(fingerprint("link " + key))[0] for key in listed)
        is_more_than_a_menu = any(not (owner and owner.is_start) for owner in owners)
        first = self.novelty.first_with(key := f"list {listed}") if is_more_than_a_menu else None
        if first and first.family == self.shape.family and first.number > self._number:
            self.novelty.owned.append(fingerprint(key))  # that one was past the end
            return True
        return is_more_than_a_menu and not first

    def _is_copy(self) -> bool:
        return self.original is not None and not self._is_sibling(self.original)

    def _is_sibling(self, other: Source) -> bool:
        """What it shares with another page of its family is template, if not yet known as such."""
        return other.family == self.shape.family and other.title != self.title
