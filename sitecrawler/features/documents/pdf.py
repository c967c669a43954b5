"""Converts a PDF to plain paragraphs, with PDFium."""

import re
from collections.abc import Iterator
from contextlib import closing
from html import escape
from statistics import quantiles

from sitecrawler.features.documents.pages import (
    Converted,
    LockedError,
    check_length,
    without_controls,
)

# With less text than this, a document may be a scan.
LITTLE_TEXT = 200
# PDFium writes these for a hyphen at which it has joined two lines.
_SOFT_HYPHEN = re.compile("[\x02\ufffe\xad]")


def read_pdf(body: bytes, max_text: int) -> Converted:
    import pypdfium2

    paragraphs, size, has_graphics = list[str](), 0, False
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            title = _clean(pdf.get_metadata_value("Title"))
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as text:
                    paragraphs += _paragraphs(written := _clean(text.get_text_range()))
                    if size + len(written) < LITTLE_TEXT:
                        kinds = {each.type for each in page.get_objects(max_depth=1)}
                        has_graphics |= kinds != {pypdfium2.raw.FPDF_PAGEOBJ_TEXT}
                check_length(size := size + len(written), max_text)
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise LockedError from None
        raise
    html = "".join(f"<p>{escape(each, quote=False)}</p>\n" for each in paragraphs)
    return Converted(html, title, has_graphics)


def _clean(text: str) -> str:
    return without_controls(_SOFT_HYPHEN.sub("", text))


def _paragraphs(text: str) -> Iterator[str]:
    """Yield paragraphs, each of which ends at a line that is much shorter than the others."""
    lines = list(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    full = quantiles(map(len, lines), n=4)[-1] if len(lines) > 1 else 0
    start = 0
    for end, line in enumerate(lines, 1):
        if len(line) < 0.7 * full or end == len(lines):
            yield "\n".join(lines[start:end])
            start = end
