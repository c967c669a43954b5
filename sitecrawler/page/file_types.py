"""Tells which files are documents, by their media type, their name and their bytes."""

import re
from collections.abc import Collection
from urllib.parse import unquote

from sitecrawler.page.media import PDF, PLAIN_TEXT, SNIFF_SIZE, UNKNOWN_TYPES, media_type
from sitecrawler.utils.urls import is_http, parse_url, resolve

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MARKDOWN = "text/markdown"

# The values of the argument `documents`, and what a file of each kind is called.
KINDS = {
    "pdf": "PDF",
    "docx": "Word file",
    "pptx": "PowerPoint file",
    "xlsx": "Excel file",
    "text": "text file",
}
OFFICE_KINDS = frozenset({"docx", "pptx", "xlsx"})
KIND_OF = {
    PDF: "pdf",
    DOCX: "docx",
    PPTX: "pptx",
    XLSX: "xlsx",
    PLAIN_TEXT: "text",
    MARKDOWN: "text",
}
# These say little about a file. Servers also give the old Office types to the new formats.
GENERIC_TYPES = UNKNOWN_TYPES | {
    *("application/octet-stream", "binary/octet-stream", PLAIN_TEXT),
    *("application/download", "application/x-download", "application/force-download"),
    *("application/zip", "application/x-zip-compressed"),
    *("application/msword", "application/vnd.ms-powerpoint", "application/vnd.ms-excel"),
}

_BY_MEDIA_TYPE = {
    **{each: each for each in (PDF, DOCX, PPTX, XLSX, MARKDOWN)},
    "application/x-pdf": PDF,
    "application/vnd.ms-word.document.macroenabled.12": DOCX,
    "application/vnd.ms-powerpoint.presentation.macroenabled.12": PPTX,
    "application/vnd.ms-excel.sheet.macroenabled.12": XLSX,
    "text/x-markdown": MARKDOWN,
}
_BY_EXTENSION = {
    "pdf": PDF,
    **dict.fromkeys(("docx", "docm"), DOCX),
    **dict.fromkeys(("pptx", "pptm"), PPTX),
    **dict.fromkeys(("xlsx", "xlsm"), XLSX),
    **dict.fromkeys(("md", "markdown"), MARKDOWN),
    **dict.fromkeys(("txt", "text", "rst", "adoc"), PLAIN_TEXT),
}
_MAIN_PARTS = {b"word/document": DOCX, b"ppt/presentation": PPTX, b"xl/workbook": XLSX}
# A zip file whose first member is a part of an Office file.
_OFFICE_FILE = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types\]|(?:_rels|docProps|customXml|word|ppt|xl)/)", re.DOTALL
)
_EXTENSION = re.compile(r"\.([a-z][a-z0-9]{0,9})$")
_OF_A_SERVER_SCRIPT = ("php", "asp", "aspx", "ashx", "jsp", "cfm", "cgi", "do", "action")
_FOR_PROGRAMS = re.compile(r"(?:robots|(?:app-)?ads|llms(?:-full)?|sitemap[\w-]*)\.txt", re.I)
_XML_OR_JSON = re.compile(rb'\s*(?:<(?:\?xml|urlset|sitemapindex|rss|feed)\b|[\[{]\s*["{])')
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_FILENAME = re.compile(r"""filename\*?\s*=\s*(?:"([^"]*)|(?:[\w-]+'[\w-]*')?([^;]*))""", re.I)
# PDF.js, and the viewers of Google and Microsoft.
_VIEWER = re.compile(r"/(?:viewer(?:\.\w+)?|gview|op/(?:view|embed)\.aspx)\?")


def file_name(url: str, disposition: str = "") -> str:
    """Return the name in Content-Disposition, in the path or, failing those, in the query."""
    if stated := _FILENAME.findall(disposition):
        return unquote("".join(stated[-1]).strip())
    address = parse_url(url)
    name = unquote(address.path.rpartition("/")[2].partition(";")[0])
    if not _extension(name):
        for _, value in address.query_pairs:
            if _extension(value) in _BY_EXTENSION:
                return value.rpartition("/")[2]
    return name


def document_type(content_type: str, name: str, body: bytes = b"") -> str:
    """Return a document's real media type, or "" for any other file. The body may be a part."""
    media = media_type(content_type)
    stated = PDF if media.endswith("pdf") else _BY_MEDIA_TYPE.get(media)
    if not stated and media not in GENERIC_TYPES:
        return ""
    # A zip file ends with the list of its members, so an embedded file's parts come earlier.
    if _OFFICE_FILE.match(body) and (part := max(_MAIN_PARTS, key=body.rfind)) in body:
        return _MAIN_PARTS[part]
    if stated:
        return stated
    head, extension = body[:SNIFF_SIZE], _extension(name)
    is_binary = b"\0" in head and not head.startswith(_UTF_16_MARKS)
    named = _BY_EXTENSION.get(extension, "")
    if media == PLAIN_TEXT and not extension and not _XML_OR_JSON.match(head):
        named = PLAIN_TEXT
    if KIND_OF.get(named) != "text" or head.startswith(b"%PDF-"):
        return PDF if b"%PDF-" in head else named
    return "" if is_binary or _FOR_PROGRAMS.fullmatch(name) else named


def may_be_one_of(kinds: Collection[str], content_type: str, name: str, head: bytes) -> bool:
    """Return whether a file may be of these kinds. `head` is empty until its body is read."""
    if found := document_type(content_type, name, head):
        return KIND_OF[found] in kinds
    if media_type(content_type) not in GENERIC_TYPES:
        return False
    return not head or (bool(_OFFICE_FILE.match(head)) and not OFFICE_KINDS.isdisjoint(kinds))


def may_embed_a_document(source: str, content_type: str) -> bool:
    """Return whether an <embed> or an <object> may show a document, and not a film or a picture."""
    url = resolve("http://host/", source)  # only the file's name matters
    if not (url and is_http(url)):
        return False
    name = file_name(url)
    if document_type(content_type, name):
        return True
    return media_type(content_type) in GENERIC_TYPES and not _extension(name)


def shown_by_viewer(url: str) -> str | None:
    """Return the URL of the document that a viewer's URL names, as in viewer.html?file=a.pdf."""
    for key, value in parse_url(url).query_pairs if _VIEWER.search(url) else ():
        if key in ("file", "url", "src") and (target := resolve(url, value)):
            is_pdf_js = "/web/viewer.html?" in url
            return target if is_pdf_js or document_type("", file_name(target)) else None
    return None


def _extension(name: str) -> str:
    """Return the extension, unless it is that of a script which may serve anything."""
    found = _EXTENSION.search(name.lower())
    return found[1] if found and found[1] not in _OF_A_SERVER_SCRIPT else ""
