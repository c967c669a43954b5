"""Which hosts belong to the site."""

import re


def site_of(url: str) -> tuple[str, str]:
    """The host without www., and the port, which is empty for 80 and 443."""
    authority = url.split("/", 3)[2]
    host, colon, port = authority.rpartition(":")
    if not colon or "]" in port:
        host, port = authority, ""
    return host.removesuffix(".").removeprefix("www."), "" if port in ("80", "443") else port


SECURE_TWIN = "secure twin"  # the note that keeps what was taken in


class Scope:
    def __init__(self, start_url: str, subdomains: bool) -> None:
        self._start_url = start_url
        self._host, self._port = site_of(start_url)
        self._ports = {self._port}
        self._subdomains = subdomains

    def __contains__(self, url: str) -> bool:
        host, port = site_of(url)
        return port in self._ports and (
            host == self._host or (self._subdomains and host.endswith("." + self._host))
        )

    def describe(self) -> str:
        site = f"{self._host}:{self._port}" if self._port else self._host
        if re.fullmatch(r"[\d.]+|\[.*\]", self._host):
            return f"all of {site}"
        return f"all of {site} and {'its subdomains' if self._subdomains else 'www.' + site}"

    def folder(self) -> str:
        """The start URL's, without the last slash."""
        path = "/" + self._start_url.partition("?")[0].split("/", 3)[3]
        folder, _, name = path.rpartition("/")
        return path if not folder and name and "." not in name else folder

    def folder_pattern(self) -> str | None:
        """The `include` that keeps to the start URL's folder, if it has one."""
        escaped = re.escape(self.folder()).replace("\\-", "-").replace("'", ".")
        return f"^https?://[^/]+{escaped}/" if escaped else None

    def is_secure_twin(self, url: str) -> bool:
        """Whether it is https on another port of a host that was given with http."""
        is_upgrade = self._start_url.startswith("http:") and url.startswith("https:")
        return is_upgrade and site_of(url)[0] == self._host and url not in self

    def take_in(self, twin: str) -> None:
        self._ports.add(site_of(twin)[1])
