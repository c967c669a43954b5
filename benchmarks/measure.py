"""Times a whole process, with all that it starts."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import psutil

CONCURRENCY = 16
_SECONDS_A_SAMPLE = 0.5
# A child starts with its parent's peak memory, so the parent has to be a small one.
_LAUNCHER = """
import json, os, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
began = time.perf_counter()
onto_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=onto_stderr)
_, status, usage = os.wait4(pid, 0)
wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
print(json.dumps([wall, cpu, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)]))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of all processes' resident sets together

    def __str__(self):
        return f"{self.wall:7.2f} s wall {self.cpu:7.2f} s CPU {self.megabytes:5.0f} MB"


def measure(command, folder, codes=(0,), memory_cap=0, says=""):
    """`says` is a pattern that has to be in what the command prints."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, str(memory_cap), *map(str, command)]
    pipes, together = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}, 0
    with psutil.Popen(launcher, cwd=folder, text=True, **pipes) as process:
        while True:
            try:
                out, log = process.communicate(timeout=_SECONDS_A_SAMPLE)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    sizes = [each.memory_info().rss for each in process.children(recursive=True)]
                    together = max(together, sum(sizes) / 2**20)
    wall, cpu, largest, code = json.loads(out)
    if code not in codes:
        raise SystemExit(f"{command} exited with {code}:\n{log[-2000:]}")
    if not re.search(says, log):
        raise SystemExit(f"{command} did not say {says!r}:\n{log[-2000:]}")
    return Cost(wall, cpu, max(largest, together))


def sitecrawler(*arguments):
    return [sys.executable, "-m", "sitecrawler", *arguments]


def crawl_command(url, *more, concurrency=CONCURRENCY):
    settings = ["-s", f"CONCURRENT_REQUESTS_PER_DOMAIN={concurrency}", "-s", "JOBDIR=job"]
    return sitecrawler("crawl", "site", "-a", f"start_url={url}", *settings, *more)
