"""Fills a Jinja template of assets/, and gives it the style and scripts that it needs offline."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from urllib.parse import unquote

import jinja2

from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import FORMULA, PLAIN_NUMBER, counted, printable, shortened
from sitecrawler.utils.urls import is_http, resolve

_LONGEST_SHOWN = 500
# Other escapes stay, or /a%2Fb would read as /a/b.
_NON_ASCII = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)


def render_page(
    template: str,
    scripts: Sequence[str],
    home: str,
    export: Callable[[str], str],
    **values: object,
) -> Iterator[str]:
    """Yield a page's HTML in pieces. URLs under the origin `home` are shown as paths.

    `export` returns the command that exports a table, or "" if there is none.
    """
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.tests["web_address"] = lambda url: is_http(url) and bool(resolve(url, ""))
    environment.filters.update(
        counted=counted,
        spelt=spelt,
        number="{:,}".format,
        printable=lambda text: printable(shortened(text, _LONGEST_SHOWN)),
        short=lambda text: _NON_ASCII.sub(_readable, text.replace(home + "/", "/")),
    )
    environment.globals["export"] = export
    script = "".join(map(_asset, scripts))
    return environment.get_template(template).generate(
        values,
        home=home,
        script=script,
        style=_asset("report.css"),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        formula=FORMULA.pattern,
        plain_number=PLAIN_NUMBER.pattern,
    )


def _readable(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0])
    return text if text.isprintable() and "\ufffd" not in text else escapes[0]


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets").joinpath(name).read_text("utf-8")
