"""Finds and reads scrapy.cfg as Scrapy does, for the commands that do not import it."""

import os
from configparser import ConfigParser
from pathlib import Path

ENVVAR = "SCRAPY_SETTINGS_MODULE"
_NAME = "scrapy.cfg"


def project_folder() -> Path | None:
    """Return the nearest folder, from here upwards, that has a scrapy.cfg."""
    here = Path().resolve()
    return next((each for each in (here, *here.parents) if (each / _NAME).exists()), None)


def config_files() -> list[Path]:
    """Return the files that may hold the configuration. A later one overrides an earlier one."""
    users = Path(os.environ.get("XDG_CONFIG_HOME") or Path("~/.config").expanduser())
    files = [Path("/etc", _NAME), users / _NAME, Path(f"~/.{_NAME}").expanduser()]
    return [*files, folder / _NAME] if (folder := project_folder()) else files


def read_config() -> ConfigParser:
    config = ConfigParser()
    config.read(config_files())
    return config
