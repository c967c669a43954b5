"""Starts a crawl, or takes a stored one up again."""

import os
import socket
import time

from sitecrawler.frontier.frontier import Run
from sitecrawler.frontier.review import requeue, requeue_group
from sitecrawler.model.reasons import PENDING, SETTINGS_BEHIND, Outcome
from sitecrawler.model.records import DEAD_LETTERS, REFUSED, Entry, total
from sitecrawler.policy.symptoms import without_wall
from sitecrawler.policy.urls import url_id
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted


async def open_run(run: Run) -> None:
    ledger, arguments = run.ledger, run.arguments
    scope = f"Crawling {arguments.start_url}. Scope: {arguments.scope.describe()}."
    if not arguments.include and (folder := arguments.scope.folder_pattern()):
        scope += f" To keep to this folder, add -a 'include={folder}'"
    logger.info("%s", scope)

    notes = await ledger.notes()
    tallies = run.tallies = await ledger.tally()
    run.pacer.restore(notes)
    run.cookies.restore(notes.get("cookies", []))
    await run.traps.sync()
    if fields := arguments.fields.names:
        arguments.fields.order_as(notes.get("fields", fields))
        run.fields_matched = {name for name in fields if "matched " + name in notes}
        await ledger.note("fields", arguments.fields.names)
    await ledger.note("ended", None)
    await ledger.note("process", f"process {os.getpid()} on {socket.gethostname()}")
    await ledger.note("began", notes.get("began", time.time()))

    start = Entry(url_id(arguments.start_url), arguments.start_url, facts={"start": True})
    pages, waiting = total(tallies, Outcome.PAGE), total(tallies, *PENDING)
    if pages or waiting:
        verb = "Joining" if ledger.fleet else "Resuming"
        logger.info(
            "%s %s: %s, %s queued", verb, ledger.name, counted(pages, "page"), f"{waiting:,}"
        )
    elif failed := await ledger.get(start.id):
        start.counted = failed.counted
        if failed.outcome not in (*PENDING, Outcome.PAGE):
            await requeue(run, [start], failed.outcome)
    else:
        await ledger.enqueue([start])

    limits = {
        name: str(run.crawler.settings[name])
        for names in SETTINGS_BEHIND.values()
        for name in names
    }
    before = notes.get("settings", limits)
    for reason, names in SETTINGS_BEHIND.items():
        if any(before.get(name) != limits[name] for name in names):
            await requeue_group(run, reason)
    if arguments.retry_dead:
        await requeue_group(run, DEAD_LETTERS)
        await requeue_group(run, REFUSED)
        # The refused URLs get another turn, and say again if the wall still stands.
        await ledger.note("warnings", without_wall(notes.get("warnings", ())))
    await ledger.note("settings", limits)
    await ledger.flush()
