"""What a feature declares about itself, in its package's `__init__.py`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sitecrawler.config.options import Option

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from sitecrawler.config.arguments import Arguments
    from sitecrawler.config.values import Config


@dataclass(frozen=True)
class Feature:
    """A feature's declaration. It is all that is imported of a feature that is off."""

    plugin: str = ""  # the import path of its `Plugin`
    is_on: Callable[["Arguments", "Config"], object] = lambda arguments, config: True
    options: Mapping[str, Sequence[Option]] = field(default_factory=dict)  # by heading of the help
    # `prepare` gets the arguments as they were given, and may change them and the settings.
    prepare: Callable[[dict[str, object], "Crawler"], None] = lambda given, crawler: None
    # `configure` gets the values of all arguments, and may add defaults or refuse a combination.
    configure: Callable[[dict[str, Any]], None] = lambda values: None
    # `identity` returns what has to stay the same for as long as the crawl is resumed.
    identity: Callable[["Arguments"], Mapping[str, Any]] = lambda arguments: {}
    # These parts of the identity may change all the same. Only then is the plug-in on.
    corrects: Sequence[str] = ()
    reporter: str = ""  # the import path of its `Reporter`
    # `was_on` tells from a stored crawl's notes whether the crawl used the feature.
    was_on: Callable[[Mapping[str, Any]], object] = lambda notes: True
    needs: Sequence[str] = ()  # the features whose code it imports
    # If this is set, then while the feature is on, no plug-ins run but its own and these features'.
    runs_only_with: Sequence[str] | None = None


def when_given(name: str) -> Callable[["Arguments", "Config"], object]:
    """Return an `is_on` for a feature that one argument switches on."""
    return lambda arguments, config: arguments.get(name)


def when_in_identity(name: str) -> Callable[[Mapping[str, Any]], object]:
    """Return a `was_on` for a feature that adds this argument to a crawl's identity."""
    return lambda notes: notes.get("identity", {}).get(name)


def is_of_the_whole_site(values: Mapping[str, Any]) -> bool:
    """Return whether a crawl with these arguments follows every link, to any depth."""
    is_bounded = values.get("max_depth") is not None or values.get("next_selector")
    return bool(values.get("follow", True) and not is_bounded)
