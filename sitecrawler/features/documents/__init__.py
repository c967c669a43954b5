"""Makes rows of linked PDFs, Word, PowerPoint and Excel files and text files, with `documents`.

A document is converted to an HTML page in a process of its own (`convert.py`). That page takes the
response's place, so no later step knows the difference. `page/file_types.py` says what is a
document, since a crawl without this feature counts those that it passes by.
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, Option, some_of
from sitecrawler.page.file_types import KINDS, OFFICE_KINDS
from sitecrawler.utils.errors import require_extra

_HELP = "also read pdf, docx, pptx, xlsx, text or all"


def _configure(values: dict[str, Any]) -> None:
    """Spell the kinds in one way, since they are part of the crawl's identity."""
    given = {kind for kinds in values.pop("documents", ()) for kind in kinds}
    kinds = [kind for kind in KINDS if kind in given]
    for kind in kinds:
        if kind == "pdf" or kind in OFFICE_KINDS:
            require_extra("pdf" if kind == "pdf" else "office", f"documents={kind}")
    if kinds:
        values["documents"] = ",".join(kinds)
        values.setdefault("content", "text")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.DocumentsPlugin",
    is_on=when_given("documents"),
    options={OUTPUT: [Option("documents", "KINDS", _HELP, some_of(*KINDS), repeats=True)]},
    configure=_configure,
    identity=lambda arguments: (
        {"documents": kinds} if (kinds := arguments.get("documents")) else {}
    ),
)
