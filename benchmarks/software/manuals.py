"""Published manuals, unpacked from Debian's packages. Every page that links lead to is real.

The truth is a plain walk of <a>, <area>, <frame>, <iframe> and instant refreshes. Pages with the
same title and text are one page, and any of their URLs will do.
"""

import hashlib
import html
import re
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

_UNSEEN = re.compile(r"<!--.*?-->|<(script|style)\b.*?</\1>", re.S | re.I)
_LINK = re.compile(
    r"<(?:a|area|i?frame)\s(?:[^>]*?\s)?(?:href|src)\s*=\s*"
    r"""(?:"([^"#]*)|'([^'#]*)|([^\s>#]*))""",
    re.I,
)
_REFRESH = re.compile(r"""<meta[^>]*refresh[^>]*content=["']0;\s*url=([^"'#]*)""", re.I)


class Manual(NamedTuple):
    """It has the same parts as the module of a program."""

    PORT: int
    package: str
    folder: str  # It is under usr/share.
    START: str = "/"  # "/" lists the folder if that has no index.html.
    PACKAGES: tuple = ()

    def build(self, app):
        download = f"apt-get download {self.package}"
        app.run("sh", "-c", f"{download} || (apt-get update && {download})")
        [package] = app.home.glob("*.deb")
        app.run("dpkg", "-x", package, "root")
        package.unlink()
        return walk(app.home / "root/usr/share" / self.folder, app.origin, self.START)

    def serve(self, app):
        return f"root {app.home}/root/usr/share/{self.folder}; location = / {{ autoindex on; }}"


MANUALS = {
    "apache": Manual(18251, "apache2-doc", "doc/apache2-doc/manual"),
    "doxygen": Manual(18252, "libeigen3-doc", "doc/libeigen3-dev/html"),
    "gtkdoc": Manual(18253, "libglib2.0-doc", "gtk-doc/html"),
    "handbook": Manual(18254, "debian-handbook", "doc/debian-handbook/html"),
    "jdk": Manual(18255, "openjdk-17-doc", "doc/openjdk-17-jre-headless/api"),
    "latex2html": Manual(18256, "gnuplot-doc", "doc/gnuplot/htmldocs"),
    "rustdoc": Manual(18257, "cargo-doc", "doc/cargo/doc", "/syn/index.html"),
    "sphinx": Manual(18258, "python-django-doc", "doc/python-django-doc/html"),
    # The rest are held out: see sites.py.
    "docbook": Manual(18261, "installation-guide-amd64", "doc/installation-guide-amd64"),
    "texinfo": Manual(18262, "maxima-doc", "doc/maxima-doc/html", "/maxima_toc.html"),
    "haddock": Manual(18263, "libghc-pandoc-doc", "doc/libghc-pandoc-doc/html"),
    "asciidoc": Manual(18264, "git-doc", "doc/git-doc"),
    "ocamldoc": Manual(18265, "libocamlnet-ocaml-doc", "doc/libocamlnet-ocaml/html-main"),
    "erlang": Manual(18266, "erlang-doc", "doc/erlang-doc", "/doc/index.html"),
    "postfix": Manual(18267, "postfix-doc", "doc/postfix/html"),
    "sqlite": Manual(18268, "sqlite3-doc", "doc/sqlite3"),
}
ONLY_WHEN_NAMED = {"jdk"}  # It has about 10,000 pages.


def walk(root, origin, start):
    """The reachable pages, each as a list of the targets that have its text."""
    seen, todo, pages = {start}, [start], defaultdict(list)
    for path in todo:
        place = root / path.lstrip("/")
        file = place / "index.html" if place.is_dir() else place
        if place.is_dir() and not path.endswith("/"):
            links = [path + "/"]
        elif path == "/" and not file.exists():
            links = [each.name + "/" for each in place.iterdir() if each.is_dir()]
        elif file.is_file() and file.suffix in (".html", ".htm"):
            source = _UNSEEN.sub("", file.read_text(errors="surrogateescape"))
            if not (links := _REFRESH.findall(source)):
                links = {"".join(each) for each in _LINK.findall(source)}
                text = "".join(html.unescape(re.sub(r"<[^>]*>", "", source)).split())
                pages[hashlib.sha1(text.encode(errors="replace")).digest()].append(quote(path))
        else:
            continue
        for link in sorted(links):
            url = urljoin(origin + path, html.unescape(link).strip())
            if url.startswith(origin + "/") and (target := unquote(urlsplit(url).path)) not in seen:
                seen.add(target)
                todo.append(target)
    return list(pages.values())
