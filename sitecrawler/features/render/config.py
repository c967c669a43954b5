"""The settings of a crawl that renders, checked once."""

from sitecrawler.config.values import Config

_LIMITS = ("TIMEOUT", "TIMEOUT_NO_ITEM", "ITEMCOUNT", "PAGECOUNT", "PAGECOUNT_NO_ITEM")


class RenderConfig:
    """The checked settings that rendering reads."""

    def __init__(self, config: Config) -> None:
        number, settings = config.number, config.settings
        self.render_concurrency = number("SITECRAWLER_RENDER_CONCURRENCY", int, 1)
        self.render_timeout = number("SITECRAWLER_RENDER_TIMEOUT", float, 1)
        self.render_scrolls = number("SITECRAWLER_RENDER_SCROLLS", int)
        self.render_presses = number("SITECRAWLER_RENDER_PRESSES", int)
        self.render_memory = number("SITECRAWLER_RENDER_MEMORY_MB", int, 400) * 2**20
        self.user_agent = str(settings["USER_AGENT"] or "")
        self.max_size, self.backoff = config.max_size, config.backoff
        # A CLOSESPIDER limit could end the run with pages still held, so none is held under one.
        self.waits_for_samples = not any(settings.getfloat(f"CLOSESPIDER_{x}") for x in _LIMITS)
