import subprocess
import sys

import pytest


@pytest.fixture
def run_scrapy(tmp_path):
    """Scrapy's own command, outside our project."""

    def run(*arguments):
        quiet = ["-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"]
        command = [sys.executable, "-m", "scrapy", *arguments, *quiet]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-4000:]
        return done.stderr

    return run
