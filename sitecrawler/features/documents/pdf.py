"""Converts a PDF to an HTML page of plain paragraphs."""

import re
from collections.abc import Iterator
from contextlib import closing
from html import escape
from statistics import quantiles

import xxhash

from sitecrawler.page.media import PDF_OPENING
from sitecrawler.utils.process import at_most

# PDFium writes these for a hyphen at which it has joined two lines.
_SOFT_HYPHEN = re.compile("[\x02\ufffe\xad]")
_NO_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\uffff]")
_LONGEST_TITLE = 200
_LITTLE_TEXT = 200
_MAX_MEMORY = 2_000_000_000


class LockedError(Exception):
    """The PDF needs a password."""


class UnreadableError(Exception):
    """The PDF is damaged, or takes too much memory to read."""


class TooLongError(Exception):
    """The PDF has more text than the limit allows."""


def pdf_as_html(body: bytes, max_text: int) -> str:
    """Return a PDF's text as HTML. `max_text` is in characters, and 0 means no limit."""
    import pypdfium2

    paragraphs, size, has_graphics = list[str](), 0, False
    try:
        with at_most(_MAX_MEMORY), closing(pypdfium2.PdfDocument(body)) as pdf:
            title = " ".join(_clean(pdf.get_metadata_value("Title")).split())
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as text:
                    paragraphs += _paragraphs(written := _clean(text.get_text_range()))
                    if size + len(written) < _LITTLE_TEXT:
                        kinds = {each.type for each in page.get_objects(max_depth=1)}
                        has_graphics |= kinds != {pypdfium2.raw.FPDF_PAGEOBJ_TEXT}
                if 0 < max_text < (size := size + len(written)):
                    raise TooLongError(f"its text has more than {max_text:,} characters")
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise LockedError("the PDF needs a password") from None
        raise UnreadableError(f"the PDF is damaged: {error}") from None
    except MemoryError:
        raise UnreadableError(f"the PDF takes over {_MAX_MEMORY // 10**6:,} MB to read") from None
    title = title or "".join(paragraphs[:1]).partition("\n")[0][:_LONGEST_TITLE]
    # Scans and drawings have no text to tell them apart, so the page gets a hash of the file.
    is_a_scan = has_graphics and size < _LITTLE_TEXT
    picture = f'<embed src="data:,{xxhash.xxh3_64_hexdigest(body)}">' * is_a_scan
    main = "".join(f"<p>{escape(each, quote=False)}</p>\n" for each in paragraphs)
    return f"{PDF_OPENING}<title>{escape(title)}</title><main>{main}{picture}</main>"


def _clean(text: str) -> str:
    return _NO_TEXT.sub("", _SOFT_HYPHEN.sub("", text))


def _paragraphs(text: str) -> Iterator[str]:
    """Yield paragraphs, each of which ends at a line that is much shorter than the others."""
    lines = list(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    full = quantiles(map(len, lines), n=4)[-1] if len(lines) > 1 else 0
    start = 0
    for end, line in enumerate(lines, 1):
        if len(line) < 0.7 * full or end == len(lines):
            yield "\n".join(lines[start:end])
            start = end
