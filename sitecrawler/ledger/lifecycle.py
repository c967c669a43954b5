"""Every change of state that a URL can undergo.

    discover -> admit -> lease -> fetch -> extract -> assess -> emit -> commit

- Only the frontier calls `advance`. A store makes three of these moves itself, since they must be
  atomic: it leases, it takes back an abandoned lease, and it queues a skipped URL that is found
  again in a better way.
- Only a leased URL can gain content, so no two workers store the same one.
- No row is taken back while a run lasts. Only a resume of a blocked crawl withdraws one, before it
  writes its feed.
"""

from sitecrawler.ledger import results
from sitecrawler.ledger.records import PENDING, READ, Entry, Outcome

_Moves = dict[type[results.Result], Outcome]

_ANOTHER_TURN: _Moves = {
    results.Deferred: Outcome.QUEUED,
    results.Retry: Outcome.WAITING,
    results.Leased: Outcome.LEASED,
}

TRANSITIONS: dict[Outcome, _Moves] = {
    Outcome.QUEUED: {
        results.Leased: Outcome.LEASED,
        results.Skipped: Outcome.SKIPPED,
        results.Probed: Outcome.PROBE,
        results.Retry: Outcome.WAITING,
    },
    Outcome.UNREAD: {results.Leased: Outcome.LEASED},
    Outcome.WAITING: {results.Leased: Outcome.LEASED, results.Retry: Outcome.WAITING},
    Outcome.LEASED: {
        **_ANOTHER_TURN,
        results.Unqueued: Outcome.UNREAD,
        results.Stored: Outcome.PAGE,
        results.Undecided: Outcome.UNDECIDED,
        results.Variant: Outcome.VARIANT,
        results.Answered: Outcome.CALLBACK,
        results.Listed: Outcome.SITEMAP,
        results.Checked: Outcome.CHECKED,
        results.Unverified: Outcome.UNVERIFIED,
        results.Duplicate: Outcome.DUPLICATE,
        results.Redirected: Outcome.REDIRECT,
        results.Broken: Outcome.BROKEN,
        results.Dead: Outcome.DEAD,
        results.Skipped: Outcome.SKIPPED,
    },
    # A chain's verdict is known only at its end, and then goes back to its earlier hops.
    Outcome.REDIRECT: {
        **_ANOTHER_TURN,
        results.Redirected: Outcome.REDIRECT,
        results.Broken: Outcome.BROKEN,
        results.Skipped: Outcome.SKIPPED,
        results.Blocked: Outcome.REDIRECT,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.BROKEN: {
        **_ANOTHER_TURN,
        results.Redirected: Outcome.REDIRECT,
        results.Blocked: Outcome.BROKEN,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.DEAD: _ANOTHER_TURN,
    Outcome.CHECKED: {results.Retry: Outcome.WAITING},  # when more of its answer is needed
    Outcome.UNVERIFIED: {results.Retry: Outcome.WAITING},
    Outcome.SKIPPED: {
        **_ANOTHER_TURN,
        results.Blocked: Outcome.SKIPPED,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.SITEMAP: {results.Leased: Outcome.LEASED},  # another sitemap's chain passes it
    # It is leased again for its verdict, and not fetched.
    Outcome.UNDECIDED: {results.Retry: Outcome.WAITING},
    Outcome.VARIANT: {
        results.Retry: Outcome.WAITING,  # the same, if its proof no longer holds
        results.Blocked: Outcome.VARIANT,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.PROBE: {results.Probed: Outcome.PROBE},
    Outcome.PAGE: {results.Blocked: Outcome.PAGE, results.Withdrawn: Outcome.SKIPPED},
    Outcome.DUPLICATE: {results.Blocked: Outcome.DUPLICATE, results.Withdrawn: Outcome.SKIPPED},
    Outcome.CALLBACK: {},
}


class TransitionError(Exception):
    pass


def advance(entry: Entry, result: results.Result) -> Entry:
    outcome = TRANSITIONS[entry.outcome].get(type(result))
    if outcome is None:
        raise TransitionError(f"{entry.url} is {entry.outcome}, and cannot take {result}")
    entry.outcome, entry.reason, entry.group = outcome, result.reason, result.group
    entry.due = result.delay if isinstance(result, results.Retry) else 0
    return entry


def can_be_requeued(entry: Entry) -> bool:
    return entry.outcome not in PENDING | READ and results.Retry in TRANSITIONS[entry.outcome]
