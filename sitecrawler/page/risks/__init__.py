"""Tells by their structure, in any language, which links and requests may act.

`screen.py` judges a page's links, and `unlabelled.py` an address that comes with no label. The
other files take a link apart for them. `page/actions.py` has the gate's rules, which go by words.
"""
