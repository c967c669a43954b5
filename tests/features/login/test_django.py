"""Whole crawls of a real Django site, judged by its own record of who asked for what."""

import os
import pty
import select
import sys
from urllib.parse import quote_plus

import pytest

import sitecrawler
from fixtures.commands import checked
from fixtures.marks import redis_is_exhaustive
from fixtures.members import PASSWORD, USER

pytestmark = pytest.mark.process


def login(site):
    return "--login-url", site.login_url, "--login-user", USER


def test_every_page_and_the_password_nowhere(club, crawl):
    site = club(links=["/staff/plans", "/gone", "/accounts/login/"])
    log = crawl.run(site.url, *login(site), "-L", "DEBUG").log
    assert crawl.titles() == site.titles
    assert (site.signed_in, site.count("/accounts/logout/")) == (1, 0)
    verdicts = crawl.verdicts(site.url)
    assert verdicts["/staff/plans"] == ("skipped", "sign_in")
    assert verdicts["/accounts/login/"] == ("skipped", "sign_in_page")
    assert verdicts["/gone"] == ("broken", "http_error")
    assert "The crawl is complete" in log and "Warning" not in log
    written = [path.read_bytes() for path in crawl.folder.rglob("*") if path.is_file()]
    for spelling in (PASSWORD, quote_plus(PASSWORD), PASSWORD[:7]):
        assert not any(spelling.encode() in each for each in [*written, log.encode()])


def test_a_wrong_password_gets_one_try_and_the_sites_own_message(club, either, monkeypatch):
    site = club(size=3)
    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", "wrong")
    (either.folder / "pages.jsonl").write_text("precious")
    log = either.run(site.url, *login(site), code=1).log
    assert "Please enter a correct username and password" in log
    assert [hit[:2] for hit in site.hits] == [
        (each, "/accounts/login/") for each in ("GET", "POST")
    ]
    assert (either.folder / "pages.jsonl").read_text() == "precious"
    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", PASSWORD)
    either.run(site.url, *login(site))
    assert either.titles() == site.titles


@pytest.mark.parametrize(
    "rules",
    [
        {"guests": "redirect"},
        {"guests": "redirect", "has_menu": False, "has_public_home": True},
        {"guests": "form"},
        {"guests": "teaser"},
        {"guests": "403", "has_menu": False},
        {"guests": "404"},
    ],
    ids=lambda rules: "-".join(map(str, rules.values())),
)
def test_it_stays_signed_in_through_expiry_and_an_unmarked_link(club, crawl, rules):
    site = club(size=60, lasts=25, leaves=range(2, 60), **rules)
    crawl.run(site.url, *login(site))
    assert crawl.titles() == site.titles
    outcomes = crawl.verdicts(site.url)
    assert {outcomes[f"/p/{number}"] for number in range(1, 60)} == {("page", "")}
    assert site.signed_in > 2 and site.count("/accounts/logout/") == 0


def test_the_link_that_ends_the_session_is_named_and_avoided(club, crawl):
    site = club(leaves=range(40))
    log = crawl.run(site.url, *login(site)).log
    assert crawl.titles() == site.titles
    assert crawl.verdicts(site.url)["/bye"] == ("skipped", "action")
    assert f"Requesting {site.url}/bye ended the session" in log
    assert site.count("/bye") <= 3 and site.signed_in <= 4


@pytest.mark.parametrize("guests", ["redirect", "teaser"])
@redis_is_exhaustive
def test_cookies_alone_stop_and_fresh_ones_finish(club, either, guests):
    site, file = club(lasts=30, guests=guests), either.folder / "cookies.txt"
    site.save_cookies(file)
    log = either.run(site.url, "--cookies", file, code=3).log
    assert "The session has ended" in log and "fresh cookies" in log
    assert set(either.titles()) < set(site.titles)
    either.run(site.url, "--cookies", file, code=3)
    assert "was signed in" in either.run(site.url, code=2).log
    site.lasts = None
    site.save_cookies(file)
    assert "The crawl is complete" in either.run(site.url, "--cookies", file).log
    assert sorted(row["title"] for row in either.table("pages")) == site.titles


