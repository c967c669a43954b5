"""Loads the features' declarations, and joins their options with the core's."""

from importlib import import_module
from typing import TYPE_CHECKING

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import CORE_OPTIONS, HEADINGS, MAX_WORDS, SELECTORS
from sitecrawler.features import ORDER
from sitecrawler.utils import spelling

if TYPE_CHECKING:
    from sitecrawler.config.arguments import Arguments
    from sitecrawler.config.values import Config


def _load() -> dict[str, Feature]:
    """Return the features in order, without any that needs one which is not in the list."""
    features = {name: import_module(f"sitecrawler.features.{name}").FEATURE for name in ORDER}
    while lacking := [name for name, each in features.items() if {*each.needs} - features.keys()]:
        del features[lacking[0]]
    return features


FEATURES = _load()
GROUPS = {
    heading: [
        option
        for options in (CORE_OPTIONS, *(feature.options for feature in FEATURES.values()))
        for option in options.get(heading, ())
    ]
    for heading in HEADINGS
}
OPTIONS = {option.name: option for group in GROUPS.values() for option in group}
ARGUMENTS = tuple(
    name for name, option in OPTIONS.items() if not (option.setting or name.startswith(SELECTORS))
)
OPTIONS[MAX_WORDS.name] = MAX_WORDS
spelling.add_options(OPTIONS.values())


def features_on(arguments: "Arguments", config: "Config") -> dict[str, Feature]:
    """Return the features whose plug-ins take part in a run, in order."""
    on = {name: each for name, each in FEATURES.items() if each.is_on(arguments, config)}
    for name, feature in list(on.items()):
        if feature.runs_only_with is not None:
            on = {other: on[other] for other in on if other in (name, *feature.runs_only_with)}
    return {name: each for name, each in on.items() if each.plugin}
