"""The rules of rendering, with no browser and no network."""

import random
import socket
from collections import Counter
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.scope import Scope
from sitecrawler.core.gate import Gate
from sitecrawler.features.render.markup import markup_of, new_runs
from sitecrawler.features.render.resources import Resource
from sitecrawler.features.render.templates import Sample, Sampler, Template
from sitecrawler.features.traps.shapes import shape_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.addresses import Realm, limit_for, realm_of_address, realm_of_url
from sitecrawler.net.connections import socket_within
from sitecrawler.net.failures import TOO_PRIVATE, TooPrivateError, classify
from sitecrawler.net.robots_rules import RobotRules
from sitecrawler.page.document import parse_document
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import resolve

SITE = "https://site.test"


def parse(html, path="/", keeps_routes=True):
    return parse_document(html.encode(), SITE + path, "text/html", 1000, None, keeps_routes)


def markup_in(document):
    return markup_of(document, PageTree(document.html))


@pytest.mark.parametrize(
    ("href", "page"),
    [
        ("#/guide", "/app/#/guide"),
        ("#!/guide#part", "/app/#!/guide"),
        ("/other#!x?a=1", "/other#!x?a=1"),
        ("#/café menu", "/app/#/caf%C3%A9%20menu"),
        ("#/guide:~:text=a", "/app/#/guide"),
        ("#/", "/app/"),
        ("/other#part", "/other"),
        ("/other#a#/b", "/other"),
        ("#part", None),
        ("#!", None),
    ],
)
def test_routes_are_links_and_anchors_are_not(href, page):
    html = f"<a href='{href}'>go</a>"
    assert list(parse(html, "/app/#/here").links) == ([SITE + page] if page else [])
    assert not any("#" in link for link in parse(html, "/app/", keeps_routes=False).links)


@pytest.mark.parametrize("seed", range(20))
def test_any_route_has_one_key_and_a_shape(seed):
    rng = random.Random(seed)
    pieces = [*"/?#!&=;%. 1aé", "#/", "#!/", "%2F", "utm_a=1", ":~:", "2026-01-02"]
    for _ in range(300):
        url = resolve(
            SITE, "/p" + "".join(rng.choices(pieces, k=rng.randint(1, 9))), keeps_route=True
        )
        assert url.count("#") <= 1 and resolve(SITE, url, keeps_route=True) == url
        assert url_key(url).partition("#")[0] == url_key(url.partition("#")[0])
        assert shape_of(url).key == url_key(url)


def test_routes_go_by_the_rules_for_paths():
    assert url_key(SITE + "/?b=1&a=2#/x?utm_source=m&d=1&c=2") == SITE + "/?a=2&b=1#/x?c=2&d=1"
    assert shape_of(SITE + "/app/#/items/7?sort=up").family == "/{name}/#/items/{n}?sort"
    rules = {SITE: RobotRules("User-agent: *\nDisallow: /shut$", "bot")}
    gate = Gate(Scope(SITE + "/#/a/b", False, keeps_to_folders=True), robots=rules)
    paths = ("/#/shut", "/shut#/a", "/#/logout", "/#!/cart/add?id=3")
    refusals = [Reason.NONE, Reason.ROBOTS, Reason.ACTION, Reason.ACTION]
    assert [gate.refusal(SITE + path) for path in paths] == refusals


def test_given_routes_are_kept_only_by_a_crawl_that_renders(tmp_path):
    (tmp_path / "urls").write_text(f"{SITE}/#/a\n/#/b\nsite.test/#/c\n")
    given = {"start_url": SITE + "/#/start", "url_list": tmp_path / "urls"}
    for render, routes in (("true", ["#/start", "#/a", "#/b", "#/c"]), ("no", [""] * 4)):
        arguments = Arguments.parse({**given, "render": render})
        urls = [arguments.start_url, *(line.text for line in arguments.url_list)]
        assert urls == [f"{SITE}/{route}" for route in routes]


