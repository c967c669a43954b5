"""Reads and checks what the user gives, before anything is fetched or written.

`options.py` says what an option is, and `registry.py` joins the core's options with those that each
`Feature` declares. `arguments.py` reads the spider's arguments by them, `values.py` checks Scrapy's
settings, and `components.py` installs our Scrapy components. `inputs/` reads the user's files.
"""
