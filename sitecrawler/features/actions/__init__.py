"""Keeps a signed-in crawl's session away from links that may act, such as delete or buy.

The gate knows such links only by their words. This feature knows them by their structure, in any
language: a token, a button, or a label that every item has. `screen.py` judges each page's links. A
suspect link is requested as a guest, and gets the session only if the site shows it to be a page.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(
    plugin=f"{__name__}.plugin.ActionsPlugin",
    is_on=lambda arguments, config: config.signs_in(arguments),
)
