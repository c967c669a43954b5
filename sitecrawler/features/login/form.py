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
    may_ask_for_a_code,
    new_text_in,
    reports_an_error,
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
    """A failure to sign in from which the site may yet recover."""

    def __init__(self, message: str, has_posted: bool = False) -> None:
        super().__init__(message)
        self.has_posted = has_posted


class FormSignIn:
    """A sign-in through a form: fetch it, fill it in, post it, and judge the outcome."""

    def __init__(self, login: Login, start_url: str, requests: SessionRequests, jar: Jar) -> None:
        self._login = login
        self._start_url = start_url
        self._requests = requests
        self._jar = jar
        self.has_worked = False

    async def __call__(self) -> SessionResponse:
        """Sign in and return the landing page, or raise `CrawlError`."""
        login, form_response = self._login, await self._follow(self._login.url)
        if form_response.trouble or (self.has_worked and not form_response.access.is_page):
            raise UnavailableError(
                self._failure_message(
                    f"it got {form_response.trouble}"
                    if form_response.trouble
                    else form_response.access.describe()
                )
            )
        form = sign_in_form(form_response.page, form_response.url) if form_response.page else None
        if not form and form_response.access.signs_out:  # already signed in
            return form_response
        if not form or not form_response.page or not form_response.response:
            raise (UnavailableError if self.has_worked else CrawlError)(
                self._no_form_message(form_response)
            )
        if not (action := form.action):
            raise CrawlError(
                self._failure_message(f"only a script can send its form. {_USE_COOKIES}")
            )
        self._check_destination(form_response.url, action)
        content_type = header(form_response.response.headers, "Content-Type")
        codec = decode(form_response.response.body, content_type, form_response.url)[1]
        before = self._jar.cookies
        last = await self._follow(
            action, form_response.url, form.filled(login.user, login.password, codec)
        )
        if last.trouble and last.url == action:
            raise UnavailableError(
                self._failure_message(f"its form got {last.trouble}"), has_posted=True
            )
        if cause := await self._cause_of_failure(
            form_response, last, action, self._jar.cookies != before
        ):
            raise CrawlError(self._failure_message(cause))
        # The form may also be on an ordinary page, such as the home page.
        home = parse_url(form_response.url).origin + "/"
        pages = (self._start_url, home, *[last.url] * (not last.is_posted))
        if place_of(form_response.url) not in map(place_of, pages):
            self._requests.sign_in_places.add(place_of(form_response.url))
        self.has_worked = True
        return last

    async def _follow(self, url: str, form_page: str = "", body: bytes = b"") -> SessionResponse:
        """Request the URL and follow its redirects. A body is posted from `form_page`."""

        async def fetch(at: str) -> tuple[SessionResponse, str]:
            nonlocal body
            headers = {"Referer": form_page} if form_page and _is_same_site(form_page, at) else {}
            if body:
                headers["Origin"] = parse_url(form_page).origin
                headers["Content-Type"] = "application/x-www-form-urlencoded"
            response = await self._requests.send(at, SIGNING_IN, headers, body)
            if not (to := response.access.to) or (form_page and acts(to)):
                return response, ""
            body = body if response.access.status in (307, 308) else b""
            if body:
                self._check_destination(form_page, to)
            return response, to

        return (await follow_redirects(url, fetch, _MOST_REQUESTS))[-1]

    def _check_destination(self, form_page: str, url: str) -> None:
        """Raise `CrawlError` if the password would go to another site, or from https to http."""
        given = (
            self._login.url,
            form_page,
            *[self._start_url] * _is_same_site(self._start_url, url),
        )
        is_downgraded = url.startswith("http:") and any(u.startswith("https:") for u in given)
        if is_downgraded or not _is_same_site(form_page, url):
            where = "over plain http" if is_downgraded else "to another site"
            raise CrawlError(
                self._failure_message(
                    f"its form would send the password {where}, {url.partition('?')[0]}, so it "
                    f"was not sent there. {_USE_COOKIES}"
                )
            )

    async def _cause_of_failure(
        self, form_response: SessionResponse, last: SessionResponse, action: str, has_cookie: bool
    ) -> str:
        """Return why signing in has not worked, or "" if it has."""
        assert form_response.page
        access = last.access
        if not access.has_form and await self._is_second_step(last):
            return f"the site also asks for a one-time code. {_USE_COOKIES}"
        if access.signs_out > form_response.access.signs_out and not access.asks:
            return ""
        message = self._message(form_response, last)
        is_at_the_form = place_of(last.url) in (place_of(action), place_of(form_response.url))
        is_refused = access.asks or (is_at_the_form and (access.status >= 400 or access.has_form))
        if reports_an_error(message):
            is_refused = True
        elif not is_refused:
            is_refused = not await self._shows_success(last, has_cookie)
        elif access.is_page and has_cookie:  # some sites show the form to members too
            is_refused = not await self._is_private(self._start_url)
        if not is_refused:
            return ""
        if message or (
            access.has_form
            and last.page
            and (message := new_text_in(last.page, form_response.page))
        ):
            return f'the site says "{self._redacted(message)}"'
        what = access.describe() if access.status >= 400 or access.asks else "nothing has changed"
        return f"after the form was sent, {what}. Check the user and the password"

    async def _is_second_step(self, last: SessionResponse) -> bool:
        """Return whether the landing page asks for a one-time code."""
        if not last.page or asks_for_a_code(last.page):
            return last.page is not None
        if not may_ask_for_a_code(last.page) or place_of(last.url) == place_of(self._start_url):
            return False
        start = (await self._requests.send(self._start_url, SIGNED_IN)).access
        is_sent_back = (
            place_of(start.to) == place_of(last.url) and len(last.page.links) < _FEW_LINKS
        )
        return is_sent_back or start.asks

    async def _shows_success(self, last: SessionResponse, has_cookie: bool) -> bool:
        if last.access.is_page and await self._is_private(last.url, last):
            return True
        start = await self._requests.send(self._start_url, SIGNED_IN)
        is_guest = start.access.asks and not is_for_signing_in(self._start_url, ())
        return not is_guest and (has_cookie or await self._is_private(self._start_url, start))

    async def _is_private(self, url: str, seen: SessionResponse | None = None) -> bool:
        own = (seen or await self._requests.send(url, SIGNED_IN)).access
        return own.is_page and not own.asks and await self._requests.gives_a_guest_less(url, own)

    def _message(self, form_response: SessionResponse, last: SessionResponse) -> str:
        """Return what the site says in response to the form."""
        assert form_response.page
        if last.page:
            alert, new_text = (
                alert_in(last.page, form_response.page),
                new_text_in(last.page, form_response.page),
            )
            is_notice = last.access.status >= 400 or (
                reports_an_error(new_text) and len(new_text) < 200
            )
            return alert or new_text * (is_notice and last.access.status != 404)
        if last.response and not last.access.to and last.access.status != 404:
            return " ".join(decode(last.response.body[:300], "", last.url)[0].split())
        return ""

    def _no_form_message(self, form_response: SessionResponse) -> str:
        if not form_response.access.is_page:
            return self._failure_message(
                f"{form_response.access.describe()}. Check the URL in a browser"
            )
        return self._failure_message(
            "the page has no form with a password field. If a script makes it, or it asks for "
            f"the user first: {_USE_COOKIES[0].lower()}{_USE_COOKIES[1:]}"
        )

    def _failure_message(self, cause: str) -> str:
        text = f"Signing in as {self._login.user} at {self._login.url} failed: {cause}"
        return text if text.endswith((".", '."', '!"')) else text + "."

    def _redacted(self, text: str) -> str:
        password = self._login.password
        return text.replace(password, "***").replace(quote_plus(password), "***")


def _is_same_site(page: str, url: str) -> bool:
    return url.startswith("http") and site_of(url) == site_of(page)
