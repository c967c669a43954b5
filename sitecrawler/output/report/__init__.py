"""The report for a site's owner: one HTML file that needs nothing else.

`survey.py` reads the crawl and fills a `Listing` for each check of output/findings/, and for each
other `Topic`. `render.py` puts them into the Jinja templates in assets/. A list shows its first
rows as HTML and packs the rest as gzipped JSON, which the page's script unpacks on demand.
`workbook.py` writes the same findings for Excel.
"""
