import sqlite3
from contextlib import closing

import pytest

from fixtures.demo import demo_site
from sitecrawler.ledger import results
from sitecrawler.ledger.lifecycle import TRANSITIONS, TransitionError, advance
from sitecrawler.ledger.records import Entry, Outcome


@pytest.mark.parametrize("outcome", [Outcome.PAGE, Outcome.QUEUED, Outcome.DEAD])
def test_only_a_leased_url_can_be_stored(outcome):
    with pytest.raises(TransitionError):
        advance(Entry("id", "url", outcome), results.Stored())


def test_every_change_in_a_real_ledger_is_in_the_table(serve, crawl):
    server = serve(demo_site())
    crawl.run(server.url, max_pages=1)
    with closing(sqlite3.connect(crawl.folder / crawl.name / "ledger.sqlite")) as database:
        database.executescript(
            "CREATE TABLE moves (before, after);"
            "CREATE TRIGGER spy AFTER UPDATE OF outcome ON urls WHEN old.outcome != new.outcome "
            "BEGIN INSERT INTO moves VALUES (old.outcome, new.outcome); END"
        )
        for _ in range(2):
            crawl.run(server.url, retry_dead=True, SITECRAWLER_RETRY_DELAY=0.01)
        moves = set(database.execute("SELECT * FROM moves"))
    allowed = {(before, after) for before in Outcome for after in TRANSITIONS[before].values()}
    assert len(moves) >= 12 and moves - allowed == set()
