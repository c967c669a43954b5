"""The reasons for which a page is rendered, and the names of this feature's notes."""

from enum import StrEnum

# Prefixes of the names of notes.
RENDERS = "renders "  # + a run's id: its renders, by `Why`
NEEDS_BROWSER = "needs a browser "  # + a template: the URL that proved it
WRITTEN_AS_SERVED = "written as served "  # + a template that has unrendered rows
REFUSED_REQUEST = "a page's request was refused "  # + a reason: an example

UNRENDERED = "unrendered"  # the number of pages with scripts that were released without a render
UNSAMPLED = "unsampled"  # the number of pages whose template was never sampled, and one of them


class Why(StrEnum):
    """The reason for which a page is rendered. The values are stored."""

    SHELL = "shell"
    ROUTE = "route"
    TEMPLATE = "kind"
    CONTROL = "control"
    SAMPLE = "sample"
    ALWAYS = "always"
    PROBE = "probe"


MEANINGS = {
    Why.SHELL: "its HTML is an empty shell",
    Why.ROUTE: "it is a hash route",
    Why.TEMPLATE: "scripts add content or links to pages of its kind",
    Why.CONTROL: "it has a control that may bring more of a list",
    Why.SAMPLE: "as a sample, to see whether scripts add to pages of its kind",
    Why.ALWAYS: "render=always asks for it",
}
