"""Converts a Word file to HTML, with mammoth."""

import re
from io import BytesIO
from zipfile import ZipFile

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.features.documents.pages import Converted, element
from sitecrawler.features.documents.parts import MATH, lines_of_part, parse_part, spell_out_formulas

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Block Text'] => blockquote > p:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""
_NOT_READ_BY_MAMMOTH = re.compile(r"word/(?:header|footer|diagrams/data|charts/chart)\d*\.xml")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SAFE_LINK = re.compile("https?:|mailto:", re.IGNORECASE)
_FIRST_BLOCK = ":is(h1,h2,h3,h4,h5,h6,p,li):not(:blank)"


def read_word(package: ZipFile) -> Converted:
    import mammoth

    html = mammoth.convert_to_html(
        _xml_parts(package),
        style_map=_STYLES,
        include_embedded_style_map=False,  # it could make any element, such as a script
        convert_image=lambda image: [mammoth.html.text(image.alt_text or "")],
    ).value
    tree = LexborHTMLParser(html)
    assert tree.body
    for node in tree.css("[id]"):
        del node.attrs["id"]
    for link in tree.css("a"):
        href = link.attrs.get("href") or ""
        if href.startswith(("#footnote-ref-", "#endnote-ref-")):  # an arrow that leads back
            link.decompose()
        elif not _SAFE_LINK.match(href):
            link.unwrap(delete_empty=True)
    title = next(filter(None, (each.text().strip() for each in tree.css(_FIRST_BLOCK))), "")
    others = filter(_NOT_READ_BY_MAMMOTH.fullmatch, sorted(package.namelist()))
    lines = dict.fromkeys(line for name in others for line in lines_of_part(package.read(name)))
    rest = "".join(element("p", line) for line in lines if not line.isdigit())  # no page number
    return Converted((tree.body.inner_html or "") + rest, title[:200])


def _xml_parts(package: ZipFile) -> BytesIO:
    """Return a copy of the package without its pictures, and with formulas that mammoth reads."""
    with ZipFile(file := BytesIO(), "w") as copy:
        for name in package.namelist():
            if name.endswith((".xml", ".rels")):
                xml = package.read(name)
                copy.writestr(name, _with_formulas_as_text(xml) if b":oMath" in xml else xml)
    return file


def _with_formulas_as_text(xml: bytes) -> bytes:
    spell_out_formulas(root := parse_part(xml))
    for node in root.iter(MATH + "r", MATH + "t"):
        node.tag = node.tag.replace(MATH, _WORD)
    etree.strip_tags(root, MATH + "*")
    return bytes(etree.tostring(root))
