"""What scripts do to a page counts, and what they may not do is not done."""

import json

from fixtures.apps import data, script, shell
from fixtures.pages import anchors, page, prose
from fixtures.server import Reply, redirect


def says(name):
    return f"show('<p>{prose(name)}</p>')"


def home(site, *more):
    """With a start page that links to each path of the site that has no dot and is no API's."""
    paths = [path for path in site if "." not in path and not path.startswith("/api")]
    return {**site, "/": page("Home", *(path for path in paths if path not in more))}


def test_content_arrives_in_many_ways(serve, crawl, browser):
    elsewhere = serve(
        {
            "/latest.js": redirect("/v2/index.js", Access_Control_Allow_Origin="*"),
            **{
                path: Reply(
                    code,
                    headers={"Content-Type": "text/javascript", "Access-Control-Allow-Origin": "*"},
                )
                for path, code in {
                    "/v2/index.js": "import { text } from './text.js'; app.append(text)",
                    "/v2/text.js": f"export const text = '{prose('module')}'",
                }.items()
            },
        }
    )
    card = f"""customElements.define('x-card', class extends HTMLElement {{ constructor() {{
        super(); this.attachShadow({{mode: 'open'}}).innerHTML =
            '<p>{prose("shadow")}</p><slot></slot><a href=/from-shadow>on</a>' }} }})"""
    site = {
        "/fetch": shell("get('/api/one').then(get).then(show)"),
        "/api/one": data("/api/two"),
        "/api/two": data(prose("fetch"), delay=1.2),
        "/post": shell(
            "get('/api/graph', {method: 'POST', body: '{\"query\": \"{a}\"}'}).then(show)"
        ),
        "/api/graph": lambda hit: data(prose("post") if json.loads(hit.body)["query"] else ""),
        "/timer": shell(f"setTimeout(() => setTimeout(() => {says('timer')}, 500), 700)"),
        "/clock": shell(
            f"{says('clock')}; setInterval(() => c.innerText = Date.now(), 20)", "<p id=c>"
        ),
        "/poll": shell(f"{says('poll')}; (f = () => fetch('/api/poll?' + Date.now()).then(f))()"),
        "/cursor": shell(
            "(f = n => get('/api/at?' + n).then(t => t.at ? show(t) : f(t[0])))(1.7e9)"
        ),
        **{
            f"/api/at?{1_700_000_000 + n}": data({0: 1_700_000_001 + n, "row": prose(str(n))})
            for n in range(25)
        },
        "/api/at?1700000025": data(prose("cursor")),
        "/module": f"<p id=app><script type=module src={elsewhere.url}/latest.js></script>",
        "/shadow": shell(card, "<x-card><b>slotted</b></x-card>"),
        "/from-shadow": page("From a shadow"),
        "/worker": shell("new Worker('/worker.js').onmessage = event => show(event.data)"),
        "/worker.js": script(f"setTimeout(() => postMessage('{prose('worker')}'), 1000)"),
        "/latin": Reply(
            shell(f"show('{prose('latin')} Grüße')").encode("latin-1"),
            headers={"Content-Type": "text/html; charset=iso-8859-1"},
        ),
        "/bang": shell(
            f"show({{'': '{prose('bang')} {anchors(['#!/one#part', '#top', '#!'])}',"
            f"'#!/one': '{prose('one')}'}}[location.hash])"
        ),
    }
    server = serve(home(site, "/from-shadow"))
    crawl.run(server.url, **browser)
    pages = crawl.contents(server.url)
    assert prose("one") in pages.pop("/bang#!/one")
    assert "slotted" in pages["/shadow"] and "Grüße" in pages["/latin"]
    assert prose("From a shadow") in pages.pop("/from-shadow") and pages.pop("/")
    names = "fetch post timer clock poll cursor module shadow worker latin bang".split()  # noqa: SIM905
    assert {path: prose(path[1:]) in text for path, text in pages.items()} == {
        f"/{name}": True for name in names
    }
    assert {reason for _, reason in crawl.verdicts(server.url).values()} <= {"", "no_sitemap"}
    assert "/robots.txt" not in elsewhere.counts and "/api/two" not in crawl.verdicts(server.url)


