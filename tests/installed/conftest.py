"""The product as a user has it: a wheel, installed into an environment of its own."""

import fcntl
import os
import sys

import pytest

from fixtures.installed import Installed, copy_repository, environment_without_the_project, run
from fixtures.projects import Project


@pytest.fixture(scope="session")
def wheel_python(tmp_path_factory):
    """The Python that has the wheel. The first xdist worker to ask installs it for all."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wheel"
    folder.mkdir(exist_ok=True)
    python = folder / "env/bin/python"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not python.with_name("sitecrawler").exists():
            environment_without_the_project(folder / "env")
            clone = copy_repository(folder / "clone")
            run(sys.executable, "-m", "build", "--wheel", cwd=clone)
            Installed(python, folder).install(*clone.glob("dist/*.whl"))
    return python


@pytest.fixture
def installed(wheel_python, tmp_path):
    """The installed commands, in an empty folder."""
    return Installed(wheel_python, tmp_path)


@pytest.fixture
def project(installed):
    """A project that `scrapy startproject` has made in the folder of `installed`."""
    installed.scrapy("startproject", "shop", ".")
    return Project(installed.folder)
