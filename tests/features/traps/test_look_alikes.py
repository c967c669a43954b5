"""Small, finite sites whose pages look like a trap's, and endless ones that look like them."""

from datetime import date, timedelta
from hashlib import sha1
from itertools import pairwise

import pytest

from fixtures.pages import anchors, page, prose
from fixtures.simulation import Simulation


def name(seed):
    return "".join(prose(("name", seed), 2)[:-1].split())


def bare(title, body, links=()):
    """A page with no prose of its own."""
    return f"<title>{title}</title><h1>{title}</h1>{body}<p>{prose('about')}</p>{anchors(links)}"


def tabs_below_ids_that_look_like_hashes():
    items = {f"/release/{sha1(bytes([n])).hexdigest()[:12]}": name(n) for n in range(60)}
    yield "/", page("Home", *items.items())
    for path, title in items.items():
        yield path, page(title, (f"{path}/notes", "Notes"))
        yield f"{path}/notes", bare(f"Notes for {title}", f"<p>Mends the {name(path)} crash.</p>")


def methods_of_classes_at_the_root():
    classes = [name(n) for n in range(40)]
    yield "/", page("Home", *((f"/{each}", each) for each in classes))
    for each in classes:
        sidebar = [(f"/{each}/reset", "reset")]
        yield f"/{each}", page(each, *sidebar)
        yield f"/{each}/reset", bare(f"{each}::reset", f"<p>{prose('reset')}</p>", sidebar)


def old_versions_of_a_manual():
    versions, topics = ["latest", "2.0", "1.0"], ["intro", *map(name, range(40))]
    yield "/", page("Home", *((f"/{each}/intro", each) for each in versions))
    for version in versions:
        menu = [(f"/{version}/{each}", each) for each in topics]
        for topic in topics:
            body = f"<p>{prose(topic, 60)}</p>"
            others = [(f"/{each}/{topic}", each) for each in versions]
            yield f"/{version}/{topic}", bare(f"{topic} - {version}", body, menu + others)


def an_index_of_dates_with_two_parameters():
    days = [date(2020, 1, 1) + timedelta(weeks=n) for n in range(120)]
    links = [(f"/minutes?meeting={day}&body=council", f"{day:%d %B %Y}") for day in days]
    yield "/", page("Home", *links)
    for n, (path, label) in enumerate(links):
        yield path, bare(f"Meeting of {label}", f"<p>Present: {n % 13 + 5}</p>")


def departures_at_each_minute_of_the_half_hour():
    """Whenever the crawl runs, some of them show its minute, in one time zone or another."""
    times = [f"{hour}:{minute:02}" for hour in (6, 7, 18) for minute in range(0, 30, 2)]
    yield "/", page("Home", *((f"/trip/{name(each)}", "Trip") for each in times))
    for each in times:
        yield f"/trip/{name(each)}", bare("Trip", f"<p>Departs at {each}</p>")


def daily_prices_that_look_like_years():
    days = [date(2015, 1, 1) + timedelta(n) for n in range(150)]
    yield "/", page("Home", (f"/day/{days[-1]}", "Latest"))
    for n, day in enumerate(days):
        earlier = [(f"/day/{days[n - 1]}", "Previous")] * bool(n)
        yield f"/day/{day}", bare(f"Gold on {day}", f"<p>Closed at {1900 + n} USD</p>", earlier)


def embeds_named_by_a_script_or_a_class():
    players = ["<script src=https://code.test/{}.js></script>", "<div class='embed id_{}'></div>"]
    yield "/", page("Home", *((f"/watch/{n}", "Watch") for n in range(20)))
    for n in range(20):
        player = players[n % 2].format(sha1(bytes([n])).hexdigest()[:10])
        yield f"/watch/{n}", bare("Lesson", f"<main>{player}</main>")


def one_script_for_all_pages():
    """A feed has all the text first, so that the files in the folders have nothing new."""
    folders = ["outer", "outer/middle", "outer/middle/inner"]
    files = [name(n) for n in range(40)]

    def link(folder):
        folder_id = sha1(folder.encode()).hexdigest()[:8]
        return f"/?in=x&show=folder&path={folder}&id={folder_id}", folder.rpartition("/")[2]

    yield "/", page("Home", ("/?in=x&show=feed", "Feed"), ("/?in=x&show=folder", "Files"))
    feed = "".join(f"<p>{prose(each)}</p>" for each in [*files, "middle inner"])
    yield "/?in=x&show=feed", page("Feed", body=feed)
    yield "/?in=x&show=folder", bare("Files", "", [link(folders[0])])
    for folder, below in pairwise(folders):
        yield link(folder)[0], bare(f"Files in {folder}", "", [link(below)])
    entries = [(f"/?in=x&show=file&path={folders[-1]}/{file}", file) for file in files]
    yield link(folders[-1])[0], bare(f"Files in {folders[-1]}", "", entries)
    for path, file in entries:
        yield path, bare(f"File {file}", f"<p>{prose(file)}</p>")


@pytest.mark.parametrize(
    "make",
    [
        one_script_for_all_pages,
        tabs_below_ids_that_look_like_hashes,
        methods_of_classes_at_the_root,
        old_versions_of_a_manual,
        an_index_of_dates_with_two_parameters,
        departures_at_each_minute_of_the_half_hour,
        daily_prices_that_look_like_years,
        embeds_named_by_a_script_or_a_class,
    ],
)
def test_each_page_is_a_row(make):
    site = dict(make())
    rows = Simulation(site, 0).crawl()
    assert {"/" + row["url"].split("/", 3)[3] for row in rows} == set(site)


def test_a_calendar_that_computes_numbers_for_each_day_ends():
    today = date.fromtimestamp(Simulation.epoch)

    def site(hit):
        if not hit.path.startswith("/sky/"):
            return page("Home", (f"/sky/{today}", "Today")) if hit.path == "/" else None
        day = date.fromisoformat(hit.path[5:])
        table = f"<table><tr><td>Moon<td>{day.toordinal() * 37 % 9973} km</table>"
        return bare(f"Sky on {day}", table, [(f"/sky/{day + timedelta(1)}", "Next day")])

    server = Simulation(site, 0)
    assert len(server.crawl(max_pages=2000)) > 365
    assert server.stats["finish_reason"] == "finished"
