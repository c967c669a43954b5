"""The credentials that the user gives for a site. No repr here shows a secret."""

import getpass
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sitecrawler.config.inputs.cookies import GivenCookie, read_cookies
from sitecrawler.config.inputs.headers import to_send
from sitecrawler.config.inputs.loopback import url_as_meant
from sitecrawler.config.scope import Scope, Site, site_of
from sitecrawler.config.secrets import Audience, UrlTokens, is_secret_header
from sitecrawler.net.cookie_rules import SetCookie
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import credentials_in, has_scheme, parse_url, resolve

PASSWORD = "SITECRAWLER_LOGIN_PASSWORD"
_SIGNS_IN = re.compile(r"auth|token|key|session|secret", re.IGNORECASE)


@dataclass(frozen=True)
class Login:
    """A sign-in form's URL, with the user name and the password to submit."""

    url: str
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class Credentials:
    """All of a crawl's credentials, and the sites to which they may be sent."""

    basic: Mapping[Site, tuple[str, str]]  # from user:password@ in a start URL
    headers: Mapping[str, str]
    cookies: Sequence[GivenCookie]
    login: Login | None
    tokens: UrlTokens
    audience: Audience

    @classmethod
    def of(
        cls,
        values: Mapping[str, Any],
        typed: Mapping[str, str],
        home: str,
        scope: Scope,
        tokens: UrlTokens,
        listed_origins: Iterable[str],
    ) -> Self:
        """Read the credentials from the spider's arguments.

        `typed` maps each start URL to its typed text.
        """
        basic = {site_of(url): found for url in typed if (found := credentials_in(typed[url]))}
        given = [header for each in values.get("header", ()) for header in each]
        headers, ignored = to_send(given, parse_url(home).host)
        if ignored:
            names = ", ".join(ignored)
            logger.warning("Not sending the headers that describe only one request: %s", names)
        cookies = read_cookies(values["cookies"], scope) if "cookies" in values else []
        audience = Audience(scope, typed, [origin + "/" for origin in listed_origins])
        return cls(basic, headers, cookies, _login(values, home), tokens, audience)

    @property
    def cookie_names(self) -> set[str]:
        pairs = filter(None, self.headers.get("Cookie", "").split(";"))
        return {each.name for each in self.cookies} | {SetCookie.read(pair).name for pair in pairs}

    @property
    def secret_headers(self) -> list[str]:
        return [name for name in self.headers if name == "Cookie" or _SIGNS_IN.search(name)]

    @property
    def claim_a_session(self) -> bool:
        """Whether there is a login, a token header or a cookie that may sign the crawl in."""
        has_token = bool(set(self.secret_headers) - {"Cookie"})
        has_cookie = any(SetCookie(name, "", False).may_sign_in for name in self.cookie_names)
        return bool(self.login) or has_token or has_cookie

    @property
    def mark(self) -> str:
        """A short digest that changes when the credentials do. It leaves out the password."""
        cookies = sorted((each.host, each.name, each.value) for each in self.cookies)
        headers = [self.headers[name] for name in sorted(self.secret_headers)]
        return digest(repr((cookies, headers, self.login)))[:6]

    @property
    def are_given(self) -> bool:
        return bool(self.cookies) or self.claim_a_session

    @property
    def name_a_user(self) -> bool:
        """Whether requests may act for someone, even if the site keeps no session."""
        has_secret = any(is_secret_header(*each) for each in self.headers.items())
        return self.are_given or bool(self.basic or self.tokens) or has_secret

    def are_new(self, notes: Mapping[str, Any]) -> bool:
        """Return whether credentials are given, and differ from those of the crawl's last run."""
        return self.are_given and notes.get("credentials") != self.mark


def refuse_a_shared_secret(audience: Audience, headers: Mapping[str, object]) -> None:
    """Refuse a secret header that would go to each of several sites in a URL list."""
    secret = [name for name, value in headers.items() if is_secret_header(name, str(value))]
    if secret and len(audience.sites) > 1:
        raise RefusedError(
            f"The list names {len(audience.sites):,} sites, and each would get your {secret[0]}. "
            "Give the site that it is for as a start URL, and it goes only there."
        )


def password_for(user: object) -> str:
    """Return the sign-in password from the environment, or else ask for it on the terminal."""
    if password := os.environ.get(PASSWORD, "").rstrip("\r\n"):
        return password
    # Standard input may be taken by a list of URLs.
    if any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        try:
            if password := getpass.getpass(f"Password for {user}: "):
                return password
        except EOFError:
            pass
    raise RefusedError(
        f"Signing in needs a password. Set the environment variable {PASSWORD}, or type it when "
        "a terminal asks."
    )


def _login(values: Mapping[str, Any], home: str) -> Login | None:
    typed, user = values.get("login_url"), values.get("login_user")
    if not typed and not user:
        return None
    if not (typed and user):
        raise RefusedError(
            "Signing in needs both --login-url, the page with the form, and --login-user."
        )
    is_path = not has_scheme(typed) and not re.match(r"//|[^/]*[.:]\w+/|localhost", typed)
    url = resolve(home, typed) if is_path else url_as_meant(typed, has_proxy="proxy" in values)
    assert url
    return Login(url, user, password_for(user))
