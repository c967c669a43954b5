import random
import re
import shlex

import pytest

from fixtures.pages import page, word
from fixtures.waiting import wait_until
from sitecrawler.features.patterns.busiest import busiest
from sitecrawler.features.patterns.sample import SIZE, Sample, sample_in

HOME = "https://site.test"


def facets(rng):
    names = rng.sample(["colour", "size", "brand", "sort"], rng.randint(1, 3))
    return "&".join(f"{name}={word(rng)}" for name in names)


ASTRAY = {
    "a calendar's query": lambda n, rng: f"{HOME}/events/?month={2000 + n}-01",
    "a calendar's path": lambda n, rng: f"{HOME}/events/{2000 + n}/01" + "/02" * (n % 3 > 0),
    "facets": lambda n, rng: f"{HOME}/shop{rng.choice(['', '/a', '/b', '/c'])}?{facets(rng)}",
    "tags": lambda n, rng: f"{HOME}/tag/{word(rng)}",
    "tags among posts": lambda n, rng: f"{HOME}/blog/tag/{word(rng)}/",
    "tags with pages": lambda n, rng: f"{HOME}/tag/{'abcdefg'[n % 7]}/page/{n}/",
    "tags in languages": lambda n, rng: f"{HOME}/{('en', 'de', 'fr')[n % 3]}/tag/{word(rng)}",
    "a deep section": lambda n, rng: f"{HOME}/docs/c++/v1/{word(rng)}/{word(rng)}.html",
    "one parameter": lambda n, rng: f"{HOME}/{word(rng)}/?replytocom={n}",
    "a wiki's tools": lambda n, rng: f"{HOME}/index.php?title={word(rng)}&action=edit",
    "one host": lambda n, rng: f"https://big.site.test:8443/{'abc'[n % 3]}/{word(rng)}",
}


@pytest.mark.parametrize("kind", ASTRAY)
def test_the_first_pattern_has_the_stray_urls_and_no_other(kind):
    rng = random.Random(kind)
    real = [HOME + "/", HOME + "/events/", HOME + "/shop", HOME + "/docs/c++/v2/intro.html"]
    real += [f"{HOME}/blog/{word(rng)}-{word(rng)}/" for _ in range(86)]
    real += [f"{HOME}/shop/item/{n}" for n in range(80)]
    real += [f"https://{word(rng)}.site.test/" for _ in range(10)]
    real += [f"{HOME}/index.php?title={word(rng)}" for _ in range(20)]
    stray = [ASTRAY[kind](n, rng) for n in range(600)]
    first = busiest(rng.sample(real + stray[:300], 500), 3)[0]
    assert [url for url in real + stray if re.search(first.pattern, url)] == stray
    assert first.share == 0.6
    alone = busiest(stray[:500], 3, real)[0]  # once the real pages have run out
    assert alone.share == 1 and not re.search(alone.pattern, HOME + "/shop/item/1")


@pytest.mark.parametrize("seed", range(20))
def test_any_urls_give_expressions_with_their_true_shares(seed):
    rng = random.Random(seed)
    parts = ["/", "/", "?", "&", "=", "#", "a", "1", "2-3", "(", "[", "\\d+", "'", "%C3%A9", "."]
    kinds = ["".join(rng.choices(parts, k=rng.randint(0, 9))) for _ in range(5)]
    urls = [f"http://[::1]:1/{rng.choice(kinds)}{rng.choice(parts)}" for _ in range(seed * 5)]
    for each in busiest(urls, 5):
        [pattern] = shlex.split(each.quoted)
        assert each.share == sum(bool(re.search(pattern, url)) for url in urls) / len(urls)


def test_the_sample_stays_small_and_fair_over_many_runs():
    notes = {}
    for run in range(20):
        sample, others = Sample(), sample_in(notes)
        sample.trim(others)
        for number in range(run * 1000, run * 1000 + 1500):  # a third is repeated, as after a kill
            sample.add(f"{HOME}/{'early' if number < 15_000 else 'late'}/{number}")
        sample.trim(others)
        notes[sample.note_name] = "\n".join(sample.urls)
    assert sum(len(text.splitlines()) for text in notes.values()) < 5 * SIZE
    shares = [each.share for each in busiest(sample_in(notes), 2)]
    assert shares == pytest.approx([15_000 / 20_500, 5_500 / 20_500], abs=0.04)


def tagged_site():
    paths = [f"/tag/t-{a}{b}" for a in "abcde" for b in "abcdef"] + [f"/p/{n}" for n in range(9)]
    return {"/": page("home", *paths)} | {path: page(path) for path in paths}


def shown(text):
    found = re.findall(r"(\d+)% (?:of requests match )?('[^']*')", text)
    return {
        shlex.split(pattern)[0].partition(":")[2].lstrip("0123456789"): int(n)
        for n, pattern in found
    }


def test_status_adds_up_the_runs_and_its_pattern_serves_as_exclude(serve, either):
    server = serve(tagged_site())
    either.run(server.url, max_pages=25)
    assert "Patterns:" not in either.run(server.url, max_pages=0).log
    status = either.command("status").out
    assert shown(status) == {"/tag/": 75, r"/p/\d+(/|$)": 22}
    either.name += "-again"
    either.run(server.url, "--exclude", *shlex.split(re.search("75% (.*)", status)[1]))
    assert len(either.feed()) == 10


def test_the_log_and_status_have_them_while_a_fleet_runs(serve, shared):
    server, log = serve(tagged_site()), shared.folder / "log"
    server.stall_after = 30
    options = {"feed": None, "LOGSTATS_INTERVAL": 0.1, "LOG_FILE": log}
    workers = [shared.start(server.url, **options) for _ in range(2)]
    wait_until(lambda: log.exists() and "/tag/" in shown(log.read_text()))
    wait_until(lambda: "/tag/" in shown(shared.command("status").out))
    server.stall_after = None
    assert [worker.result().code for worker in workers] == [0, 0]
    assert shown(shared.command("status").out) == {"/tag/": 75, r"/p/\d+(/|$)": 22}