@pytest.mark.parametrize(
    ("heading", "here", "is_anchor"),
    [
        ("<h2 id=use><a class=anchor href='#/a?id=use'>Use</a></h2>", "/#/a", True),
        ("<h2 id=use><a href='#/a?id=use'>A post in a list</a></h2>", "/#/a", False),
        ("<h1 id=shoe><a class=anchor href='#/a?id=shoe'>Shoe</a></h1>", "/#/a?id=shoe", False),
    ],
)
def test_a_parameter_is_an_anchor_only_on_the_pages_own_word(heading, here, is_anchor):
    links = parse(
        f"<script></script>{heading}<a href='#/b?id=x'></a><a href='#/b?id=7'>", here
    ).links
    assert (SITE + "/#/b?id=x" not in links) == is_anchor and SITE + "/#/b?id=7" in links


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        (
            "<noscript>You need to enable scripts to run this app.</noscript><div id=root></div>",
            True,
        ),
        ("<nav><a href=/>Home</a></nav><app-root>Loading…</app-root><footer>© Us</footer>", True),
        ("<p>{{ message }}</p>", True),
        ("<img src=/photo.jpg>", False),
        ("<h1>Short</h1>", False),
    ],
)
def test_shells(body, is_shell):
    assert markup_in(parse(f"<body>{body}<script src=/a.js></script>")).is_shell == is_shell


def test_pages_of_a_template_have_the_same_scripts_and_slots():
    def markup(number, name):
        page = markup_in(
            parse(f"""<script src="/app.{number}f3a.js?v={name}"></script>
            <script type=application/ld+json>{{{name}}}</script>
            <script>see({number}, "{name}")</script>
            <h2 id={name}></h2><div id=post-{number}></div><p class={name}>All about {name}</p>""")
        )
        return page.scripts, page.slots

    assert markup(1, "apples") == markup(22, "pears") == ({"app.0.js", "see"}, {"div post-0"})


def test_rearranged_text_and_buttons_are_nothing_new():
    served = markup_in(parse("<h1>Use</h1><pre>print(one)</pre>"))
    rendered = (
        "<ul><li>Use</ul><h1>Use</h1><pre><b>print</b>(<i>one</i>)</pre><button>Copy</button>"
    )
    assert new_runs(served, markup_in(parse(rendered + "<p>9.50 each"))) == ["9.50 each"]


@pytest.mark.parametrize(
    ("served", "rendered", "new"),
    [
        ("<button>Buy</button>", "<button>Buy for 9.50</button>", "Buy for 9.50"),
        ("<p>Sizes 10, 20", "<p>Sizes 10, 20<p>$20", "$20"),
        ("<p>Loading<div hidden>It streams</div>", "<p>It streams", "It streams"),
    ],
)
def test_what_is_new_to_a_reader_is_new(served, rendered, new):
    assert new_runs(markup_in(parse(served)), markup_in(parse(rendered))) == [new]


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("<span class=price>9</span>", "<span class=price></span>", False),
        ("<span id=price>9</span>", "<span id=price></span><p>each", False),
        ("<div id=specs>Red</div>", "<div id=specs><img src=/spinner.gif></div>", False),
        ("<script>next = null</script>", "<script>next = '/two'</script>", False),
        ("<script>rows = []</script>", "<script>rows = ['a']</script>", False),
        ("<pre>f<span class=p>(</span></pre>", "<pre>f<span class=w> </span>g</pre>", True),
        ("<span id=use></span> <h2>Use</h2>", "<h2><span id=faq></span>FAQ</h2>", True),
    ],
)
def test_html_that_shows_a_place_for_a_script_is_of_another_kind(one, other, are_alike):
    layouts = [(each.scripts, each.slots) for each in map(markup_in, map(parse, (one, other)))]
    assert (layouts[0] == layouts[1]) == are_alike


def crawl_templates(pages):
    """Each page is a template, and what scripts add to it. Returns the places of those rendered."""
    sampler, rendered, waiting = Sampler(), set(), {}

    def render(place):
        template, added = pages[place]
        rendered.add(place)
        sampler.learn(template, Sample(f"/{place}", frozenset(added), frozenset(added)))

    for place, (template, _) in enumerate(pages):
        if template in sampler.proven or sampler.wants_sample(template, ["site.js"]):
            render(place)
        else:
            waiting.setdefault(template, []).append(place)
    for template in sampler.last_samples(
        Counter({template: len(each) for template, each in waiting.items()})
    ):
        render(waiting[template].pop())
    return rendered.union(
        *(waiting[template] for template in waiting if sampler.needs_browser(template))
    )


@pytest.mark.parametrize("seed", range(30))
def test_fifty_scripted_pages_among_a_thousand_are_found_within_a_hundred_renders(seed):
    rng = random.Random(seed)
    banner, sections = rng.choice([[], ["We use cookies"]]), rng.choice([1, 5, 20, 200])
    pages = [(Template("plain", f"/{rng.randrange(sections)}"), banner) for _ in range(1000)]
    pages += [(Template(f"slot {n % 2}", "/0"), [*banner, f"text {n}"]) for n in range(50)]
    if seed % 2:
        rng.shuffle(pages)
    rendered = crawl_templates(pages)
    assert rendered >= {
        place for place, (template, _) in enumerate(pages) if template.layout != "plain"
    }
    assert len(rendered) <= 100


