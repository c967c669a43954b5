"""Turns a page's bytes into links, metadata and content, with no Scrapy and no I/O.

A `Job` holds all the work on one page. It decodes the body (`media`), refuses markup that would
cost too much (`nesting`), and parses it once into a `PageTree`. One `Scan` of that tree gives the
`Document`, and the plug-ins' page tasks and the user's `fields` then read the same tree. Jobs and
their results can be pickled, so that `pool` can run them in other processes.

`scan.py` extracts the links, `file_types.py` says which files are documents, and `notices.py` and
`interstitials.py` recognize a challenge, a notice or a consent page. A column for `fields` is a
line in `metadata.py`, and one for every feed a line in `sitecrawler/items.py`.

Private parts of libraries, and what each is for:

- `tree.py`: the Cython variants of selectolax's `insert_before` and `insert_child`, which undo a
  tree's edits several times as quickly.
"""
