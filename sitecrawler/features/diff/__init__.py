"""Finds what differs between two stored crawls, for the command `diff` and for a refresh.

`layout.py` splits a page into lines, and `places.py` names where two versions differ. `noise.py`
says which places change by themselves, `compare.py` compares the rest, and `columns.py` compares
the rows. None of them uses the content extractor, which may drop a price to be rid of a menu.
`diff.py` runs them over two crawls, and `fates.py` decides what became of a page that is missing.
That is all that a refresh needs. The command adds what search engines see, which `seo/` compares,
and writes `table.py` or `report.py`.

This feature has no plug-in, since it takes no part in a crawl by itself.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(needs=("blocks",))
