"""Other sites: all of them loopback servers, or simulated."""

import socket
from itertools import pairwise
from types import SimpleNamespace

import pytest

from fixtures.audit import PICTURE
from fixtures.pages import page
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation
from sitecrawler.net.addresses import SERVED_FROM, limit_for_checks
from sitecrawler.net.connections import socket_within
from sitecrawler.net.failures import TooPrivateError


def simulated(links, respond, **options):
    """Crawls a page with these links. `respond` gets each request to another host."""

    def site(hit):
        if hit.headers["Host"] != "site.test":
            return respond(hit)
        return page("home", *links) if hit.path == "/" else None

    simulation = Simulation(site)
    simulation.crawl(check="all", **options)
    hits = [hit for hit in simulation.hits if hit.headers["Host"] != "site.test"]
    tables = {name: simulation.tables[name] for name in ("broken", "unverified")}
    reasons = {name: {row["url"]: row["reason"] for row in rows} for name, rows in tables.items()}
    return SimpleNamespace(hits=hits, began=simulation.hits[0].at, **reasons)


def test_no_secret_leaves_the_site(serve, crawl):
    other = serve({"/a": Reply(status=302, headers={"Location": "/b", "Set-Cookie": "theirs=1"})})
    home = page("home", other.url + "/a", "/go", body=f"<img src={other.url}/i.png><img src=/i>")
    site = {"/secret": Reply(home, headers={"Set-Cookie": "session=secret"})}
    own = serve(site | {"/go": redirect(other.url + "/c"), "/i": redirect(other.url + "/d")})
    (crawl.folder / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tgiven\tsecret\n")
    crawl.run(
        own.url.replace("//", "//ann:secret@") + "/secret",
        check="all",
        cookies="cookies.txt",
        header="X-Key: secret",
        DEFAULT_REQUEST_HEADERS='{"X-Token": "secret", "Accept-Key": "secret"}',
        HTTPAUTH_USER="ann",
        HTTPAUTH_DOMAIN="127.0.0.1",
    )
    [asset] = [hit.headers for hit in own.hits if hit.path == "/i"]
    assert {"Cookie", "Authorization", "X-Key", "X-Token"} <= asset.keys()
    assert set(other.paths) == {"/a", "/b", "/c", "/d", "/i.png"}
    for hit in other.hits:
        assert {"Cookie", "Authorization"}.isdisjoint(hit.headers) and "secret" not in str(
            hit.headers
        )


def test_a_host_that_hangs_holds_up_no_other(serve, either):
    quick = serve(lambda hit: page("quick"))
    slow = serve(lambda hit: Reply(page("slow"), until=lambda: len(quick.paths) >= 60))
    links = [f"{server.url}/{n}" for server in (slow, quick) for n in range(60)]
    either.run(serve({"/": page("home", *links)}).url, check="external", DOWNLOAD_TIMEOUT=170)
    assert len(slow.paths) == len(quick.paths) == 60 and not either.table("unverified")
    assert max(hit.open_requests for hit in slow.hits) <= 2


def test_a_host_that_never_answers_is_given_up():
    links = [f"http://{host}.test/{n}" for host in ("dead", "fine") for n in range(200)]
    seen = simulated(links, lambda hit: Reply(delay=999 * (hit.headers["Host"] == "dead.test")))
    assert seen.unverified == dict.fromkeys(links[:200], "timeout") and not seen.broken
    dead = [hit for hit in seen.hits if hit.headers["Host"] == "dead.test"]
    assert len(dead) <= 4 and seen.hits[-1].at - seen.began < 60
    assert len(seen.hits) - len(dead) == 201


@pytest.mark.parametrize(
    ("respond", "unverified"),
    [
        (lambda hit: Reply(delay=999 * (hit.method == "HEAD")), 0),
        (lambda hit: Reply(delay=999 * (hit.path != "/robots.txt")), 60),
        (lambda hit: Reply(status=503, headers={"Retry-After": 5}), 60),
        (lambda hit: Reply(status=429), 60),
    ],
    ids=["hangs at HEAD", "hangs after robots.txt", "always busy", "always 429"],
)
def test_no_host_takes_long(respond, unverified):
    seen = simulated([f"http://other.test/{n}" for n in range(60)], respond)
    assert (len(seen.unverified), seen.broken) == (unverified, {})
    assert seen.hits[-1].at - seen.began < 70


def test_many_slow_hosts_hold_up_no_quick_one():
    links = [f"http://slow{host}.test/{n}" for host in range(40) for n in range(4)]
    is_slow = {"quick.test": False}

    def respond(hit):
        return Reply(delay=15 * is_slow.get(hit.headers["Host"], hit.method == "HEAD"))

    seen = simulated([*links, "http://quick.test/"], respond)
    assert max(hit.at for hit in seen.hits if hit.headers["Host"] in is_slow) - seen.began < 5


def test_another_site_leads_to_no_action_of_ours_and_no_address_more_private_than_its_own():
    def site(hit):
        if hit.path == "/":
            return page(
                "home", "http://10.0.0.2/own", body="<img src=//a.test/1><img src=//a.test/2>"
            )
        targets = {"/1": "http://localhost/logout", "/2": "http://10.0.0.1/theirs"}
        return redirect(targets[hit.path]) if hit.path in targets else ""

    simulation = Simulation(site)
    simulation.crawl(start_url="http://localhost/", check="all")
    assert set(simulation.paths) == {"/", "/own", "/1", "/2"}
    assert [row["reason"] for row in simulation.tables["unverified"]] == ["private_address"]


def test_files_that_are_always_busy_cost_little():
    files = [f"/{name}/{n}" for n in range(5) for name in ("busy", "gone", "busy2", "busy3")]
    home = page("home", body="".join(f"<img src={each}>" for each in files))
    simulation = Simulation(
        lambda hit: home if hit.path == "/" else Reply(status=503 if "busy" in hit.path else 404)
    )
    simulation.crawl(check="assets")
    assert len(simulation.tables["broken"]) == 20
    assert simulation.hits[-1].at - simulation.hits[0].at < 60


def test_retry_after_and_crawl_delay_are_obeyed():
    def respond(hit):
        if hit.path == "/robots.txt":
            return Reply("User-agent: *\nCrawl-delay: 2" * (hit.headers["Host"] == "slow.test"))
        if hit.path == "/busy" and hit.nth == 1:
            return Reply(status=429, headers={"Retry-After": 8})
        return Reply(status=429, headers={"Retry-After": 3600}) if hit.path == "/shut" else ""

    links = ["http://busy.test/busy", "http://shut.test/shut"]
    links += [f"http://{host}.test/{n}" for host in ("slow", "shut") for n in range(9)]
    seen = simulated(links, respond)
    times = {host: [] for host in ("busy.test", "shut.test", "slow.test")}
    for hit in seen.hits:
        times[hit.headers["Host"]].append(hit.at)
    assert times["busy.test"][-1] - times["busy.test"][-2] >= 8
    assert (
        len(times["slow.test"]) == 10 and min(b - a for a, b in pairwise(times["slow.test"])) >= 2
    )
    assert len(times["shut.test"]) <= 3 and not seen.broken
    assert len(seen.unverified) >= 9 and all("shut" in url for url in seen.unverified)


def test_chains_end():
    def respond(hit):
        name = hit.path[1:]
        return redirect(f"/{int(name) + 1}" if name.isdigit() else {"a": "/b", "b": "/a"}.get(name))

    links = [f"http://other.test/{name}" for name in ("0", "a", "b", "nowhere")]
    seen = simulated(links, respond)
    reasons = ["redirect_limit", "redirect_loop", "redirect_loop", "missing_location"]
    assert seen.broken == dict(zip(links, reasons, strict=True)) and len(seen.hits) < 20


def test_a_public_site_leads_to_no_private_address():
    """On a simulated network, where nothing is sent."""
    hosts = ["10.0.0.1", "localhost:8000", "169.254.169.254", "[::1]", "0x7f.1", "[::ffff:a00:1]"]
    links = [f"http://{host}/" for host in hosts] + ["http://other.test/hop"]
    seen = simulated(links, lambda hit: redirect("http://192.168.0.1/"))
    assert {hit.headers["Host"] for hit in seen.hits} == {"other.test"}
    assert list(seen.unverified.values()) == ["private_address"] * len(links)


@pytest.mark.parametrize(
    ("served_from", "start_url", "address", "may_connect"),
    [
        (["PUBLIC"], "http://site.test/", "93.184.216.34", True),
        (["PUBLIC"], "http://site.test/", "10.0.0.1", False),
        (["PRIVATE"], "http://wiki.test/", "10.0.0.1", True),
        (["PRIVATE"], "http://wiki.test/", "127.0.0.1", False),
        (["LOOPBACK"], "http://localhost/", "169.254.169.254", False),
        (["LOOPBACK", "PUBLIC"], "http://site.test/", "127.0.0.1", False),
        ([], "http://site.test/", "10.0.0.1", False),
        ([], "http://localhost/", "127.0.0.1", True),
    ],
)
def test_what_a_name_may_resolve_to(served_from, start_url, address, may_connect):
    """A socket is only made, and never connected."""
    realm = limit_for_checks([SERVED_FROM + name for name in served_from], [start_url])
    try:
        socket_within(realm, (socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 80))).close()
    except TooPrivateError:
        assert not may_connect
    else:
        assert may_connect


def test_a_spell_makes_no_file_broken():
    files = [f"/{n}.png" for n in range(120)]
    down_until = []

    def site(hit):
        if hit.path == files[30] and not down_until:
            down_until.append(hit.at + 5)
        if down_until and hit.at < down_until[0]:
            return None
        if hit.path == "/":
            return page("home", body="".join(f"<img src={each}>" for each in [*files, "/gone.png"]))
        return PICTURE if hit.path in files else None

    simulation = Simulation(site, order=2)
    simulation.crawl(check="assets")
    assert [row["url"] for row in simulation.tables["broken"]] == [simulation.url + "/gone.png"]
    assert down_until and not simulation.tables["unverified"]
