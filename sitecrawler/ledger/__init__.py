"""The ledger stores a crawl: one record for each URL, with the items, links and HTML it gave.

It is the queue, the set of seen URLs and the dead-letter queue at once, so a crawl can be killed
and resumed at any moment. `records` defines a record, `lifecycle` its states, and `reasons` why a
URL ended as it did. `protocols` says what a store must do, and `stores` opens one of the two:
`sqlite` for one process, or `redis` for many workers. Both keep data as `packing` encodes it.
A crawl that any earlier release stored still opens, through `formats`.
"""
