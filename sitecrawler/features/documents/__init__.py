"""Makes rows of linked PDFs, with `documents=pdf`.

The PDF is read in a process of its own, and becomes an HTML page of plain paragraphs. That page
takes the response's place, so no later step knows the difference.
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, Option, one_of
from sitecrawler.utils.errors import require_extra


def _configure(values: dict[str, Any]) -> None:
    if values.get("documents") == "none":
        del values["documents"]
    elif "documents" in values:
        require_extra("pdf", "documents=pdf")
        values.setdefault("content", "text")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.DocumentsPlugin",
    is_on=when_given("documents"),
    options={
        OUTPUT: [Option("documents", "pdf", "linked PDFs become rows", one_of("pdf", "none"))]
    },
    configure=_configure,
    identity=lambda arguments: {"documents": "pdf"} if arguments.get("documents") else {},
)
