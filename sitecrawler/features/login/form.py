"""Signs in through the site's own form, as a browser without scripts would."""

from urllib.parse import quote_plus

from sitecrawler.config.credentials import Login
from sitecrawler.config.scope import site_of
from sitecrawler.features.login.requests import SessionRequests, SessionResponse
from sitecrawler.net.cookies import Jar
from sitecrawler.net.meta import SIGNED_IN, SIGNING_IN
from sitecrawler.net.probes import follow_redirects
from sitecrawler.page.access import is_for_signing_in, place_of
from sitecrawler.page.actions import acts
from sitecrawler.page.forms import (
    alert_in,
    asks_for_a_code,
    complains,
    may_ask_for_a_code,
    news_in,
    sign_in_form,
)
from sitecrawler.page.media import decode
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.headers import header
from sitecrawler.utils.urls import parse_url

_MOST_REQUESTS = 10  # in a redirect chain
_FEW_LINKS = 8
_USE_COOKIES = "Sign in with a browser, and give its cookies with --cookies."


class UnavailableError(CrawlError):
    """The site may yet recover."""

    def __init__(self, message: str, has_posted: bool = False) -> None:
        super().__init__(message)
        self.has_posted = has_posted


class FormSignIn:
    def __init__(self, login: Login, start_url: str, visits: SessionRequests, jar: Jar) -> None:
        self._login = login
        self._start_url = start_url
        self._visits = visits
        self._jar = jar
        self.has_worked = False

    async def __call__(self) -> SessionResponse:
        """Returns the page that it ends on."""
        login, front = self._login, await self._follow(self._login.url)
        if front.trouble or (self.has_worked and not front.access.is_page):
            raise UnavailableError(
                self._failed(
                    f"it got {front.trouble}" if front.trouble else front.access.describe()
                )
            )
        form = sign_in_form(front.page, front.url) if front.page else None
        if not form and front.access.signs_out:  # by the cookies that were given too
            return front
        if not form or not front.page or not front.response:
            raise (UnavailableError if self.has_worked else CrawlError)(self._no_form(front))
        if not (action := form.action):
            raise CrawlError(self._failed(f"only a script can send its form. {_USE_COOKIES}"))
        self._check_destination(front.url, action)
        content_type = header(front.response.headers, "Content-Type")
        codec = decode(front.response.body, content_type, front.url)[1]
        before = self._jar.cookies
        end = await self._follow(action, front.url, form.filled(login.user, login.password, codec))
        if end.trouble and end.url == action:
            raise UnavailableError(self._failed(f"its form got {end.trouble}"), has_posted=True)
        if cause := await self._fault(front, end, action, self._jar.cookies != before):
            raise CrawlError(self._failed(cause))
        # The form may also stand on a page that is more than that, as the front page is.
        home = parse_url(front.url).origin + "/"
        pages = (self._start_url, home, *[end.url] * (not end.is_posted))
        if place_of(front.url) not in map(place_of, pages):
            self._visits.sign_in_places.add(place_of(front.url))
        self.has_worked = True
        return end

    async def _follow(self, url: str, form_page: str = "", body: bytes = b"") -> SessionResponse:
        async def fetch(at: str) -> tuple[SessionResponse, str]:
            nonlocal body
            headers = {"Referer": form_page} if form_page and _is_kin(form_page, at) else {}
            if body:
                headers["Origin"] = parse_url(form_page).origin
                headers["Content-Type"] = "application/x-www-form-urlencoded"
            visit = await self._visits.make(at, SIGNING_IN, headers, body)
            if not (to := visit.access.to) or (form_page and acts(to)):
                return visit, ""
            body = body if visit.access.status in (307, 308) else b""
            if body:
                self._check_destination(form_page, to)
            return visit, to

        return (await follow_redirects(url, fetch, _MOST_REQUESTS))[-1]

    def _check_destination(self, form_page: str, url: str) -> None:
        given = (self._login.url, form_page, *[self._start_url] * _is_kin(self._start_url, url))
        is_downgraded = url.startswith("http:") and any(u.startswith("https:") for u in given)
        if is_downgraded or not _is_kin(form_page, url):
            where = "over plain http" if is_downgraded else "to another site"
            raise CrawlError(
                self._failed(
                    f"its form would send the password {where}, {url.partition('?')[0]}, so it "
                    f"was not sent there. {_USE_COOKIES}"
                )
            )

    async def _fault(
        self, front: SessionResponse, end: SessionResponse, action: str, has_cookie: bool
    ) -> str:
        """Why it has not worked, or nothing if it has."""
        assert front.page
        access = end.access
        if not access.has_form and await self._is_second_step(end):
            return f"the site also asks for a one-time code. {_USE_COOKIES}"
        if access.signs_out > front.access.signs_out and not access.asks:
            return ""
        says = self._message(front, end)
        is_answer = place_of(end.url) in (place_of(action), place_of(front.url))
        is_refused = access.asks or (is_answer and (access.status >= 400 or access.has_form))
        if complains(says):
            is_refused = True
        elif not is_refused:
            is_refused = not await self._shows_success(end, has_cookie)
        elif access.is_page and has_cookie:  # some sites show the form to members too
            is_refused = not await self._is_private(self._start_url)
        if not is_refused:
            return ""
        if says or (access.has_form and end.page and (says := news_in(end.page, front.page))):
            return f'the site says "{self._scrubbed(says)}"'
        what = access.describe() if access.status >= 400 or access.asks else "nothing has changed"
        return f"after the form was sent, {what}. Check the user and the password"

    async def _is_second_step(self, end: SessionResponse) -> bool:
        if not end.page or asks_for_a_code(end.page):
            return end.page is not None
        if not may_ask_for_a_code(end.page) or place_of(end.url) == place_of(self._start_url):
            return False
        start = (await self._visits.make(self._start_url, SIGNED_IN)).access
        is_sent_back = place_of(start.to) == place_of(end.url) and len(end.page.links) < _FEW_LINKS
        return is_sent_back or start.asks

    async def _shows_success(self, end: SessionResponse, has_cookie: bool) -> bool:
        if end.access.is_page and await self._is_private(end.url, end):
            return True
        start = await self._visits.make(self._start_url, SIGNED_IN)
        is_guest = start.access.asks and not is_for_signing_in(self._start_url, ())
        return not is_guest and (has_cookie or await self._is_private(self._start_url, start))

    async def _is_private(self, url: str, seen: SessionResponse | None = None) -> bool:
        own = (seen or await self._visits.make(url, SIGNED_IN)).access
        return own.is_page and not own.asks and await self._visits.gives_a_guest_less(url, own)

    def _message(self, front: SessionResponse, end: SessionResponse) -> str:
        assert front.page
        if end.page:
            alert, news = alert_in(end.page, front.page), news_in(end.page, front.page)
            is_notice = end.access.status >= 400 or (complains(news) and len(news) < 200)
            return alert or news * (is_notice and end.access.status != 404)
        if end.response and not end.access.to and end.access.status != 404:
            return " ".join(decode(end.response.body[:300], "", end.url)[0].split())
        return ""

    def _no_form(self, front: SessionResponse) -> str:
        if not front.access.is_page:
            return self._failed(f"{front.access.describe()}. Check the URL in a browser")
        return self._failed(
            "the page has no form with a password field. If a script makes it, or it asks for "
            f"the user first: {_USE_COOKIES[0].lower()}{_USE_COOKIES[1:]}"
        )

    def _failed(self, cause: str) -> str:
        text = f"Signing in as {self._login.user} at {self._login.url} failed: {cause}"
        return text if text.endswith((".", '."', '!"')) else text + "."

    def _scrubbed(self, text: str) -> str:
        password = self._login.password
        return text.replace(password, "***").replace(quote_plus(password), "***")


def _is_kin(page: str, url: str) -> bool:
    return url.startswith("http") and site_of(url) == site_of(page)
