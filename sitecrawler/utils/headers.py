"""HTTP headers as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy.http import Headers


def header(headers: "Headers", name: str) -> str:
    return (headers.get(name) or b"").decode("latin-1").strip()
