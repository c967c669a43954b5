"""Keeps a signed-in crawl's session away from links that may act, such as delete or buy.

A link *acts* if requesting it changes something on the site. The gate knows such links only by
their words. This feature knows them by their structure, in any language: a token, a button, or a
label that every item has. `page/risks/` has those rules. A suspect link is requested as a guest,
with no session, and gets the session only if the site shows it to be a page.
"""

from sitecrawler.config.feature import Feature

# These are the names of the feature's notes.
ASKED_AS_GUEST = "asked as a guest"  # a link that may act, and gave a guest no page
GOT_AS_GUEST = "got as a guest"  # how many such links did give a page, and one of them

FEATURE = Feature(
    plugin=f"{__name__}.plugin.ActionsPlugin",
    is_on=lambda arguments, config: config.signs_in(arguments),
    reporter=f"{__name__}.report.ActionsReporter",
    was_on=lambda notes: ASKED_AS_GUEST in notes,
)
