"""The ledger stores a crawl: one record for each URL, with the items, links and HTML it gave.

It is the queue, the set of seen URLs and the dead-letter queue at once, so a crawl can be killed
and resumed at any moment. `records` defines a record, `lifecycle` its states, and `reasons` why a
URL ended as it did. `protocols` says what a store must do, and `stores` opens one of the two:
`sqlite` for one process, or `redis` for many workers. Both keep data as `packing` encodes it.
A crawl that any earlier release stored still opens, through `formats`.

Records that may deserve another look belong to a group: a trap's, the dead letters', a reason's or,
in a crawl of several sites, a site's queue. A new reason is a member of `Reason`, with its meaning
and its remedy. `site_note` in `notes` keeps a note apart for each site.

The format version covers records, stored pages and requests, the URL key and the content hash, all
of them JSON, packed integers or zstd. SQLite has it as `PRAGMA user_version`, and migrates in one
transaction at a resume. Redis has it in the field `format` of the common `meta` key, which is
written once no older worker is left. `fixtures/released/` has crawls of each released format.

- A page's items are packed as `[outline, items]`, and held ones as `[null, [], outline, items]`. If
  a user's pipeline changed or dropped any, a fifth element has them as the spider gave them.
- A link is `[id, url, text]`, with `true` as a fourth element if it is a guess.
- A record that a correction has set aside is `skipped`. Its earlier state is in the fact `before`,
  and its content is packed as held items.
- A redirect map's rows are attachments, which unlike notes are read one at a time. They lie in
  SQLite's table `dictionaries`, and in Redis's common `meta` key.

A resume checks the structure of a SQLite ledger that is not too large, and the checksum of every
stored row before it overwrites a feed. Other damage is reported when it is met.
"""