def test_lists_grow_on_scrolling_up_to_the_limit(serve, crawl, browser):
    def grows(name, rounds, trigger, body="<div id=app></div><p id=end>-</p>"):
        more = f"""let n = 0; const more = async () => {{ if (n < {rounds}) {{ const own = ++n;
            await fetch('/api/more?{name}' + own);
            show(`<p style="height: 1200px">{name} row ${{own}} of the list.`) }} }};"""
        return shell(more + trigger, body)

    watch = "new IntersectionObserver(([e]) => e.isIntersecting && more()).observe(end)"
    at_end = "scrollTop + innerHeight >= scrollHeight - 50"
    listen = "more(); {0}.addEventListener('scroll', () => {{ with ({1}) {2} && more() }})"
    site = {
        "/observer": grows("observer", 3, watch),
        "/window": grows("window", 3, listen.format("window", "document.documentElement", at_end)),
        "/box": grows(
            "box",
            3,
            listen.format("app", "app", at_end),
            "<div id=app style='height: 90vh; overflow: auto'></div>",
        ),
        "/interval": grows(
            "interval",
            3,
            "more(); let moved; onscroll = () => moved = true; setInterval(() => {"
            f"with (document.documentElement) if (moved && {at_end}) moved = !more() }}, 300)",
        ),
        "/endless": grows("endless", 10**6, watch),
    }
    server = serve(lambda hit: data([]) if "/api/" in hit.path else home(site).get(hit.path))
    log = crawl.run(server.url, **browser, SITECRAWLER_RENDER_SCROLLS=5).log
    rows = {path: text.count(" row ") for path, text in crawl.contents(server.url).items()}
    assert 5 <= rows.pop("/endless") <= 12
    assert rows == {"/": 0, "/observer": 3, "/window": 3, "/box": 3, "/interval": 3}
    assert crawl.verdicts(server.url)["/endless"] == ("page", "scroll_limit")
    assert "The crawl is not complete" in log and "1 page still grew" in log


def test_redirects_by_script_are_hops(serve, crawl, browser):
    def goes(to):
        return shell(f"location.replace('{to}')")

    def gate(hit):
        if "passed=1" in hit.headers.get("Cookie", ""):
            return page("Behind the gate")
        return shell("document.cookie = 'passed=1'; location.reload()")

    elsewhere = serve({})
    site = {
        "/moved": goes("/target"),
        "/target": page("Target"),
        "/ping": goes("/pong"),
        "/pong": goes("/ping"),
        "/long": goes("/long2"),
        **{f"/long{n}": goes(f"/long{n + 1}") for n in range(2, 9)},
        "/away": goes(elsewhere.url),
        "/secretly": goes("/secret"),
        "/robots.txt": "User-agent: *\nDisallow: /secret$",
        "/gate": gate,
        "/later": page("Later", body="<script>setTimeout(() => location = '/next', 1100)</script>"),
        "/next": page("Next"),
        "/download": page("Download", body="<script>location = '/api/file'</script>"),
        "/api/file": Reply("PK", headers={"Content-Type": "application/zip"}),
        "/unknown": shell(f"history.replaceState(0, '', '/to-the-server'); {says('unknown')}"),
        "/slash": redirect("/slash/", 301),
        "/slash/": shell("show(location.hash)"),
    }
    hidden = ("/target", "/pong", "/next", "/slash", "/slash/", *(f"/long{n}" for n in range(2, 9)))
    site = home(site, *hidden)
    site["/"] += anchors(["/slash#/kept"])
    server = serve(site)
    crawl.run(server.url, **browser, REDIRECT_MAX_TIMES=3)
    assert crawl.contents(server.url).keys() == {
        *("/", "/target", "/gate", "/later", "/next", "/download", "/unknown", "/slash/#/kept")
    }
    verdicts = crawl.verdicts(server.url)
    assert [verdicts[path] for path in ("/moved", "/ping", "/long", "/away", "/secretly")] == [
        ("redirect", "redirected"),
        ("broken", "redirect_loop"),
        ("broken", "redirect_limit"),
        ("redirect", "off_site"),
        ("redirect", "robots"),
    ]
    assert "Behind the gate" in crawl.titles()
    assert not elsewhere.hits and not {"/secret", "/long5"} & server.counts.keys()


