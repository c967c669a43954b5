"""Keeps a folder with a Markdown file for each row of the feed, with `markdown_dir`.

A first crawl writes each file at once. Any other change to the folder waits until the run has
succeeded (`plugin.py`). A file's front matter shows that it is ours and unedited
(`front_matter.py`), so the folder needs no index, and a file that the user has edited is never
replaced (`folder.py`).
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, Option, line_of_text
from sitecrawler.utils.errors import RefusedError


def _configure(values: dict[str, Any]) -> None:
    if values.get("relative_links") and "markdown_dir" not in values:
        raise RefusedError("--relative-links needs --markdown-dir, whose files it links.")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.MarkdownPlugin",
    is_on=when_given("markdown_dir"),
    options={
        OUTPUT: [
            Option("markdown_dir", "DIR", "write a .md file for each page", line_of_text),
            Option("relative_links", "", "let those files link to one another"),
        ]
    },
    configure=_configure,
    needs=("diff",),
)
