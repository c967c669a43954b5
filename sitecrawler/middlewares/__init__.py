"""Downloader middlewares that take the place of Scrapy's own.

They cover robots.txt, credentials, retries, redirects, cookies and compression. Most are thin
adapters to `net`, and find the crawl's state with `crawl_of`. `config.components` installs them and
sets their order. `RedirectMiddleware` is public, and also works in any Scrapy project.

Private parts of libraries, and what each is for:

- `digest.py`, with `net/handler.py`: `DigestAuthMiddleware`'s `_authenticate` and `_encode`, for
  answers that are paced and recorded apart, and a challenge that is not a response's first.
"""
