"""Keeps a folder with a Markdown file for each row of the feed, with `markdown_dir`.

A first crawl writes each file at once. Any other change to the folder waits until the run has
succeeded (`plugin.py`). A file's front matter shows that it is ours and unedited
(`front_matter.py`), so the folder needs no index, and a file that the user has edited is never
replaced (`folder.py`).
"""

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, Option, line_of_text

FEATURE = Feature(
    plugin=f"{__name__}.plugin.MarkdownPlugin",
    is_on=when_given("markdown_dir"),
    options={
        OUTPUT: [Option("markdown_dir", "DIR", "write a .md file for each page", line_of_text)]
    },
    needs=("diff",),
)
