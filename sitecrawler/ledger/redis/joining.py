"""Creates a shared crawl, or joins it if this worker's options agree with it."""

import json
import time
import uuid
from typing import Any

from sitecrawler.config.arguments import Arguments
from sitecrawler.ledger.formats import FORMAT_VERSION, check_format, upgrade_partitions
from sitecrawler.ledger.identity import check_identity
from sitecrawler.ledger.redis.clients import Clients
from sitecrawler.ledger.redis.connection import vanished
from sitecrawler.ledger.redis.keys import MOST_PARTITIONS, Keys
from sitecrawler.ledger.redis.scripts import JOIN
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger


def join(
    client: Any, clients: Clients, arguments: Arguments, worker: str, lease_seconds: float
) -> tuple[Keys, str]:
    """Return the crawl's keys and its token, by which later calls detect that keys are lost."""
    name, identity = arguments.crawl_id, arguments.identity()
    keys, gone_at, older = Keys(name), time.monotonic() + lease_seconds, None
    spelling = json.dumps(identity, sort_keys=True).encode()
    while True:
        token, version, partitions, stored, max_pages, is_ready = client.eval(
            JOIN.text,
            len(keys.common),
            *keys.common.values(),
            uuid.uuid4().hex,
            FORMAT_VERSION,
            MOST_PARTITIONS if clients.is_cluster else 1,
            spelling,
            arguments.max_pages,
            worker,
            lease_seconds,
        )
        check_format(name, int(version))
        check_identity(name, json.loads(stored), identity, "give another crawl_id")
        if stored != spelling:  # the identity is the same, but the script compares only its text
            spelling = stored
            continue
        if int(version) == FORMAT_VERSION:
            break
        # An older release cannot read our records, so its workers have to be gone first.
        before, older = older, client.hgetall(keys.common["workers"])
        if before is None:
            logger.info("Waiting to see whether the older release's workers of %s are gone", name)
        elif older.items() - before.items() and _is_older(client, keys):
            raise RefusedError(
                f"Workers of an older release are running the crawl {name}. Stop them or let "
                "them finish, then run this command again."
            )
        elif older and time.monotonic() > gone_at and _is_older(client, keys):
            client.hdel(keys.common["workers"], *older)
        time.sleep(0.2)
    if int(max_pages) != arguments.max_pages:
        raise RefusedError(
            f"The workers of the crawl {name} run with max_pages={int(max_pages)}, and this "
            f"command has max_pages={arguments.max_pages}. Give the same, or let them stop."
        )
    keys = Keys(name, upgrade_partitions(partitions))
    for partition in keys.partitions:
        if not is_ready:
            client.hsetnx(partition["meta"], "token", token)
        if client.hget(partition["meta"], "token") != token:
            client.hdel(keys.common["workers"], worker)
            raise vanished(name, clients.address)
    client.hset(keys.common["meta"], "ready", 1)
    return keys, str(token.decode())


def _is_older(client: Any, keys: Keys) -> bool:
    """Whether the crawl still has an older format. Another worker may just have migrated it."""
    return int(client.hget(keys.common["meta"], "format")) < FORMAT_VERSION
