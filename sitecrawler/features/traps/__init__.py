"""Keeps a crawl out of endless URL spaces, and variants and copies of pages out of the feed.

The learner judges each fetched page as useful or redundant, by what it has that is new. It charges
a redundant page to the budgets of similar links, and holds back a link whose budget is spent.
Samples test that decision. A fetched page leaves the feed only on proof, so the row of a doubtful
page is held until plainer pages have been seen. With SITECRAWLER_TRAPS_ENABLED=False the feature
only notes near duplicates and chooses among exact copies. docs/decisions.md has the user's view,
and `learner.py` the theory of operation.

| Job                                   | Files                                                |
|---------------------------------------|------------------------------------------------------|
| Hook into the crawl and into explain  | plugin, facts, report                                |
| Keep the state, and share it          | learner, shared_learner, updates                     |
| Take a URL apart                      | shapes, dates, sessions                              |
| Find and measure a page's own content | evidence, noise, masking, runs, novelty, memory      |
| Say whether a page is useful and real | judgement                                            |
| Give each link its class and context  | link_classes, links, link_roles                      |
| Charge budgets, and hold links back   | feedback, rules/, budgets, hold_back                 |
| Test a decision to hold back          | review, sampling, end_probes                         |
| Leave variants out of the feed        | variants (the proofs), verdicts, stored_pages        |
| Choose which exact copy is the row    | names (the order), copies                            |
| Set the allowances and thresholds     | tuning                                               |

Each guarantee of docs/decisions.md is enforced in one place:

| Guarantee                           | Place                                                  |
|-------------------------------------|--------------------------------------------------------|
| What the site lists is fetched      | `rules.groups_of` gives a listed link no budget        |
| Leaving a page out takes proof      | `variants.proof_against`                               |
| A static site comes out whole       | The same two, for a link whose context has `file`      |
| The row is the best-named copy      | `names.Names.sort_key`                                 |

A new rule is one file in `rules/`, listed in `RULES`, with a function from a link to the groups
that it is charged to. tests/features/traps/test_rules.py tries rules with no network.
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
    plugin=f"{__name__}.plugin.TrapsPlugin",
    options={SCOPE: [_EXEMPT], OUTPUT: [_KEEP]},
    reporter=f"{__name__}.report.TrapsReporter",
)
