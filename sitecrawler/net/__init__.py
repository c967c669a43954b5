"""Requests on the wire: the download handler, pacing, robots.txt, cookies and redirects.

`requests` builds a Scrapy request from a ledger entry, and `probes` builds those that the crawler
sends for itself. The downloader middlewares then apply `robots` and `cookies`. Last, each request
waits in `pacing` until its host's throttle and circuit breaker let it go, and `handler` sends it
with aiohttp, through any proxy that `proxies` has chosen. On the way back, `failures` classifies an
error, `bodies` detects a truncated body and `hops` finds a redirect. `meta` lists the keys and
flags by which these parts communicate.

Private parts of libraries, and what each is for:

- `cookie_store.py`: the cookie middleware's `jars`, to keep cookies, and its `_split_domain`, which
  is replaced to use the bundled public suffix list.
- `wire.py`: aiohttp's `ResponseHandler` and its connector's `_factory`, to tidy sloppy headers
  before they are parsed, and to give a WARC the bytes as they came.
- `connections.py`: aiohttp's `_retry_connection`, so that no repeat is uncounted and unpaced. Its
  connector's `_release` and `_conns`, a connection's transport, and a stream's `_buffer` and
  `_buffer_offset`, for a bound on idle connections, bytes that came with an error, and cookies that
  are not UTF-8.
- `tunnels.py`: the connector's `_create_connection`, `_create_direct_connection`,
  `_wrap_existing_connection`, `_get_ssl_context` and `_local_addr_infos`, a request's
  `update_proxy` and `connection_key`, and how python-socks encodes a password and words its errors.
  They put SOCKS on our own connector, tell a proxy's failure from a site's, and keep the client
  certificate from a proxy.
"""
