"""The links that most of a session's pages have. The logout link is usually among them."""

from collections import Counter, deque
from collections.abc import Collection

from sitecrawler.page.risks.link_address import address_of
from sitecrawler.page.risks.link_words import names_a_view
from sitecrawler.utils.urls import parse_url

_PAGES_READ = 100
_MOST_LINKS = 1000  # of one page
_LATEST_PAGES = 16


class Menu:
    """The site's menu, taken to be the links that at least half of the first pages have."""

    def __init__(self) -> None:
        self._pages = self._top_pages = 0
        self._uses: Counter[str] = Counter()
        self._without_own_link: deque[str] = deque(maxlen=_LATEST_PAGES)

    def saw(self, url: str, links: Collection[str], is_start: bool) -> None:
        self._without_own_link.append("" if is_start or url in links else url)
        if self._pages < _PAGES_READ and len(links) <= _MOST_LINKS:
            self._pages += 1
            self._top_pages += not parse_url(url).section
            self._uses.update(iter(links))

    def __contains__(self, url: str) -> bool:
        return 2 * self._uses[url] >= max(self._pages, 1)

    def is_proven_to_have(self, url: str) -> bool:
        """Return whether the link is in the menu, and more than one page has it."""
        return url in self and self._uses[url] > 1

    def stands_out(self, url: str) -> bool:
        """Return whether the URL is in the menu, or at the top of a site of mostly folders."""
        return url in self or (not parse_url(url).section and 2 * self._top_pages < self._pages)

    @property
    def possible_logout_pages(self) -> list[str]:
        """The pages in the menu that lack a link to themselves, the latest first."""
        return [url for url in reversed(self._without_own_link) if url and url in self]


def may_be_a_logout_link(url: str) -> bool:
    """Return False for the home page, a list or an item's page."""
    address = address_of(url)
    # A script such as index.php may do whatever a word in its query says.
    has_a_command = any(value.isalpha() and not names_a_view(value) for _, value in address.choices)
    is_a_view = address.is_a_view() and not has_a_command
    is_a_page = is_a_view or any(map(address.ids.__contains__, address.segments))
    return bool(address.segments or address.choices) and not is_a_page