def test_a_kind_whose_last_pages_alone_are_scripted_is_found():
    pages = [(Template("a", "/"), [f"text {n}"] * (n >= 195)) for n in range(200)]
    assert len(crawl_templates(pages)) == 200


@pytest.mark.parametrize("every", [1, 4])
def test_samples_that_find_something_earn_more(every):
    pages = [
        (Template("a", f"/{n}"), ["menu", *[f"text {n}"] * (n % every == 0)]) for n in range(200)
    ]
    assert crawl_templates(pages) >= set(range(0, 200, every))


def test_a_late_kind_is_sampled_though_many_small_ones_have_shown_nothing():
    pages = [(Template("a", f"/{n}"), []) for n in range(100)]
    pages += [(Template("a", "/product"), [f"text {n}"]) for n in range(3)]
    rendered = crawl_templates(pages)
    assert rendered >= {100, 101, 102} and len(rendered) < 40


def test_the_same_long_text_on_every_page_is_content():
    assert len(crawl_templates([(Template("a", "/"), ["word " * 30])] * 50)) == 50


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "2130706433", "0x7f.1", "0", "localhost", "app.localhost.", "[::1]", "[::]"),
        *("10.1.2.3", "172.16.0.1", "192.168.1.1:8080", "100.64.0.1", "169.254.169.254"),
        *("224.0.0.1", "[fe80::1]", "[fd00::1]", "[fec0::1]", "[::ffff:10.0.0.1]", "[::10.0.0.1]"),
        *("[64:ff9b::a00:1]", "[2002:a00:1::]", "user@127.0.0.1"),
    ],
)
def test_a_public_page_cannot_name_a_private_address(host):
    url = resolve(SITE, f"http://{host}/")
    for address in (ip_address("93.184.216.34"), None):  # the second is through a proxy
        assert not limit_for(SITE + "/", address, url).reaches(realm_of_url(url))


def test_a_page_reaches_what_is_no_more_private_than_itself():
    addresses = ["93.184.216.34", "10.0.0.1", "127.0.0.1", "169.254.169.254"]
    assert [realm_of_address(ip_address(each)) for each in addresses] == sorted(Realm)
    for own, address in enumerate(addresses):
        limit = limit_for(SITE + "/", ip_address(address), "https://cdn.test/")
        assert [limit.reaches(each) for each in Realm] == [other <= own for other in range(4)]
    # Its own name is no way round, unless nothing is known of where that leads.
    assert limit_for(SITE + "/", ip_address(addresses[0]), SITE + "/a") is Realm.PUBLIC
    assert limit_for(SITE + "/", None, SITE + "/a") is None


def test_a_name_that_resolves_to_a_private_address_gets_no_socket():
    def found(address):
        return socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 80)

    socket_within(Realm.PUBLIC, found("93.184.216.34")).close()  # never connected
    with pytest.raises(TooPrivateError) as refusal:
        socket_within(Realm.PUBLIC, found("10.0.0.1"))
    assert classify(refusal.value, host_has_responded=False) == TOO_PRIVATE


@pytest.mark.parametrize("seed", range(5))
def test_an_address_is_judged_alike_in_each_of_its_spellings(seed):
    rng = random.Random(seed)
    for _ in range(500):
        address = IPv4Address(bytes([rng.choice([8, 10, 100, 127, 169, 172]), *rng.randbytes(3)]))
        others = (IPv6Address(prefix + str(address)) for prefix in ("::ffff:", "64:ff9b::"))
        assert {realm_of_address(each) for each in others} == {realm_of_address(address)}


@pytest.mark.parametrize("url", ["file:///etc/passwd", "ftp://site.test/a", "chrome://version"])
def test_only_http_is_fetched_for_a_page(url):
    assert not Resource("Fetch", "GET", url, {}).may_bring_content


@pytest.mark.parametrize(
    ("kind", "cache_control", "vary", "is_reused"),
    [
        ("Script", "", "", True),
        ("Script", "no-store", "", False),
        ("Fetch", "", "", False),
        ("Fetch", "max-age=0", "", False),
        ("Fetch", "public, max-age=60", "accept-encoding", True),
        ("Fetch", "public, max-age=60", "rsc, accept-encoding", False),
    ],
)
def test_what_one_page_has_fetched_may_serve_another(kind, cache_control, vary, is_reused):
    assert Resource(kind, "GET", SITE, {}).is_reusable(200, cache_control, vary) == is_reused
