"""The proofs by which a fetched page stays out of the feed. Without one it is a row.

1. The page is a true copy of a row. This is the only proof against a page that the site lists.
2. The page is a form or is marked noindex, and has no content of its own.
3. The page is a redundant sample of a family that is being held back.
4. A row shows all that the page shows.
"""

from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Finding, Group
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.link_classes import LinkClass
from sitecrawler.features.traps.masking import Masker
from sitecrawler.features.traps.noise import Noise, steady_part, widget_labels
from sitecrawler.ledger.reasons import Reason
from sitecrawler.page.clocks import without_clocks

_SAMPLES = {
    Finding.COPY: Reason.OTHER_VIEW,
    Finding.LIST: Reason.REARRANGED_LIST,
    Finding.EMPTY: Reason.EMPTY_PAGE,
}


class Proof(NamedTuple):
    """Why a page is a variant."""

    reason: Reason
    rule: str  # as `explain` tells it
    trap: str = ""  # the pattern of the family that it is a sample of


_BY_CANONICAL = Proof(Reason.SAME_PAGE, "it has the same content, and its canonical says so")


class _Shown(NamedTuple):
    """What a reader sees on a page, apart from what changes by itself."""

    title: str
    text: list[str]
    labels: set[str]  # the first link text for each URL
    further_labels: set[str]
    pictures: list[str]
    words: str | int  # also tells pages apart by links that share a URL or a label

    @classmethod
    def on(cls, page: FetchedPage, noise: Noise) -> "_Shown":
        document = page.document
        blocks, pictures, noisy = steady_part(document, noise)
        written = [each for each in document.links.values() if each]
        labels = without_clocks(written, page.at, keeps_zone=True)
        text = without_clocks(blocks, page.at, keeps_zone=True)
        pictures = without_clocks(pictures, page.at)
        words: str | int = document.word_count - sum(len(each.split()) for each in document.blocks)
        if noisy or labels != written:
            words = 0
        elif (text, pictures) == (document.blocks, list(document.pictures)):
            words = document.content_hash
        steady = sorted(set(page.further_labels) - widget_labels(document, noise))
        further = set(without_clocks(steady, page.at, keeps_zone=True))
        return cls(document.title, text, set(labels) - noisy, further, pictures, words)

    def lies_within(self, other: "_Shown") -> bool:
        own, others = ({*each.text, *each.labels, *each.further_labels} for each in (self, other))
        has_text = own <= others
        return self.title == other.title and has_text and set(self.pictures) <= set(other.pictures)


def may_be_proved(page: Judgement) -> bool:
    """Return whether a page that is yet to come could prove this one a variant."""
    shape = page.shape
    if page.canonical or page.has_base or len(shape.pairs) > 1 or shape.hashes:
        return True
    if page.same_title and (page.original or not page.novelty.has_prose):
        return True
    return page.link_class is not LinkClass.LISTED and (
        page.is_view or bool(shape.date) or not page.is_useful
    )


def likely_originals(page: Judgement) -> list[str]:
    """Return the ids of the pages that may show the same, the likeliest first."""
    sources = [page.exact_copy, page.lookalike, page.original, page.base, page.same_title]
    found = [page.canonical, *(each.id for each in sources if each and each.title == page.title)]
    return [each for each in dict.fromkeys(found) if each]


def proof_against(
    page: Judgement, row: FetchedPage | None, trap: Group | None, noise: Noise
) -> Proof | None:
    """Return the proof that a page is a variant, if there is one.

    `row` is the page of the feed that it is most like, and `trap` the trap that it belongs to.
    """
    shown, others = (_Shown.on(page.page, noise), _Shown.on(row, noise)) if row else (None, None)
    if row and shown and others and not _is_an_alias(row, page):
        if shown == others:
            return Proof(Reason.SAME_PAGE, "it has the same title, text and pictures")
        if _is_canonical(row, page) and _adds_no_content(page, shown, others):
            return _BY_CANONICAL
    if page.link_class is LinkClass.LISTED or (
        (page.mirror or "file" in page.page.context) and not trap
    ):
        return None
    if page.finding is Finding.TOOL:
        mark = "is marked noindex" if page.is_marked("noindex") else "is a form"
        return Proof(Reason.TOOL_PAGE, f"it {mark}, and {_measures(page)}")
    if trap and page.is_redundant and not page.is_part_of_a_list:
        rule = f"it is a sample of the trap {trap.pattern}, and {_measures(page)}"
        return Proof(_SAMPLES[page.finding], rule, trap.pattern)
    if shown and others and shown.lies_within(others) and not page.is_part_of_a_list:
        reason = Reason.REARRANGED_LIST if page.finding is Finding.LIST else Reason.OTHER_VIEW
        return Proof(reason, "its original has its title, and all its text, links and pictures")
    return None


def proof_by_fingerprints(page: Judgement, row_id: str) -> Proof | None:
    """Return a proof that needs only the memory, for a row whose HTML was not stored."""
    original, novelty = page.original, page.novelty
    if not (original and original.id == row_id and original.title == page.title):
        return None
    is_declared = bool(page.canonical) and page.canonical in (original.id, original.canonical)
    adds_nothing = not (novelty.words or novelty.has_other_values(original))
    is_paged = (
        "turn" in page.page.context or len(page.new_links & page.outward) > tuning.BREADCRUMBS
    )
    return _BY_CANONICAL if is_declared and adds_nothing and not is_paged else None


def _is_an_alias(row: FetchedPage, page: Judgement) -> bool:
    """Return whether the row is only a name that moves on, as /commit/latest is.

    The site lists the page under the id in its title, which the row's URL lacks.
    """
    ids = [each[:7] for each in page.shape.hashes if each[:7] in page.page.document.title]
    is_listed = page.link_class is LinkClass.LISTED and not page.canonical
    return is_listed and not page.shape.pairs and any(each not in row.url for each in ids)


def _is_canonical(row: FetchedPage, page: Judgement) -> bool:
    named = page.page.document.canonical
    return bool(page.canonical) and (page.canonical == row.id or named == row.document.canonical)


def _adds_no_content(page: Judgement, shown: _Shown, others: _Shown) -> bool:
    """Return whether the page adds only breadcrumbs, and stock words around those of its URL."""
    if shown.title != others.title or page.novelty.words:
        return False
    mask = Masker(page.page.url)
    words = [word for run in set(shown.text).difference(others.text) for word in mask(run)]
    has_text = page.novelty.covered.total() >= tuning.PAGE_WORDS and "turn" not in page.page.context
    return (
        len(words) < tuning.PROSE_WORDS
        and all(map(str.isalpha, words))
        and set(shown.pictures) <= set(others.pictures)
        and len(shown.labels - others.labels) <= tuning.BREADCRUMBS * has_text
    )


def _measures(page: Judgement) -> str:
    novelty = page.novelty
    return (
        f"has {novelty.words:,} words that no plainer page has, "
        f"beside {novelty.repeated.total():,} that it repeats"
    )
