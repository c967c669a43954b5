"""The command to run next, written so that it runs as printed."""

import itertools
import os
import re
import shlex
import sys
from collections.abc import Sequence

from scrapy.settings import BaseSettings

from sitecrawler.cli import looks_like_url
from sitecrawler.cli.flags import first_operand
from sitecrawler.config.secrets import UrlTokens
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.stores import is_shared
from sitecrawler.settings import COMMANDS_MODULE
from sitecrawler.utils.program import our_program, program, redis_options
from sitecrawler.utils.spelling import Style, spelt, style
from sitecrawler.utils.started import SITECRAWLER, started_as

_MAY_BE_SECRET = re.compile(
    r":[^/]*@[^/]|^-H|^(?:--?\w*=?)?[\w-]*(?:header|pass|secret|token|key|httpauth|redis_params)"
    r"|password=",
    re.IGNORECASE,
)
_PROXY_WITH_A_USER = re.compile(r"proxy[=\0][^\0]*@")
_APPENDS = re.compile(r"^(?:-o|--output(?:=|$))")


class Advice:
    """The advice at the end of a run, in the style of the command line that started it.

    `command` and `words` are that command's name and arguments, where they are known.
    """

    def __init__(self, command: str = "", words: Sequence[str] = ()):
        self._command = command
        self._words = list(words)
        self._is_fresh = False

    def leave_out_fresh(self) -> None:
        """Keep --fresh out of the command to resume with, as the new crawl has taken over."""
        kept: list[str] = []
        for word in self._words:
            if word.startswith("fresh=") and kept[-1:] == ["-a"]:
                kept.pop()
            elif not re.fullmatch(r"--fresh(=.*)?|-afresh=.*", word):
                kept.append(word)
        self._words, self._is_fresh = kept, True

    def next_step(
        self,
        ending: Ending,
        name: str,
        settings: BaseSettings,
        has_new_results: bool,
        table: str,
        is_audit: bool,
        is_replay: bool,
    ) -> list[str]:
        """Return the lines that say how to resume the crawl, or what to do with its results.

        `has_new_results` is false if the crawl had finished before this run. `table` is the table
        to suggest for export, if there is one.
        """
        if ending.code and is_replay:
            return ["a replay starts afresh each time, so to try again, run it as before"]
        if ending.code:
            return self._resume(ending, name, settings)
        table = "pages" if is_replay else table  # its report would have no findings on links
        return [self._after_the_end(name, settings, has_new_results, table, is_audit)]

    def _after_the_end(
        self, name: str, settings: BaseSettings, has_new_results: bool, table: str, is_audit: bool
    ) -> str:
        if not has_new_results:
            place = "-a crawl_id" if is_shared(settings) else "-s JOBDIR"
            return spelt(
                "to crawl it again, add -a fresh=true; to get what has changed since, run it with "
                f"a new {place} and -a since={shlex.quote(name)}"
            )
        shared = is_shared(settings)
        if style() is Style.PYTHON:
            opened = f"sitecrawler.open_crawl({name!r}{', settings' * shared})"
            return f"{opened}.table({table or ('broken' if is_audit else 'pages')!r})"
        has_our_commands = settings["COMMANDS_MODULE"] == COMMANDS_MODULE
        reader = program() if has_our_commands else our_program()
        crawl = shlex.quote(os.path.abspath(name) if self._is_scrapyd_job and not shared else name)
        redis = redis_options(settings) if shared else ""
        if redis is not None and (
            is_audit or (settings.getdict("FEEDS") and not (table or shared))
        ):
            # With -O, `report` would overwrite any file. Without it, only an earlier report.
            output = " -O report.html" * (not os.path.lexists("report.html"))
            return f"{reader} report {crawl}{output}{redis}"
        table = table or "pages"
        if redis is None:
            return f"for all workers' {table}, use export with the crawl {name} and the same Redis"
        names = (f"{table}{f'-{number}' * (number > 1)}.csv" for number in itertools.count(1))
        free = next(each for each in names if not os.path.lexists(each))
        return f"{reader} export {crawl} {table} -O {free}{redis}"

    @property
    def _is_scrapyd_job(self) -> bool:
        return any(word.startswith("_job=") for word in (*self._words, *sys.argv))

    def _resume(self, ending: Ending, name: str, settings: BaseSettings) -> list[str]:
        options = []
        if not (is_shared(settings) or settings["JOBDIR"]):
            options.append(f"-s JOBDIR={shlex.quote(name)}")
        if ending.reason == "page_cap":
            options.append("-a max_pages=0")
        more, without = list(map(spelt, options)), spelt(" without -a fresh=true") * self._is_fresh
        if style() is Style.PYTHON:
            added = f", with {' and '.join(more)}" * bool(more)
            return [f"to resume, make the same call{without}{added}"]
        added = without + f", and add {' '.join(more)}" * bool(more)
        if self._is_scrapyd_job:
            return [f"to resume, schedule the same job again{added}"]
        is_piped = any(word.rpartition("=")[2] == "-" or "/dev/" in word for word in self._words)
        has_secret = any(map(_MAY_BE_SECRET.search, self._words)) or UrlTokens(self._words)
        has_proxy_user = _PROXY_WITH_A_USER.search("\0".join(self._words))
        if not self._words or is_piped or has_secret or has_proxy_user:
            return [f"to resume, run the same command{added}"]
        words = [_APPENDS.sub("-O", word) for word in self._words]
        place = first_operand(words)
        names_a_spider = place is not None and not looks_like_url(words[place])
        is_implied = started_as() == SITECRAWLER and self._command == "crawl" and not names_a_spider
        command = shlex.join(words if is_implied else [self._command, *words])
        return ["to resume, run", " ".join([program(), command, *more])]
