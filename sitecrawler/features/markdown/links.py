"""Points a file's links at the files of the other pages, so that the folder reads offline."""

import posixpath
import re
from functools import lru_cache
from urllib.parse import quote

from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.markdown.folder import Folder
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.chains import chain_from
from sitecrawler.utils.urls import route_in

# An escaped character or code, which may only look like a link, or else a link's URL.
_TOKEN = re.compile(
    r"\\.|(`++).*?(?<!`)\1(?!`)|\]\((https?://(?:[^\s()]|\([^\s()]*\))+)\)", re.DOTALL
)


class RelativeLinks:
    """Rewrites the links that lead to a row of a crawl which has ended."""

    def __init__(self, crawl: StoredCrawl, folder: Folder) -> None:
        self._crawl, self._folder = crawl, folder
        self._name_for = lru_cache(maxsize=8192)(self._look_up)

    def rewritten(self, markdown: str, url: str) -> str:
        """Return the Markdown of the page at `url`."""
        folder = "/" + posixpath.dirname(self._folder.name_for(url))

        def relative(token: re.Match[str]) -> str:
            address, fragment = token[2], ""
            if address and not route_in(address):  # a hash route is a page of its own
                address, _, fragment = address.partition("#")
            if not (name := address and self._name_for(address.replace("&amp;", "&"))):
                return token[0]
            path = quote(posixpath.relpath("/" + name, folder), safe="/@=,")
            return f"]({path}#{fragment})" if fragment else f"]({path})"

        return _TOKEN.sub(relative, markdown)

    def _look_up(self, url: str) -> str:
        page = self._page_at(self._crawl.find(url))
        return self._folder.name_for(page.url) if page else ""

    def _page_at(self, entry: Entry | None) -> Entry | None:
        """Return the row that a URL is, redirects to, or is a copy of."""
        archive = self._crawl.archive
        entry = entry and chain_from(archive, entry).end
        is_copy = entry and (entry.outcome is Outcome.DUPLICATE or entry.reason is Reason.SAME_PAGE)
        if entry and is_copy and not self._crawl.is_row(entry):
            entry = archive.entry(entry.facts.get("original", ""))
        return entry if self._crawl.is_row(entry) else None
