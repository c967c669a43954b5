"""The types of our own columns, in the feed and in every table. One that is not here is text."""

from sitecrawler.output.exporters.kinds import Kind, ListOf, Simple, Struct

_WHOLE = (
    *("status", "depth", "redirects", "size", "word_count"),
    *("final_status", "hops", "attempts", "requests", "held_back"),
)

KINDS: dict[str, Kind] = {
    **dict.fromkeys(_WHOLE, Simple.INT),
    **dict.fromkeys(("indexable", "external"), Simple.BOOL),
    **dict.fromkeys(("fetched_at", "first_attempt_at", "last_attempt_at"), Simple.MOMENT),
    **dict.fromkeys(("chain", "examples", "what"), ListOf(Simple.TEXT)),
    **dict.fromkeys(("hreflang", "og"), Simple.MAP),
    "similarity": Simple.FLOAT,
    "statuses": ListOf(Simple.INT),
    "headings": ListOf(Struct({"level": Simple.INT, "text": Simple.TEXT})),
    "jsonld": Simple.JSON,
}
