"""Creates a shared crawl, or joins it if this worker's options agree with it."""

import json
import uuid
from contextlib import closing

from sitecrawler.config.arguments import Arguments
from sitecrawler.model.errors import RefusedError
from sitecrawler.model.records import FORMAT_VERSION
from sitecrawler.store.identity import check_format, check_identity
from sitecrawler.store.redis.clients import Clients
from sitecrawler.store.redis.connection import COMMON, vanished
from sitecrawler.store.redis.keys import Keys


def join(
    clients: Clients, keys: Keys, arguments: Arguments, worker: str, lease_seconds: float
) -> str:
    """Return the crawl's token, by which every later call tells that its keys are still there."""
    name, identity = arguments.crawl_id, arguments.identity()
    with closing(clients.blocking()) as client, clients.refusing():
        [(token, version, stored, max_pages, is_ready)] = client.eval(
            COMMON.text,
            len(keys.common),
            *keys.common.values(),
            uuid.uuid4().hex,
            "join",
            FORMAT_VERSION,
            json.dumps(identity, sort_keys=True),
            arguments.max_pages,
            worker,
            lease_seconds,
        )
        check_format(name, int(version))
        check_identity(name, json.loads(stored), identity, "give another crawl_id")
        if int(max_pages) != arguments.max_pages:
            raise RefusedError(
                f"The workers of the crawl {name} run with max_pages={int(max_pages)}, and this "
                f"command has max_pages={arguments.max_pages}. Give the same, or let them stop."
            )
        for partition in keys.partitions:
            if not is_ready:
                client.hsetnx(partition["meta"], "token", token)
            if client.hget(partition["meta"], "token") != token:
                client.hdel(keys.common["workers"], worker)
                raise vanished(name, clients.address)
        client.hset(keys.common["meta"], "ready", 1)
    return str(token.decode())
