"""Keeps a crawl out of endless URL spaces, and variants and copies of pages out of the feed.

The learner judges each fetched page by what it has that is new, and charges a redundant page to
the budgets of the links like it. A link whose budget is spent is held back, and samples test that
decision. What the site lists is never held back. A fetched page leaves the feed only on proof, so a
doubtful one is held until plainer pages have been seen (`verdicts.py`), and of exact copies the
best-named is kept (`copies.py`). With SITECRAWLER_TRAPS_ENABLED=False it only notes near duplicates
and chooses among copies.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import OUTPUT, SCOPE, Option, line_of_text, one_of

_EXEMPT = Option(
    "exempt",
    "PATTERN",
    "fetch and keep a trap or variants (repeatable)",
    lambda text: line_of_text(text).replace(" ", "%20"),
    repeats=True,
    setting="SITECRAWLER_TRAP_EXEMPT",
)
_KEEP = Option("keep", "all", "also keep print views, sorted lists, forms", one_of("real", "all"))

FEATURE = Feature(
    plugin=f"{__name__}.plugin.TrapsPlugin", options={SCOPE: [_EXEMPT], OUTPUT: [_KEEP]}
)
