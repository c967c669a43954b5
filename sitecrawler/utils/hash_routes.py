"""Hash routes, such as #/guide and #!/guide. To a crawl that renders, each is a page.

No other crawl has a "#" in any URL, and no request ever carries one.
"""

import re

_ROUTE = re.compile(r"#[/!](?:(?!:~:)[^#])*")
_HOME = ("#/", "#!", "#!/")


def route_in(url: str) -> str:
    """Without the route's own anchor. Empty for a plain anchor, and for the route to the top."""
    found = _ROUTE.match(url, url.find("#"))
    route = found[0].rstrip("?") if found else ""
    return "" if route in _HOME else route


def without_route(url: str) -> str:
    return url.partition("#")[0]


def as_path(url: str) -> str:
    """/app/#/cart?add=1 as /app/cart?add=1, for rules that go by the words of a URL."""
    address, mark, route = url.partition("#")
    return f"{address.partition('?')[0].rstrip('/')}/{route.lstrip('!/')}" if mark else url