@pytest.mark.parametrize("has_menu", [True, False])
def test_with_cookies_alone_an_unmarked_link_costs_one_resume(club, crawl, has_menu):
    site = club(leaves=[1], has_menu=has_menu)
    for code in (3, 0):
        session = site.save_cookies(crawl.folder / "unused.txt")["sessionid"]
        log = crawl.run(site.url, "-H", f"Cookie: sessionid={session}", code=code).log
        assert session not in log
    assert crawl.titles() == site.titles
    assert crawl.verdicts(site.url)["/bye"] == ("skipped", "action")


@pytest.mark.parametrize("has_public_home", [False, True])
def test_cookies_that_were_stale_from_the_start(club, crawl, has_public_home):
    site = club(size=12, has_public_home=has_public_home, has_menu=False)
    log = crawl.run(site.url, "-H", "Cookie: sessionid=stale", code=3).log
    assert "do not seem to sign in" in log
    site.save_cookies(crawl.folder / "cookies.txt")
    crawl.run(site.url, "--cookies", "cookies.txt")
    assert crawl.titles() == site.titles


def test_pages_that_this_user_may_not_see_cost_no_sign_in(club, crawl):
    staff = [f"/staff/{number}" for number in range(30)]
    site = club(size=8, links=staff, has_menu=False, has_public_home=True)
    assert "The crawl is complete" in crawl.run(site.url, *login(site)).log
    assert crawl.titles() == site.titles and site.signed_in == 1
    assert {crawl.verdicts(site.url)[path] for path in staff[::15]} == {("skipped", "sign_in")}


def test_a_fleet_shares_the_only_session_that_a_user_may_have(club, shared):
    site = club(size=150, lasts=70, leaves=[9], has_one_session=True)
    workers = [shared.start(site.url, *login(site), feed=None) for _ in range(3)]
    for worker in workers:
        checked(worker.result())
    assert sorted(row["title"] for row in shared.table("pages")) == site.titles


def test_a_terminal_asks_for_the_password_and_does_not_show_it(club, crawl, monkeypatch):
    site = club(size=3)
    monkeypatch.delenv("SITECRAWLER_LOGIN_PASSWORD")
    assert "SITECRAWLER_LOGIN_PASSWORD" in crawl.run(site.url, *login(site), code=2).log
    assert not site.hits
    monkeypatch.chdir(crawl.folder)
    assert at_the_prompt(site, b"\x03", until=b"Interrupted")[0] == 3 and not site.hits
    code, shown = at_the_prompt(site, PASSWORD.encode() + b"\n", until=b"Next:")
    assert code == 0 and crawl.titles() == site.titles and PASSWORD[:7].encode() not in shown


def at_the_prompt(site, keys, until):
    main, terminal = pty.openpty()
    command = [sys.executable, "-m", "sitecrawler", site.url, *login(site)]
    files = [(os.POSIX_SPAWN_OPEN, 0, os.ttyname(terminal), os.O_RDWR, 0)]
    files += [(os.POSIX_SPAWN_DUP2, 0, 1), (os.POSIX_SPAWN_DUP2, 0, 2)]
    child = os.posix_spawn(command[0], command, os.environ, file_actions=files, setsid=True)
    shown = b""
    try:
        for awaited, typed in ((b"Password for ann", keys), (until, b"")):
            while awaited not in shown:
                assert select.select([main], [], [], 120)[0], shown
                shown += os.read(main, 4096)
            os.write(main, typed)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), shown
    finally:
        os.close(main), os.close(terminal)


def test_from_python(club, tmp_path):
    site = club(size=5)
    done = sitecrawler.crawl(
        site.url, login_url="/accounts/login/", login_user=USER, settings={"JOBDIR": str(tmp_path)}
    )
    assert done.complete and sorted(row["title"] for row in done.table("pages")) == site.titles
