"""The folder of a replay's own ledger. Each run replaces the last one's, and is never resumed."""

import re
from contextlib import closing
from pathlib import Path

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.config.arguments import SITE
from sitecrawler.ledger.notes import replayed_in
from sitecrawler.ledger.sqlite.archive import SqliteArchive
from sitecrawler.ledger.sqlite.folder import DATABASE, take_lock
from sitecrawler.ledger.stores import NEVER_SHARED, is_folder, is_shared, store_errors
from sitecrawler.utils.errors import RefusedError, StateError


def choose_folder(settings: BaseSettings, name: str, crawl_id: str | None, spider: str) -> str:
    """Return the folder for a replay of the named crawl. A project's JOBDIR is for its crawls."""
    is_typed = (settings.getpriority("JOBDIR") or 0) >= SETTINGS_PRIORITIES["cmdline"]
    is_local, source = is_folder(settings, name), Path(name).expanduser().resolve()
    parts = [source.name if is_local else name, *[spider] * (spider != SITE.name), "replay"]
    default = Path("crawls", crawl_id or re.sub(r"[^\w.]+", "-", "-".join(parts)))
    folder = str((is_typed and settings["JOBDIR"]) or default)
    if Path(folder).expanduser().resolve() == source if is_local else crawl_id == name:
        flag = "--job" if is_local else "--crawl-id"
        raise RefusedError(
            f"{flag} names {name}, the crawl to replay, which a replay never changes. "
            f"Leave {flag} out, or give it another name."
        )
    return folder


def clear_folder(settings: BaseSettings) -> None:
    """Make JOBDIR ready for a new ledger. Refuse it if it holds any crawl but a replay."""
    name = settings["JOBDIR"]
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / DATABASE).exists():
            with store_errors(name):
                _remove_replay(name, folder)
        if is_shared(settings):
            (folder / NEVER_SHARED).touch()
    except OSError as error:
        raise StateError(
            f"Cannot use the folder {name} for the replay: {error.strerror}. "
            "Name a writable one with -s JOBDIR=DIR."
        ) from None


def _remove_replay(name: str, folder: Path) -> None:
    with closing(SqliteArchive(name, untouched=True)) as archive:
        if not replayed_in(archive.notes()):
            raise RefusedError(
                f"{name} holds a crawl, which a replay would replace. Give --job another folder."
            )
    if not (lock := take_lock(folder, patience=0.5)):
        raise RefusedError(
            f"Another process is using the replay in {name}. Wait for it, or give --job another "
            "folder."
        )
    with closing(lock):
        # The log goes first, so that a kill cannot leave it to the next database.
        for path in sorted(folder.glob(DATABASE + "*"), reverse=True):
            path.unlink()
