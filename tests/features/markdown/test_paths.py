"""No URL leaves the folder or takes another's file, on any disk."""

import random
import re
import unicodedata
from pathlib import PurePosixPath

import pytest
import yaml

from sitecrawler.features.markdown.folder import Folder
from sitecrawler.features.markdown.front_matter import Head, front_matter
from sitecrawler.features.markdown.paths import paths_for
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import resolve

HOME = "https://site.test/"
PIECES = [
    *(
        "a",
        "A",
        "a.html",
        "a.md",
        "a.MD",
        "index",
        "index.html",
        "",
        "..%2F",
        "%2e%2e%5c",
        "...",
        ".git",
    ),
    *(
        "CON",
        "nul.txt",
        "C:",
        "%00",
        "%0A",
        "%FF",
        "é",
        "e%CC%81",
        "É",
        "ß",
        "SS",
        "ı",
        "a.",
        "a%20",
    ),
    *("*", "-rf", "x" * 300, "語" * 100, "a?b=1", "a@b=1", "a?B=1", "~", "%E2%80%AE"),
]


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://site.test/", "index.md"),
        ("http://www.site.test/docs/", "docs/index.md"),
        ("https://site.test/docs/Intro.html", "docs/Intro.md"),
        ("https://site.test/caf%C3%A9/v1.2", "café/v1.2.md"),
        ("https://site.test/list?utm_source=x&page=2", "list@page=2.md"),
        ("https://site.test/wiki/Help:Links", "wiki/Help%3ALinks.md"),
        ("https://site.test/manual.pdf", "manual.pdf.md"),
        ("https://site.test/#/guide/start", "guide/start.md"),
        ("https://blog.site.test:8443/a", "blog.site.test_8443/a.md"),
    ],
)
def test_a_path_mirrors_its_url(url, path):
    assert next(paths_for(url, HOME)) == path


def test_hostile_urls_each_get_a_file_that_every_disk_can_hold(tmp_path):
    rng, folder = random.Random(0), Folder(root := tmp_path / "deep" / "out", HOME)
    paths = ("/".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3, 40]))) for _ in range(600))
    urls = {url_key(url): url for path in paths if len(url := resolve(HOME, HOME + path)) < 4096}
    folder.open(is_alone=True)
    for url in [*urls.values()] * 2:
        folder.write(url, front_matter(Head(url, "now"), {}))
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == len(urls) > 300
    assert {head.url for _, head in folder.files()} == set(urls.values())
    names = [path.relative_to(root).as_posix() for path in files]
    blind = {unicodedata.normalize("NFD", name).upper() for name in names}
    folders = {str(each) for name in blind for each in PurePosixPath(name).parents}
    assert len(blind) == len(names) and not blind & folders
    for name in names:
        assert name.isprintable() and len(name.encode()) < 700
        for part in name.split("/"):
            assert not re.search(r'[<>:"\\|?*]|^[.-]|[. ]$|^(?i:con|nul)(\.|$)', part), name


def test_front_matter_is_yaml_whatever_the_title():
    rng = random.Random(0)
    for _ in range(200):
        title = "".join(rng.choices("a: \"'\\\n#-{[&*!%\x00\x1b\x85\u2028\ufffe😀", k=8))
        text = front_matter(Head(HOME, "now"), {"title": title})
        assert yaml.safe_load(text.split("\n---\n")[0])["title"] == title
