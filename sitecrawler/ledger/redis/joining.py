"""Creates a shared crawl, or joins it if this worker's options agree with it.

A worker that brings a correction has to have the crawl to itself. It is refused while workers with
the old arguments live, and those with the new ones wait until it has rewritten the records.
"""

import json
import time
import uuid
from contextlib import suppress
from typing import Any, NamedTuple

from sitecrawler.config.arguments import Arguments
from sitecrawler.ledger.formats import FORMAT_VERSION, check_format, upgrade_partitions
from sitecrawler.ledger.identity import CORRECTION, check_identity, differences, needs_correction
from sitecrawler.ledger.redis.clients import REDIS_ERRORS, Clients
from sitecrawler.ledger.redis.connection import vanished
from sitecrawler.ledger.redis.keys import MOST_PARTITIONS, Keys, crawl_ids, generations_of
from sitecrawler.ledger.redis.scripts import JOIN
from sitecrawler.ledger.redis.workers import live_workers, shows_life
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

_WAY_OUT = "give another crawl_id"


class Joined(NamedTuple):
    """The crawl that a worker has joined."""

    keys: Keys
    token: str  # by which later calls detect that keys are lost
    start_url: str


def join(
    client: Any,
    clients: Clients,
    arguments: Arguments,
    worker: str,
    lease_seconds: float,
    keys: Keys | None = None,
) -> Joined:
    """Enrol the worker in the crawl with these keys, by default the one that has the name."""
    name, identity = arguments.crawl_id, arguments.identity()
    keys = keys or _current_keys(client, name)
    gone_at, older, saw_life = time.monotonic() + lease_seconds, None, False
    spelling = json.dumps(identity, sort_keys=True).encode()
    # A correction notes the identity without spaces, so a crawl that has these texts never had one.
    seen = spelling, spelling, 1
    while True:
        reply = client.eval(
            JOIN.text,
            len(keys.common),
            *keys.common.values(),
            own_token := uuid.uuid4().hex,
            FORMAT_VERSION,
            MOST_PARTITIONS if clients.is_cluster else 1,
            json.dumps(identity, sort_keys=True),
            arguments.max_pages,
            worker,
            lease_seconds,
            int(bool(arguments.get("fresh"))),
            *seen,
        )
        is_enrolled, noted, correction, token, version, partitions, running, cap, is_ready = reply
        check_format(name, int(version))
        notes = {"identity": json.loads(noted), CORRECTION: json.loads(correction)}
        first = check_identity(name, notes["identity"], identity, _WAY_OUT)
        if is_enrolled:
            break
        arguments = arguments.led_by(first)
        identity = arguments.identity()
        changed = " and ".join(differences(json.loads(running), identity))
        may_share = not (changed or needs_correction(notes, identity))
        if seen != (seen := (running, noted, int(may_share))):
            continue
        if int(version) < FORMAT_VERSION:
            # An older release cannot read our records, so its workers have to be gone first.
            before, older = older, client.hgetall(keys.common["workers"])
            if before is None:
                logger.info(
                    "Waiting to see whether the older release's workers of %s are gone", name
                )
            elif older.items() - before.items() and _is_older(client, keys):
                raise RefusedError(
                    f"Workers of an older release are running the crawl {name}. Stop them or let "
                    "them finish, then run this command again."
                )
            elif older and time.monotonic() > gone_at and _is_older(client, keys):
                client.hdel(keys.common["workers"], *older)
        elif may_share:
            raise RefusedError(
                f"The workers of the crawl {name} run with max_pages={int(cap)}, and this "
                f"command has max_pages={arguments.max_pages}. Give the same, or let them stop."
            )
        elif changed:
            if saw_life:
                raise RefusedError(
                    f"The workers of the crawl {name} run with another {changed}. Give the same "
                    f"{changed} to join them. To change it, stop them all, then start them with "
                    "the new arguments."
                )
            saw_life = shows_life(client, keys)
        time.sleep(0.2)
    keys = Keys(name, upgrade_partitions(partitions), keys.generation)
    for partition in keys.partitions:
        if not is_ready:
            client.hsetnx(partition["meta"], "token", token)
        if client.hget(partition["meta"], "token") != token:
            client.hdel(keys.common["workers"], worker)
            raise vanished(name, clients.address)
    client.hset(keys.common["meta"], "ready", 1)
    if token.decode() == own_token and not arguments.given_crawl_id:
        _mention_earlier_crawls(client, arguments)
    return Joined(keys, token.decode(), first)


def _current_keys(client: Any, name: str) -> Keys:
    current, other = generations_of(client, name)
    if other and shows_life(client, other):
        current, other = generations_of(client, name)  # the draft may have taken over meanwhile
        if other and live_workers(client, other):
            raise RefusedError(
                f"Workers are starting the crawl {name} afresh. To join them, add -a fresh=true."
            )
    return current


def _mention_earlier_crawls(client: Any, arguments: Arguments) -> None:
    """Name the crawls that this new one could have resumed, had the start URLs not named it."""
    is_of_several = len(arguments.start_urls) > 1 or arguments.url_list
    with suppress(*REDIS_ERRORS):  # its user may not be allowed to SCAN
        for name in crawl_ids(client) if is_of_several else ():
            noted = client.hget(generations_of(client, name)[0].common["notes"], "identity")
            if noted and name != arguments.crawl_id and _could_resume(arguments, json.loads(noted)):
                logger.warning(
                    "This is a new crawl, %s, as its name comes from the start URLs. To go on with "
                    "the one that has only some of them instead, add --crawl-id %s",
                    arguments.crawl_id,
                    name,
                )


def _could_resume(arguments: Arguments, stored: dict[str, Any]) -> bool:
    try:
        return arguments.starts_at(check_identity("", stored, arguments.identity(), _WAY_OUT))
    except RefusedError:
        return False


def _is_older(client: Any, keys: Keys) -> bool:
    """Whether the crawl still has an older format. Another worker may just have migrated it."""
    return int(client.hget(keys.common["meta"], "format")) < FORMAT_VERSION
