"""Which fetched pages stay out of the feed. A feed cannot take a row back, so the doubtful wait."""

from sitecrawler.model.reasons import Reason
from sitecrawler.traps import tuning
from sitecrawler.traps.budgets import Finding
from sitecrawler.traps.evidence import Fetched
from sitecrawler.traps.judgement import Judgement
from sitecrawler.traps.masking import without_clocks
from sitecrawler.traps.noise import Noise, steady_part
from sitecrawler.traps.shapes import shape_of

_REASONS = {
    Finding.COPY: Reason.OTHER_VIEW,
    Finding.LIST: Reason.REARRANGED_LIST,
    Finding.TOOL: Reason.TOOL_PAGE,
    Finding.EMPTY: Reason.EMPTY_PAGE,
}


def is_doubtful(page: Judgement) -> bool:
    """Whether a page that is yet to come could show it to be a variant."""
    if page.page.is_start:
        return False
    if page.twin:  # it is a plain duplicate, unless that one is doubtful too
        return page.twin.waits
    if (
        page.is_view
        or page.has_base
        or page.canonical
        or page.shape.date
        or len(page.shape.pairs) > 1
    ):
        return True
    if page.namesake and (page.original or not page.novelty.has_prose):
        return True
    return not page.pays


def variant_reason(page: Judgement, is_trapped: bool) -> Reason:
    """`is_trapped` if URLs like it are being held back."""
    clue, shape, finding = page.page.clue, page.shape, page.finding
    is_offered = clue.keys().isdisjoint(("view", "nested", "doubted"))  # by a real page
    is_listing = page.has_own_list and not (page.is_of_a_kind or _is_permalink(page))
    is_listing &= clue.get("turn") == 0 or is_offered or bool(page.new_links & page.outward)
    if finding is Finding.OWN or (is_listing and (is_offered or not page.is_view)):
        return Reason.NONE
    if finding is Finding.EMPTY:  # pages that differ only in a name are real, if there is an end
        is_nameless = page.is_of_a_kind and page.namesake is not None
        is_variant = not is_listing and (is_trapped or is_nameless or "returns" in clue)
    else:
        is_view = page.is_view or bool(shape.pairs) or finding is Finding.TOOL
        is_variant = is_view or (is_trapped and bool(clue))
    return _REASONS[finding] if is_variant else Reason.NONE


def _is_permalink(page: Judgement) -> bool:
    """It has another page's title and text, and is no pager's page. Its links may be a widget's."""
    clue, original = page.page.clue, page.original
    is_paged = "turn" in clue and len(clue.get("text", "").split()) < tuning.SHINGLE_WORDS
    repeats = page.novelty.repeated[original] if original and original.title == page.title else 0
    return repeats >= tuning.PAGE_WORDS and not is_paged


def is_same_page(one: Fetched, other: Fetched, noise: Noise) -> bool:
    """Under one name, as a product has in several categories, a few links may differ."""
    has_one_name = len({shape_of(page.url).segments[-1:] for page in (one, other)}) == 1
    has_one_name &= shape_of(one.url).address != shape_of(other.url).address

    def steady(page: Fetched) -> tuple[object, set[str]]:
        blocks, pictures, noisy = steady_part(page.document, noise)
        texts = without_clocks(blocks, page.at), without_clocks(pictures, page.at)
        return (page.document.title, texts), set(page.document.links.values()) - noisy

    (text, links), (other_text, other_links) = steady(one), steady(other)
    return text == other_text and len(links ^ other_links) <= tuning.BREADCRUMBS * has_one_name
