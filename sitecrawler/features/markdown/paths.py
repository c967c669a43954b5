"""Maps a URL to a path in the folder that is valid on any file system."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from urllib.parse import quote, unquote

from sitecrawler.config.scope import site_of
from sitecrawler.utils.url_keys import digest, url_key
from sitecrawler.utils.urls import parse_url, route_in

SUFFIX = ".md"

_PAGE_SUFFIX = re.compile(r"(?<=.)\.[sx]?html?$", re.IGNORECASE)
# Windows drops a last dot or space, and a first dot or dash hides a file or reads as an option.
_UNSAFE = re.compile(r'[<>:"/\\|?*~]|^[. -]|[. ]$')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]|conin\$|conout\$) *(?:\.|$)", re.I)
_LONGEST_NAME = 120  # in bytes, as is the next
_LONGEST_FOLDER = 400
_DEEPEST = 20


def paths_for(url: str, home: str) -> Iterator[str]:
    """Yield a URL's plain path, then fallbacks in case it is taken. Other sites get a folder."""
    key = parse_url(url_key(url))
    path, query = key.path, key.query
    if route := route_in(key.text):
        inner, _, more = route.lstrip("#!").partition("?")
        path = f"{_PAGE_SUFFIX.sub('', path).rstrip('/')}/{inner.lstrip('/')}"
        query = "&".join(filter(None, (query, more)))
    *folders, name = path.split("/")
    if site_of(url) != site_of(home):
        folders.insert(0, "_".join(filter(None, site_of(url))))
    folder = _folder([_folder_name(each) for each in folders if each])
    stem = _name((_PAGE_SUFFIX.sub("", name) or "index") + f"@{query}" * bool(query))
    yield f"{folder}{stem}{SUFFIX}"
    mark = digest(url_key(url))[:8]
    yield f"{folder}{stem}~{mark}{SUFFIX}"
    for number in count(2):  # at the top, since what is in the way may be one of its folders
        yield f"{stem}~{mark}~{number}{SUFFIX}"


def case_folded(path: str) -> str:
    """Return a key that is equal for two paths that some file system would treat as one."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", path).upper().casefold())


def _folder(names: list[str]) -> str:
    folder = ""
    for name in names[:_DEEPEST]:
        if len(folder.encode()) > _LONGEST_FOLDER:
            break
        folder += name + "/"
    return folder


def _folder_name(segment: str) -> str:
    """Return a folder name that cannot collide with a page's file."""
    name = _name(segment)
    return name + "_" if case_folded(name).endswith(SUFFIX) else name


def _name(segment: str) -> str:
    try:
        text = unicodedata.normalize("NFC", unquote(segment, errors="strict"))
    except UnicodeDecodeError:
        text = segment
    text = "".join(each if each.isprintable() else quote(each) for each in text)
    text = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text)
    if len(raw := text.encode()) > _LONGEST_NAME:
        text = f"{raw[: _LONGEST_NAME - 9].decode(errors='ignore')}_{digest(segment)[:8]}"
    return "_" + text if _DEVICE.match(text) else text
