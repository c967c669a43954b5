"""Why a page is rendered, and the notes that a crawl keeps of it."""

from enum import StrEnum

# The names of notes begin so.
RENDERS = "renders "  # of one run, by `Why`
NEEDS_BROWSER = "needs a browser "  # a kind of page
WRITTEN_AS_SERVED = "written as served "  # a kind of page
REFUSED_REQUEST = "a page's request was refused "  # a reason
UNSAMPLED = "unsampled"  # how many pages' kinds had no sample by the end, and one of those pages


class Why(StrEnum):
    SHELL = "shell"
    ROUTE = "route"
    TEMPLATE = "kind"
    SAMPLE = "sample"
    ALWAYS = "always"
    PROBE = "probe"


MEANINGS = {
    Why.SHELL: "its HTML is an empty shell",
    Why.ROUTE: "it is a hash route",
    Why.TEMPLATE: "scripts add content or links to pages of its kind",
    Why.SAMPLE: "as a sample, to see whether scripts add to pages of its kind",
    Why.ALWAYS: "render=always asks for it",
}
