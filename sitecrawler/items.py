"""The feed's row."""

from typing import Any

Item = dict[str, Any]

FIELDS = (
    "url",
    "status",
    "title",
    "description",
    "canonical",
    "language",
    "depth",
    "referrer",
    "redirects",
    "content_type",
    "size",
    "word_count",
    "content_hash",
    "fetched_at",
)
