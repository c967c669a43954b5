"""The state machine of a URL: every state that its record can have, and every move between them.

A record's state is its `Outcome`. Code that has reached a conclusion about a URL returns a
`Result`, the frontier passes it to `advance`, and `TRANSITIONS` gives the next state. A move that
the table lacks is a bug, and raises `TransitionError`.

    QUEUED  --+                +--> PAGE, VARIANT, DUPLICATE, REDIRECT, BROKEN, DEAD, SKIPPED, ...
    UNREAD  --+--> LEASED -----+--> QUEUED, UNREAD or WAITING, for another turn
    WAITING --+                +--> UNDECIDED --> WAITING

A URL is pending in the first four states. QUEUED is a URL that waits by rank, UNREAD a sitemap
that the queue has not needed yet, and WAITING a URL that is due at a set time. A worker leases a
URL, fetches it, enqueues its links, and commits it last. If the worker dies before that, the lease
is taken back and the URL is WAITING, so a crash repeats work and loses none.

An UNDECIDED page has been fetched, but its items are held in the ledger. When its verdict is due,
it is leased again through WAITING, and is judged from what was stored. Most other outcomes can be
revised too: a dead letter is retried, or a skipped URL is queued when its trap reopens.

These rules always hold:

- Only the frontier calls `advance`. A store makes three moves itself, since they must be atomic:
  it leases a URL, it takes back an abandoned lease, and it queues a skipped URL that is found again
  with a lower penalty.
- Only a leased URL can gain content, so no two workers store the same one.
- No row is taken back while a run lasts. Only a resume withdraws one, before it writes its feed:
  that of a blocked crawl, or one with a correction.

A correction, which is a resume with other patterns or more start URLs, stands outside this table.
It has the crawl to itself, and replaces whole records. A URL that is no longer wanted is *set
aside*: it is SKIPPED, and keeps its state for the day on which it is wanted again.
"""

from collections.abc import Callable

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
    # A redirect chain's outcome is known only at its end, and is then copied to its earlier hops.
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
    Outcome.CHECKED: {results.Retry: Outcome.WAITING},  # if a check needs more of its body
    Outcome.UNVERIFIED: {results.Retry: Outcome.WAITING},
    Outcome.SKIPPED: {
        **_ANOTHER_TURN,
        results.Blocked: Outcome.SKIPPED,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.SITEMAP: {results.Leased: Outcome.LEASED},  # another sitemap redirects to it
    # An undecided page is leased again for its verdict, and is not fetched again.
    Outcome.UNDECIDED: {results.Retry: Outcome.WAITING, results.Undecided: Outcome.UNDECIDED},
    Outcome.VARIANT: {
        results.Retry: Outcome.WAITING,  # for a new verdict, if its proof no longer holds
        results.Blocked: Outcome.VARIANT,
        results.Withdrawn: Outcome.SKIPPED,
    },
    Outcome.PROBE: {results.Probed: Outcome.PROBE},
    Outcome.PAGE: {results.Blocked: Outcome.PAGE, results.Withdrawn: Outcome.SKIPPED},
    Outcome.DUPLICATE: {results.Blocked: Outcome.DUPLICATE, results.Withdrawn: Outcome.SKIPPED},
    Outcome.CALLBACK: {},
}


class TransitionError(Exception):
    """A result that the record's state does not allow."""


def advance(entry: Entry, result: results.Result) -> Entry:
    """Move the entry, in place, to the state that the result leads to."""
    outcome = TRANSITIONS[entry.outcome].get(type(result))
    if outcome is None:
        raise TransitionError(f"{entry.url} is {entry.outcome}, and cannot take {result}")
    entry.outcome, entry.reason, entry.group = outcome, result.reason, result.group
    entry.due = result.delay if isinstance(result, results.Retry) else 0
    return entry


def is_set_aside(entry: Entry | None) -> bool:
    return entry is not None and "before" in entry.facts


def queue_in(entry: Entry, group_for: Callable[[Entry], str] | None) -> Entry:
    """Give an entry that waits by rank the group from which it is to be leased, if there is one."""
    if group_for and entry.outcome in (Outcome.QUEUED, Outcome.UNREAD):
        entry.group = group_for(entry)
    return entry


def can_be_requeued(entry: Entry) -> bool:
    return entry.outcome not in PENDING | READ and results.Retry in TRANSITIONS[entry.outcome]
