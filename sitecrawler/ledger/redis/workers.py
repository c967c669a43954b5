"""Tells which workers of a shared crawl are alive."""

import json
import time
from typing import Any

from sitecrawler.ledger.redis.keys import Keys
from sitecrawler.utils.log import logger


def live_workers(client: Any, keys: Keys) -> dict[str, str]:
    """Return each worker's status. One that was killed is among them until its lease expires."""
    key = keys.common["workers"]
    now = int(client.eval("return redis.call('TIME')", 1, key)[0])
    enrolled = {name.decode(): json.loads(value) for name, value in client.hgetall(key).items()}
    return {name: status for name, (expiry, status) in sorted(enrolled.items()) if expiry > now}


def shows_life(client: Any, keys: Keys) -> bool:
    """Wait until a worker renews its lease or leaves, or until all leases have expired."""
    before = client.hgetall(keys.common["workers"])
    if not (workers := live_workers(client, keys)):
        return False
    logger.info("Waiting to see whether these workers are alive: %s", ", ".join(workers))
    while live_workers(client, keys) and client.hgetall(keys.common["workers"]) == before:
        time.sleep(0.05)
    return bool(client.hgetall(keys.common["workers"]) != before)
