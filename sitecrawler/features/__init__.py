"""The features, each in a folder with its rules, state, options and report lines.

A feature's `__init__.py` declares it as a `Feature`, and its `plugin.py` takes part in a crawl
through the hooks of `core.plugin.Plugin`. Its `report.py` adds to what is said of a stored crawl,
through the methods of `output.reporter.Reporter`. To remove a feature, delete its folder and its
line here.

`facts.py` declares the keys that a feature stores in `entry.facts`. Nothing but `__init__.py` is
imported while a feature is off, and it imports another only if it names it in `needs`. Hooks are
called in the order of the list here. To read a page's tree, use the hook `page_tasks`, since a page
is parsed only once.
"""

# Each hook is called on the plug-ins in this order, so the order is behaviour.
ORDER = (
    "documents",  # turns a document into a page, which all the others then take as any page
    "sitemaps",
    "boilerplate",  # may keep a row held, so it comes before all that release rows
    "render",  # holds its rows before traps learns from them
    "outages",  # decides whether a response is the URL's own, before any other believes it
    "blocks",
    "soft_404",  # sees only responses that are neither an outage's nor a block page
    "controls",  # adds to a page's links, so it comes before all that judge them
    "actions",  # refuses links before traps gives them their places in the queue
    "traps",
    "next_page",
    "diff",
    "refresh",  # keeps an unchanged page's earlier verdict, so it comes after traps
    "login",
    "checks",  # begins only when no other has work left
    "patterns",  # counts only the leases that no other has taken over
    "warc",
    "sites",  # gives each site its verdict, from what the others have noted at the end
    "markdown",  # needs the verdict, which needs what all the others note at the end
    "fresh",
    "corrections",  # replaces records, once all the others have opened
    "stream",  # flushes the ledger, so it comes after all that write to it
    "replay",  # empties its folder, so it comes after all that may refuse the run
)
