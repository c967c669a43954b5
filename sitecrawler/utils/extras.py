"""Refuses work whose library is not installed."""

from importlib import import_module

from sitecrawler.utils.errors import RefusedError

# Each extra's library, as a refusal names it, and the modules that must be there.
_EXTRAS = {
    "redis": ("scrapy-redis", ["scrapy_redis"]),
    "pdf": ("pypdfium2", ["pypdfium2"]),
    "warc": ("warcio", ["warcio"]),
    "parquet": ("pyarrow", ["pyarrow"]),
    "xlsx": ("xlsxwriter", ["xlsxwriter"]),
    "render": ("Playwright", ["playwright.async_api", "psutil"]),
}


def require_extra(extra: str, wanted_by: str) -> None:
    library, modules = _EXTRAS[extra]
    try:
        for name in modules:
            import_module(name)
    except ImportError:
        raise RefusedError(
            f"{wanted_by} needs the {extra} extra, sitecrawler[{extra}], which brings "
            f"{library}. In the project's folder, run: pip install '.[{extra}]'"
        ) from None
