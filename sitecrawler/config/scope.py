"""Which hosts belong to the crawl, and which of their folders."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import is_http, parse_url

if TYPE_CHECKING:
    from sitecrawler.ledger.records import Entry

Site = tuple[str, str]

# The prefixes of the ledger's notes that record changes to the scope.
SECURE_TWIN = "secure twin"
LANDING = "landing "
_MOST_NAMED = 3


def site_of(url: str) -> Site:
    """Return the host without www., and the port, which is empty for 80 and 443."""
    return _site_at(parse_url(url).host)


def name_of(site: Site) -> str:
    """Return the name that users see, such as example.com or localhost:8000."""
    return f"{site[0]}:{site[1]}" if site[1] else site[0]


@lru_cache(maxsize=2048)
def _site_at(authority: str) -> Site:
    host, colon, port = authority.rpartition(":")
    if not colon or "]" in port:
        host, port = authority, ""
    return host.removesuffix(".").removeprefix("www."), "" if port in ("80", "443") else port


def folder_of(url: str) -> str:
    """Return the path of the URL's folder, without the last slash."""
    path = _path_of(url)
    folder, _, name = path.rpartition("/")
    return path if not folder and name and "." not in name else folder


class Scope:
    """The sites that a crawl covers and, with --folder, the folders on them.

    Each start URL adds its site and its folder. Its redirects may add an https port of the same
    host, or move the folder. The ledger's notes record both, and `restore` replays them.
    """

    def __init__(self, start_url: str, subdomains: bool, keeps_to_folders: bool = False) -> None:
        self._subdomains = subdomains
        self.keeps_to_folders = keeps_to_folders
        self._sites: dict[Site, Site] = {}  # each site -> the given site that it stands for
        self._plain: dict[str, Site] = {}  # the sites that were given with http, by host
        self._folders: Counter[tuple[Site, str]] = Counter()
        self._names: dict[str, str] = {}  # of the given sites, by the origins met so far
        self._given = 0
        self._landed: set[str] = set()
        self.first_site = name_of(site_of(start_url))
        self.add(start_url)

    def __contains__(self, url: str) -> bool:
        return self.root_of(url) is not None

    @property
    def has_several_sites(self) -> bool:
        return self._given > 1

    @property
    def site_names(self) -> list[str]:
        """The names of the given sites, in the order in which they were given."""
        return [name_of(site) for site, given in self._sites.items() if site == given]

    def site_at(self, *urls: str) -> str:
        """Return the name of the given site of the first URL that has one, or the first site's."""
        for url in urls if self._given > 1 else ():
            if name := self._name_at(url):
                return name
        return self.first_site

    def site_of(self, entry: "Entry") -> str:
        """Return the name of a record's site. A URL elsewhere belongs to the one that led to it."""
        if self._given == 1:
            return self.first_site
        name = entry.facts.get("site") or self._name_at(entry.url)
        return name or self.site_at(entry.first_url, entry.referrer)

    def pass_site_on(self, source: "Entry", found: "Entry") -> None:
        """Note the site of a record that is on none of the sites, as a request to an API may be."""
        if self._given > 1 and not self._name_at(found.url):
            found.facts["site"] = self.site_of(source)

    def is_elsewhere(self, url: str, site: str) -> bool:
        """Return whether the crawl has several sites, and the URL is not on this one."""
        return self._given > 1 and self._name_at(url) != site

    def key_of(self, site: str) -> str:
        """Return what sets a site's stored state apart from that of the others.

        It is empty for the first site, whose state so stays valid when a resume adds a site.
        """
        return "" if site == self.first_site else site

    def within_site(self, content_hash: str, entry: "Entry") -> str:
        """Return the hash by which a record claims content, and which no other site's page has."""
        key = self.key_of(self.site_of(entry))
        return digest(f"{key} {content_hash}") if key else content_hash

    def add(self, url: str) -> None:
        site = site_of(url)
        self._given += site not in self._sites
        self._sites[site] = site
        self._names.clear()
        if url.startswith("http:"):
            self._plain.setdefault(site[0], site)
        if self.keeps_to_folders:
            self._folders[site, unquote(folder_of(url))] += 1

    def is_outside_folders(self, url: str) -> bool:
        if not self.keeps_to_folders:
            return False
        site = self.root_of(url)
        return not any((site, folder) in self._folders for folder in _folders_around(url))

    def has_host(self, host: str, with_subdomains: bool) -> bool:
        """Return whether a cookie for the host could be sent to any site in the scope."""
        name = host.removeprefix("www.")
        return any(
            name == own
            or (with_subdomains and own.endswith("." + name))
            or (self._subdomains and name.endswith("." + own))
            for own, _ in self._sites
        )

    def describe(self) -> str:
        places = [*self._folders] or [(site, "") for site in self._sites]
        if len(places) > _MOST_NAMED:
            return f"{len(places):,} {'folders' if self._folders else 'sites'}"
        return "; ".join(self._described(*place) for place in places)

    def is_secure_twin(self, url: str) -> bool:
        """Return whether the URL is https on another port of a host that was given with http."""
        return url.startswith("https:") and site_of(url)[0] in self._plain and url not in self

    def take_in(self, twin: str) -> None:
        """Add the https site of a host that was given with http, as an alias of that site."""
        site = site_of(twin)
        self._sites.setdefault(site, self._plain.get(site[0], site))

    def landed(self, start_url: str, page: str) -> None:
        """Adjust the folders to the page at which a start URL's redirects ended.

        The redirects may show that the start URL was itself a folder, or that its folder has moved.
        """
        site = self.root_of(page)
        if start_url in self._landed or site is None:
            return
        self._landed.add(start_url)
        given, path = unquote(folder_of(start_url)), unquote(_path_of(start_url))
        if not path.endswith("/") and unquote(_path_of(page)).startswith(path + "/"):
            self._folders += Counter([(site, path)])
            self._folders -= Counter([(site, given)])
        elif self.is_outside_folders(page):
            moved = unquote(folder_of(page))
            if not given.startswith(moved + "/"):  # a parent folder would widen the scope
                self._folders[site, moved] += 1

    def restore(self, notes: Mapping[str, Any]) -> None:
        """Replay the changes to the scope that the ledger's notes record."""
        for name, value in notes.items():
            if name.startswith(SECURE_TWIN):
                self.take_in(value)
        for name, value in notes.items():
            if name.startswith(LANDING):
                self.landed(name.removeprefix(LANDING), value)

    def root_of(self, url: str) -> Site | None:
        """Return the given site that puts the URL in the scope, or None if it is outside."""
        host, port = site_of(url)
        while (host, port) not in self._sites:
            if not self._subdomains or "." not in host:
                return None
            host = host.partition(".")[2]
        return self._sites[host, port]

    def _name_at(self, url: str) -> str:
        origin = parse_url(url).origin
        if (
            not (name := self._names.get(origin, ""))
            and is_http(url)
            and (site := self.root_of(url))
        ):
            name = self._names[origin] = name_of(site)
        return name

    def _described(self, site: Site, folder: str) -> str:
        name = name_of(site)
        what = f"the folder {folder}/ of {name}" if folder else f"all of {name}"
        if re.fullmatch(r"[\d.]+|\[.*\]|localhost", site[0]):
            return what
        return f"{what} and {'its subdomains' if self._subdomains else 'www.' + name}"


def scope_in(notes: Mapping[str, Any], url: str) -> Scope:
    """Rebuild a stored crawl's scope from its notes.

    The notes lack a URL list's folders and, if it has many, its sites. In that case the site of
    `url` is taken to be in the scope.
    """
    identity = notes["identity"]
    has_list = "url_list" in identity
    scope = Scope(
        identity["start_url"], identity["subdomains"], "folder" in identity and not has_list
    )
    origins = notes.get("url list", {}).get("origins") if has_list else []
    if origins is None:
        origins = [parse_url(url).origin] if is_http(url) else []
    for other in (*identity.get("further start_url", ()), *(each + "/" for each in origins)):
        scope.add(other)
    scope.restore(notes)
    return scope


def _path_of(url: str) -> str:
    return parse_url(url).path or "/"


def _folders_around(url: str) -> Iterator[str]:
    """Yield the URL's path and each folder above it. The path /docs counts as in /docs/."""
    path = unquote(_path_of(url))
    yield path
    while path:
        path = path.rpartition("/")[0]
        yield path
