"""Refuses work whose library is not installed."""

from importlib import import_module

from sitecrawler.model.errors import RefusedError

_MODULES = {"pdf": "pypdfium2", "warc": "warcio", "parquet": "pyarrow", "xlsx": "xlsxwriter"}


def require_extra(extra: str, wanted_by: str) -> None:
    try:
        import_module(_MODULES[extra])
    except ImportError:
        raise RefusedError(
            f"{wanted_by} needs the {extra} extra, sitecrawler[{extra}], which brings "
            f"{_MODULES[extra]}. In the project's folder, run: pip install '.[{extra}]'"
        ) from None
