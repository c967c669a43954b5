"""What is wrong with a site. The table `findings`, the HTML report and the workbook all show this.

A check is one function with its kind, meaning and remedy above it, in `broken.py`, `indexing.py`
or `on_page.py`. It reads a `Site`, which goes through the crawl once and keeps what the checks need
in temporary files. `checks.py` has the list of them all.
"""
