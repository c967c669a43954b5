"""Signs that what a crawl is getting is not the site."""

import re
from collections import Counter, deque
from collections.abc import Iterable

from sitecrawler.extract.document import Document
from sitecrawler.policy.notices import is_challenge

_SIGN_IN = re.compile(r"log[-_]?[io]n|sign[-_]?in|auth|sso|anmeld|connexion", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(r"type\s*=\s*[\"']?password", re.IGNORECASE)
_SHELL_WORDS = 20
_WINDOW = 100
_MOST_TRACKED = 1000
_WALL = "a bot wall"


def without_wall(warnings: Iterable[str]) -> list[str]:
    return [warning for warning in warnings if _WALL not in warning]


class Symptoms:
    def __init__(self) -> None:
        self._answers = 0
        self._shells = 0
        self._walls = 0
        self._redirects: Counter[str] = Counter()
        self._password_pages: set[str] = set()
        self._recent: deque[tuple[str, str] | None] = deque(maxlen=_WINDOW)
        self._collapsed = False

    def saw_page(self, url: str, page: Document, redirected: bool) -> None:
        self._answers += not redirected
        if is_challenge(page):
            self._walls += 1
        elif page.has_scripts and page.word_count < _SHELL_WORDS and len(page.links) < 3:
            self._shells += 1
        if (
            len(self._password_pages) < 10
            and page.word_count < 300
            and (_PASSWORD_FIELD.search(page.html))
        ):
            self._password_pages.add(url.partition("?")[0])

    def saw_error(self, status: int | None, redirected: bool) -> None:
        self._answers += not redirected
        self._walls += status in (403, 429)

    def saw_redirect(self, target: str, is_first_hop: bool) -> None:
        self._answers += is_first_hop
        address = target.partition("?")[0]
        if address in self._redirects or len(self._redirects) < _MOST_TRACKED:
            self._redirects[address] += 1

    def collapse(self, url: str, kind: str, fruitful: bool) -> str:
        """The kinds of URL at fault, once each time that new content falls under a fifth."""
        self._recent.append(None if fruitful else (kind, url))
        if len(self._recent) < _WINDOW // 2:
            return ""
        share = self._recent.count(None) / len(self._recent)
        was_collapsed = self._collapsed
        self._collapsed = share < (0.5 if was_collapsed else 0.2)
        if was_collapsed or not self._collapsed:
            return ""
        barren = list(filter(None, self._recent))
        examples, kinds = dict(barren), Counter(kind for kind, _ in barren).most_common(3)
        return "; ".join(f"{kind} ({count}, such as {examples[kind]})" for kind, count in kinds)

    def warnings(self) -> list[str]:
        found = []
        of_all = f"of {self._answers:,} URLs"
        if self._is_most(self._shells):
            found.append(
                f"{self._shells:,} {of_all} gave a nearly empty shell for JavaScript, "
                "which this crawler does not run."
            )
        if self._is_most(self._walls):
            found.append(
                f"{self._walls:,} {of_all} were refused or met a challenge: this looks like "
                f"{_WALL}. Ask the site's owner to let the crawler in."
            )
        for target, count in self._redirects.most_common(1):
            is_sign_in = target in self._password_pages or _SIGN_IN.search(target.split("/", 3)[-1])
            if is_sign_in and self._is_most(count):
                found.append(
                    f"{count:,} {of_all} redirected to the sign-in page {target}: "
                    "the site's content needs a login."
                )
        return found

    def _is_most(self, count: int) -> bool:
        return count > 0 and 2 * count >= self._answers
