"""Reads and checks what the user gives, before anything is fetched or written.

`options.py` says what an option is, and `registry.py` joins the core's options with those that each
`Feature` declares. `arguments.py` reads the spider's arguments by them, `values.py` checks Scrapy's
settings, and `components.py` installs our Scrapy components. `inputs/` reads the user's files.

A new flag is an `Option` in its feature or in `options.py`, and a new setting has its default in
`sitecrawler/settings.py`. `replaced.py` and `attributes.py` name what a project asks of Scrapy in
vain. `secrets.py` keeps a secret to its own site, and `Scope.site_of` tells the sites apart.

Private parts of libraries, and what each is for:

- `feeds.py`: the undocumented `apply_uri_params` and `feed_complete_default_values_from_settings`,
  to refuse a feed before the crawl.
- `referrers.py`, with `middlewares/redirects.py`: `RefererMiddleware.default_policy`, `policies`
  and `get_processed_request`, for REFERRER_POLICY.
"""