def test_a_page_loads_and_does_nothing_that_it_need_not(serve, crawl, browser):
    other = serve({"/lib.js": script("document.title = 'Sees ' + document.cookie")})
    body = f"""<style>@font-face {{ font-family: f; src: url(/no/font) }}
        body {{ font-family: f; background: url(/no/back) }}</style><div id=app></div>
        <img src=/no/img><video src=/no/video poster=/no/poster autoplay></video>
        <link rel=prefetch href=/no/prefetch><link rel=icon href=/no/icon>
        <script type=speculationrules>{{"prerender": [{{"urls": ["/no/early"]}}]}}</script>
        <button onclick="fetch('/no/click')">Buy</button>
        <form id=a method=post action=/no/post></form><form id=b action=/no/get></form>
        <script src="{other.url}/lib.js"></script>"""
    code = f"""{says("busy")}; a.submit(); b.requestSubmit(); open('/no/popup'); print();
        alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay';
        navigator.sendBeacon('/no/beacon'); new EventSource('/no/stream');
        fetch('/no/collect', {{method: 'POST', keepalive: true}});
        new WebSocket('ws://' + location.host + '/no/socket');
        new WebSocket('{other.url.replace("http", "ws")}/no/socket');
        navigator.serviceWorker.register('/no/worker.js');
        for (const more of ['target=_blank', 'download']) {{
            show(`<a ${{more}} href=/no/link></a>`);
            app.lastChild.click(); app.lastChild.remove() }}
        fetch('/no/item', {{method: 'DELETE'}}); fetch('/no/logout'); fetch('/no/photo.jpg');
        fetch('/no/graph', {{method: 'POST', body: JSON.stringify({{query: 'mutation {{ a }}'}})}});
        fetch('/no/forbidden'); fetch('/no/excluded'); fetch('file:///etc/hostname');
        document.cookie = 'own=1';
        fetch('/api/data', {{headers: {{Authorization: 'Bearer null'}}}});
        fetch('/api/away', {{mode: 'no-cors'}});
        fetch('{other.url}/data', {{mode: 'no-cors', credentials: 'include'}})"""
    site = {
        "/robots.txt": "User-agent: *\nDisallow: /no/forbidden",
        "/": Reply(shell(code, body), headers={"Set-Cookie": "fresh=3; HttpOnly"}),
        "/api/data": data([]),
        "/api/away": redirect(other.url + "/landed"),
    }
    server = serve(site)
    (crawl.folder / "cookies.txt").write_text(
        "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\thidden\t1\n"
        "127.0.0.1\tFALSE\t/\tFALSE\t0\topen\t2\n"
    )
    given = {
        "cookies": "cookies.txt",
        "header": "Authorization: Bearer ours",
        "exclude": "excluded",
    }
    log = crawl.run(
        server.url, **browser, **given, HTTPAUTH_USER="u", HTTPAUTH_DOMAIN="127.0.0.1"
    ).log
    assert prose("busy") in crawl.contents(server.url)["/"] and crawl.titles() == ["Sees open=2"]
    assert set(server.paths) == {"/", "/api/data", "/api/away"}
    sent = next(hit.headers for hit in server.hits if hit.path == "/api/data")
    assert set(sent["Cookie"].split("; ")) == {"hidden=1", "open=2", "fresh=3", "own=1"}
    assert sent["Authorization"] != "Bearer null" and "sitecrawler" in sent["User-Agent"]
    assert sorted(other.paths) == ["/data", "/landed", "/lib.js"]
    assert not any({"Cookie", "Authorization"} & hit.headers.keys() for hit in other.hits)
    assert "robots.txt forbids scripts or data" in log and "Your exclude keeps out" in log


def test_a_spider_gets_rendered_pages_for_its_own_requests_too(serve, crawl, browser):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield {"said": response.css("p::text").get(), "flags": response.flags}
                yield Request(response.urljoin("#/detail"), self.detail)
            def detail(self, response):
                yield {"said": response.css("p::text").get()}
    """)
    server = serve({"/": shell("show(`<p>At ${location.hash}</p>`)")})
    crawl.run(server.url, **browser)
    rows = sorted(crawl.feed(), key=lambda row: row["said"])
    assert rows == [{"said": "At ", "flags": ["rendered"]}, {"said": "At #/detail"}]
