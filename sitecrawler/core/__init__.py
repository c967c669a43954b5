"""The core of the crawler, which knows no feature.

It admits URLs to the ledger, leases them as the downloader has room, and takes each response to
its commit. `visit.py` shows that way in one function, `plugin.py` names the hooks at which the
features take part, and `crawl.py` builds the components and joins them to Scrapy's engine.

`gate.py` decides whether a URL may be fetched. The queue's order is `Entry.rank`, lowest first:
`admission.py` sets it, sitemaps and traps adjust it, and `queue.py` leases. `retries.py` and
`net/retry.py` decide when a request is repeated. To hold a row back until more is known, add a
`Hold` to the visit (`holds.py`). `crawl.prober` fetches and parses a page that is no part of the
crawl.

Private parts of libraries, and what each is for:

- `scrapy_internals.py`: the engine's `_slot`, to wake it when leases arrive and to see that it is
  closing. Its `_start` and `_start_request_processing_awaitable`, to see that a spider's own
  `start()` has ended or died. The scraper's `_scrape`, which is replaced for leased requests, to
  know when a response is done with, and its `slot` and `_check_if_closing`, to close only after
  held rows. `crawler.signals`, which is replaced, and its undocumented `dont_log`, to outlive a
  panic in a signal handler. PyDispatcher's `connections`, to skip a signal that has no handler.
- `callbacks.py` and `emitter.py`: the scraper's undocumented `spidermw`, `handle_spider_error` and
  `start_itemproc_async`, to run spider middlewares and pipelines as Scrapy does.
- `downloader.py`: the undocumented `Downloader.fetch` and `slots`, and its handlers'
  `download_request_async`, which is wrapped, for requests that a middleware returns and for pacing.
"""
