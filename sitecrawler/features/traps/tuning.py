"""The trap learner's allowances and thresholds, each with its reason."""

# Budgets: redundant fetches in a row, after which a group's URLs are held back.

# Enough to meet a tab that is filled on one page in five. A site has dozens of such groups.
ALLOWANCE = 16
# A kind of link that real pages offer gets this many, even if its parameters have none left.
OWN_TRIES = 2
# A list may run on for 30 pages with nothing new, and so may another beside it.
CHAIN_ALLOWANCE = 64
# For what a real page offers by id or date: the first hundred may be gone, or placeholders.
OFFERED_ALLOWANCE = 110
# For a family that a probe has shown to be finite. This bounds the cost if that was wrong.
FINITE_ALLOWANCE = 10_000
# The same for days, since many an endless calendar refuses a year that is far enough.
FINITE_DAYS = 400
# A year of empty months, the month after it, and one to spare.
EMPTY_MONTHS = 14
# Beyond these years from now, a dated page needs wording of its own, and not only numbers.
YEARS_AHEAD, YEARS_BACK = 3, 60
# A group that is useful only now and then is also allowed this many of its usual gaps.
GAPS = 4

# Text.

# Fewer new words in a row are a label or a name.
PROSE_WORDS = 8
# A noindex page needs this many new words, for more of its kind to be fetched.
PAGE_WORDS = 25
# Three words in a row recur by chance.
SHINGLE_WORDS = 4
# No widget is longer, and looking closer at a page with more new words only costs time.
PLAINLY_NEW_WORDS = 200
# A revision's number and size are two. A table has more.
TABLE_CELLS = 3
# The share of a page's text that another has to repeat to count as its copy.
COPY_SHARE = 0.75
# Less will do under the same title. The rest may be a widget's.
SAME_TITLE_SHARE = 0.5
# Text that this many other pages have too is template, and such a link is a recurring view.
RECURS = 3
# A signal such as noindex means nothing if this share of a site's plain pages has it.
GENERAL_SHARE = 2 / 3

# Links.

# More links that differ from their page only in a number are a list's entries, and no pager.
PAGER_LINKS = 12
# This many links of one family on a page are the entries of an index.
INDEX_ENTRIES = 4
# Pages with only links that may follow each other and still be real: an index, and its indexes.
INDEX_LEVELS = 2
# Links that may differ between two paths to one page: a trail, and its neighbours.
BREADCRUMBS = 8
# How far an offset moves from one page to the next.
PAGE_SIZES = frozenset({5, 10, 12, 15, 20, 24, 25, 30, 40, 48, 50, 100, 200})
# Ranks by which a view waits for plainer pages. On a large site that is a few hundred URLs.
VIEW_DELAY = 200

# Checks.

# One of this many barely useful pages is fetched twice. The interval is multiplied by this after
# each second fetch that finds no noise.
SECOND_FETCH_AFTER = 6
# A chain this deep of small pages is checked as well. No menu leads so far.
DEEP_CHAIN = 40
# No real page has this number, and it still fits the 32 bits that many servers parse it into.
FAR_NUMBER = 1_987_654_321
# Samples in a row that may be redundant, on a whole site.
SITE_SAMPLES = 40

# Memory.

# Twice this many take about 30 MB.
FINGERPRINTS_A_GENERATION = 150_000
PAGES_REMEMBERED = 30_000
BUDGETS_REMEMBERED = 20_000
# Limits for one page, so that a huge one takes bounded time and does not evict all others.
MOST_BLOCKS = 2000
MOST_WORDS = 5000
