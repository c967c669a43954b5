import pytest

from fixtures.marks import exhaustive, redis_is_exhaustive
from fixtures.pages import numbered_tree, page, prose
from fixtures.server import Reply, redirect
from fixtures.traps import NAMES, finite, generate, listed
from fixtures.waiting import wait_until

SEED = 1000
LARGE = ["mixture", "deep_pagination", "calendar", "calendar_marked_days", "selecting_parameters"]
LARGE += ["revisions", "bare_list", "routes", "filters", "bare_numbers"]
SMALL = [name for name in NAMES if name not in ("maze", *finite.KINDS, *listed.KINDS, *LARGE)]


@pytest.mark.parametrize(
    "name", [*SMALL[::6], *exhaustive(sorted({*SMALL, *LARGE} - {*SMALL[::6]}))]
)
def test_every_real_page(serve, shared, name):
    """test_budgets.py crawls the same sites on SQLite, and asserts what they cost."""
    site = generate(name, SEED)
    shared.run(serve(site).url)
    assert not site.missing


@pytest.mark.exhaustive
def test_a_maze_does_not_starve_the_honest_pages(serve, shared):
    site = generate("maze", SEED)
    process = shared.start(serve(site).url, max_pages=20_000)
    wait_until(lambda: not site.missing or process.poll() is not None)
    assert not site.missing


def test_two_workers_end_a_trap(serve, shared):
    site = generate("session_parameter", SEED)
    server = serve(site)
    workers = [shared.start(server.url, feed=None) for _ in range(2)]
    assert [worker.result().code for worker in workers] == [0, 0]
    assert not site.missing and shared.table("traps")


def test_a_trap_ends_after_a_kill(serve, crawl):
    site = generate("calendar", SEED)
    server = serve(site)
    crawl.kill_after(server, 200)
    crawl.run(server.url)
    assert not site.missing


def empty_after_three(hit):
    if not hit.path.startswith("/list"):
        return page("home", "/list?page=1") if hit.path == "/" else None
    number = int(hit.path.partition("=")[2])
    text = prose(number) if number <= 3 else f"Nothing here. Request {hit.at}"
    return f"<title>List</title><p>{text}</p><a href='?page={number + 1}'>next</a>"


@pytest.mark.parametrize(
    "setting",
    [
        {"SITECRAWLER_TRAP_EXEMPT": "/list?page"},
        {"SITECRAWLER_TRAP_EXEMPT": r"nothing page=\d+"},
        {"SITECRAWLER_TRAPS_ENABLED": False},
    ],
)
@redis_is_exhaustive
def test_a_decision_is_recorded_and_can_be_overruled(serve, either, setting):
    server = serve(empty_after_three)
    either.run(server.url)
    [trap] = either.table("traps")
    [held] = [row for row in either.table("skipped") if row["family"]]
    assert (trap["pattern"], trap["held_back"], trap["examples"]) == (
        "/list?page",
        1,
        [held["url"]],
    )
    assert trap["requests"] >= 30 and "nothing new" in trap["evidence"]
    assert (held["reason"], held["family"]) == ("barren_chain", "/list?page")
    advice = "-s 'SITECRAWLER_TRAP_EXEMPT=" if either.redis_url else "--exempt '"
    assert advice + "/list?page'" in either.command("explain", held["url"]).out
    log = either.run(server.url, max_pages=150, **setting).log
    assert len(set(server.paths)) == 150 + 1  # one far page was tried, to see if the list ends
    assert "New content has collapsed" in log


def test_what_one_run_has_learned_the_next_knows(serve, either):
    server = serve(empty_after_three)
    either.run(server.url, max_pages=25)
    either.run(server.url)
    resumed = len(server.paths)
    either.name += "-at-once"
    either.run(server.url)
    assert len(server.paths) - resumed == resumed


def test_near_duplicates_are_recorded_and_stay_in_the_feed(serve, either):
    text = prose("article", 300)
    changed = text.replace(text.split()[150], "changed")
    server = serve(
        {
            "/": page("home", "/a", "/other"),
            "/a": f"<title>A</title><p>{text}</p><a href=/b>b</a>",
            "/b": f"<title>A</title><p>{changed}</p><a href=/b>b</a>",
            "/other": page("other"),
        }
    )
    either.run(server.url)
    [row] = either.table("duplicates")
    assert (row["url"], row["original"], row["kind"]) == (
        server.url + "/b",
        server.url + "/a",
        "near",
    )
    assert 0.8 < row["similarity"] < 1 and len(either.feed()) == 4


@pytest.mark.parametrize("beyond", [None, *exhaustive(["<title>Nothing</title>"])])
@redis_is_exhaustive
def test_a_tree_of_pages_that_only_state_their_number_is_whole(serve, either, beyond):
    server = serve(numbered_tree(beyond))
    either.run(server.url + "/n/0")
    assert len(either.feed()) == 600


def test_a_list_with_a_steady_total_is_followed_to_its_end(serve, crawl):
    def site(hit):
        if not hit.path.startswith("/list?p="):
            return page("prize") if hit.path == "/prize" else None
        number = int(hit.path.partition("=")[2])
        onward = "/prize" if number == 200 else f"?p={number + 1}"
        return f"<p>Seite {number} von 200</p><a href={onward}>weiter</a>"

    crawl.run(serve(site).url + "/list?p=1")
    assert len(crawl.feed()) == 201


@pytest.mark.parametrize("beyond", [redirect("/list/1"), Reply(status=400), Reply(status=500)])
def test_any_refusal_of_a_far_page_shows_that_a_list_ends(serve, crawl, beyond):
    def site(hit):
        number = int(hit.path.partition("/list/")[2] or 0)
        onward = f'<a href="/list/{number + 1}">next</a>' * (number < 200)
        return f"<title>Page {number}</title>{onward}" if number <= 200 else beyond

    crawl.run(serve(site).url, sitemaps=False)
    assert len(crawl.feed()) == 201
