"""Finds soft 404s: URLs that do not exist, but answer with a page or a redirect to one.

A page that does not show the name in its URL, or that says "not found", is a suspect, and so is a
redirect. The plug-in then asks for a URL that cannot exist, and compares the two responses by the
rules of `rules.py`. Only that comparison is evidence. A page leaves the feed only if the two
are the same and say that nothing was found, since a paywall too may be given for any URL.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(f"{__name__}.plugin.Soft404Plugin", lambda arguments, config: config.soft_404)
