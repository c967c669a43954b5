"""Requests on the wire: the download handler, pacing, robots.txt, cookies and redirects.

`requests` builds a Scrapy request from a ledger entry, and `probes` builds those that the crawler
sends for itself. The downloader middlewares then apply `robots` and `cookies`. Last, each request
waits in `pacing` until its host's throttle and circuit breaker let it go, and `handler` sends it
with aiohttp, through any proxy that `proxies` has chosen. On the way back, `failures` classifies an
error, `bodies` detects a truncated body and `hops` finds a redirect. `meta` lists the keys and
flags by which these parts communicate.
"""
