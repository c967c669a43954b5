"""Tells by their structure, in any language, which links and requests may act.

`screen.py` judges a page's links, and `unlabelled.py` an address that comes with no label. The
other files take a link apart for them. `page/actions.py` has the gate's rules, which go by words.

A link with a token is not requested, unless nearly every link has the same one. One with a known
verb, or a class or an icon for signing out, is requested as a guest. So are these, unless the site
shows them to be pages, by a sitemap, a bar of tabs or the address of the page that links to them:

- a word after an item's id or name, or joined to it: `/orders/101/stornieren`, `?id=7&do=sperren`
- a small number for an item, outside that item's folder: "5" for `/ocena/103/5` on `/orders/103`
- a label that is its address in words, or that every item has: "Banna cyd" for `/banna/cyd`
- values for an item's form: `/issues/7/edit?status=closed`
- a further link to an item that the page shows: `/storno.php?nr=101` beside `/orders/101`
- a control's markup: `btn-danger`, `rel="nofollow"`, or an icon with no text

These cannot be told from pages: a lone link with no sign, one that is all that the page shows of
its item and has one unknown word, a number that extends its item's address as a pager's does, an
unknown verb among an item's tabs or where pages are chosen too (`?v=7`), and a label that reads.
"""
