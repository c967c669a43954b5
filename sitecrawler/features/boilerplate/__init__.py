"""Takes the text that a site repeats out of each page's content.

The first pages of each template are held as its sample (`plugin.py`). Once they are enough,
`page/content/learning.py` judges them, and later pages are cut as they are parsed. Each page's
record names what was cut from it, so that the feed, `export` and the Markdown folder agree. A
refresh keeps what the earlier crawl decided for each page (`earlier.py`).
"""

from typing import Any

from sitecrawler.config.feature import Feature
from sitecrawler.page.content_rules import ContentRules


def _configure(values: dict[str, Any]) -> None:
    if ContentRules.of(values).selectors and "markdown_dir" not in values:
        values.setdefault("content", "text")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.BoilerplatePlugin",
    is_on=lambda arguments, _: arguments.fields.extracts_content or arguments.get("markdown_dir"),
    configure=_configure,
    needs=("diff",),
)
