import random
from urllib.parse import parse_qsl, urlsplit

import pytest

from sitecrawler.config.scope import Scope
from sitecrawler.net.robots_rules import RobotRules
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import parse_url


def test_a_url_is_split_as_it_was_put_together():
    rng = random.Random(1)
    for _ in range(2000):
        scheme = rng.choice(["http", "https", "ftp"])
        host = rng.choice(["site.test", "www.site.test:8443", "[::1]:80"])
        folders = rng.choices(["docs", "v1.2", "a%2Fb", "x;p=1", ""], k=rng.randrange(3))
        extension = rng.choice(["", ".pdf", ".HTML"])
        path = "/".join(["", *folders, rng.choice(["", "a"]) + extension])
        path = rng.choice([path, path, ""])
        query = rng.choice(["", "?", "?a=1&b=&c=x+y", "?next=http://other.test/a.zip?b"])
        route = rng.choice(["", "", "#/cart", "#!/cart/?add=1"])
        url = parse_url(text := f"{scheme}://{host}{path}{query}{route}")

        assert (url.text, url.origin, url.host) == (text, f"{scheme}://{host}", host)
        assert (url.path, url.query) == (path, query[1:]) == urlsplit(text)[2:4]
        assert url.query_pairs == parse_qsl(query[1:])
        assert url.target == (path or "/") + query + route
        assert url.without_scheme == host + path + query + route
        assert url.without_fragment + route == text
        assert "?" not in url.without_query
        assert url.without_query + "?" * ("?" in text) + url.query_with_route == text
        assert f"{scheme}://{url.host_and_path}" == url.without_query
        if path:
            assert "/" + url.after_host == url.target
        if path and not route:
            assert (url.section, url.extension) == ("".join(folders[:1]), extension)
        as_path = f"{url.origin}{path.rstrip('/')}/{route.lstrip('#!/')}" if route else text
        assert url.with_route_as_path.text == as_path


def test_text_with_no_host_is_split_as_the_standard_library_splits_it():
    for text in ("", "mailto:a@site.test?subject=x", "javascript:out()", "about:blank#a?b", "a/b"):
        url = parse_url(text)
        assert (url.host, url.path, url.query) == urlsplit(text)[1:4]


def test_spellings_of_one_url_share_a_key():
    rng = random.Random(1)
    for _ in range(500):
        pairs = [
            f"{name}={rng.choice(['1', 'a+b', '%C3%A9', ''])}" for name in rng.sample("abcdef", 3)
        ]
        key = url_key("http://site.test/~x?" + "&".join(pairs))
        pairs += rng.sample(["utm_source=x", "gclid=1", "", "PHPSESSID=9"], 2)
        rng.shuffle(pairs)
        query = "&".join(pairs).replace("+", "%20").replace("%C3%A9", "%c3%a9")
        assert url_key(f"http://site.test/%7e%78;jsessionid=1?{query}") == key == url_key(key)


def test_what_a_server_may_tell_apart_stays_apart():
    paths = ["a/b", "A/b", "a/b/", "a%2Fb", "a//b", "a/b?x", "a/b?x=", "a/b?sid=1", "a/b?ref=1"]
    paths += ["?a=1&a=2", "?a=2&a=1", "?a=1%26a=2", "?a=%2B", "?a=+"]
    assert len({url_key(f"http://site.test/{path}") for path in paths}) == len(paths)


@pytest.mark.parametrize(
    ("url", "plain", "with_subdomains"),
    [
        ("https://site.test/", True, True),
        ("http://www.site.test:443/", True, True),
        ("http://a.b.site.test/", False, True),
        ("http://site.test:8080/", False, False),
        ("http://evilsite.test/", False, False),
        ("http://site.test.evil.test/", False, False),
        ("http://[::1]/", False, False),
    ],
)
def test_scope(url, plain, with_subdomains):
    assert (url in Scope("http://www.site.test/", False)) is plain
    assert (url in Scope("http://www.site.test/", True)) is with_subdomains


@pytest.mark.parametrize(
    ("start", "landing", "inside", "outside"),
    [
        ("/v1.2/a.html", None, ["/v1.2/b/c", "/v1.2", "/v1.2/?a=/"], ["/v1x2/", "/v1.23/", "/"]),
        ("/a.html", None, ["/", "/any/where"], []),
        ("/docs", None, ["/docs/a"], ["/docs-old/a", "/?to=/docs/"]),
        ("/caf%C3%A9/", None, ["/caf%c3%a9/a"], ["/cafe/"]),
        ("/docs/v2", "/docs/v2/", ["/docs/v2/a"], ["/docs/v1/a"]),
        ("/docs/", "/docs/en/latest/", ["/docs/de/a"], ["/blog/"]),
        ("/old/", "/new/start", ["/new/a", "/old/a"], ["/other/"]),
        ("/docs/", "/", ["/docs/a"], ["/blog/"]),
    ],
)
def test_a_folder(start, landing, inside, outside):
    site = "http://site.test"
    scope = Scope(site + start, False, keeps_to_folders=True)
    if landing:
        scope.landed(site + start, site + landing)
    assert [path for path in inside + outside if scope.is_outside_folders(site + path)] == outside


@pytest.mark.parametrize(
    ("group", "applies"),
    [("sitecrawler", True), ("SiteCrawler", True), ("site", False), ("crawler", False)],
)
def test_a_robots_group_matches_the_whole_name(group, applies):
    rules = RobotRules(f"User-agent: {group}\nDisallow: /", "sitecrawler/1.0 (a crawler)")
    assert rules.allows("http://site.test/") != applies


@pytest.mark.parametrize(
    ("rule", "path", "is_allowed"),
    [
        ("/*?", "/Who%3F", True),
        ("/*%3F", "/a?b", True),
        ("/*&", "/Q%26A", True),
        ("/*=", "/a%3Db", True),
        ("/*%3f", "/Who%3F", False),
        ("/%E4%E0", "/%ED%E5", True),
        ("/%e4%e0", "/%E4%E0", False),
        ("/é", "/%C3%A9", False),
        ("/%7Ea", "/~a", False),
    ],
)
def test_robots_rules_compare_bytes(rule, path, is_allowed):
    rules = RobotRules(f"User-agent: *\nDisallow: {rule}", "sitecrawler")
    assert rules.allows("http://site.test" + path) == is_allowed


@pytest.mark.parametrize("group", ["MyBot", "mybot/1.0", "MyBot/1.0 (+http://a.test)", "MyBot 1.0"])
@pytest.mark.parametrize(
    "agent",
    [
        "MyBot",
        "Mozilla/5.0 (X11) MyBot/1.0",
        "Mozilla/5.0 (X11; MyBot/1.0; +http://a.test)",
        "Mozilla/5.0 (compatible; MSIE 9.0) Ubuntu Chromium/120 MyBot/1.0",
    ],
)
def test_a_robots_group_is_known_in_any_dress(group, agent):
    assert not RobotRules(f"User-agent: {group}\nDisallow: /", agent).allows("http://site.test/")
