"""Tells whether a request holds GraphQL, and whether that only reads."""

import json
import re
from urllib.parse import parse_qsl

from sitecrawler.utils.urls import parse_url

_TEXT = re.compile(r'"""(?s:.*?)"""|"(?:\\.|[^"\\])*"|#.*')
_MUTATION = re.compile(r"(?:^|})[\s,\ufeff]*mutation\b[^{]*{")
_QUERY = re.compile(r"[\s,]*(?:(?:query|fragment)\b[^{]*)?{[\s,]*[A-Za-z_.].*}[\s,]*", re.DOTALL)
# The GraphQL over HTTP specification allows no other fields in a request.
_FIELDS = {"query", "variables", "operationName", "extensions"}


def has_mutation(url: str, body: bytes) -> bool:
    """Return True if the URL or the body, whatever its content type, holds a mutation."""
    text = body.decode(errors="replace")
    pairs = [*parse_url(url).query_pairs, *parse_qsl(text)]
    documents: list[object] = [value for name, value in pairs if name == "query"]
    documents += [each.get("query") for each in _operations(text, is_bare=True)]
    return any(_MUTATION.search(_TEXT.sub("", each)) for each in documents if isinstance(each, str))


def has_only_queries(body: bytes, content_type: str) -> bool:
    operations = _operations(body.decode(errors="replace"), is_bare="graphql" in content_type)
    return bool(operations) and all(map(_is_a_query, operations))


def _is_a_query(operation: dict[str, object]) -> bool:
    query = operation.get("query")
    is_graphql = isinstance(query, str) and _QUERY.fullmatch(_TEXT.sub("", query))
    return bool(is_graphql) and operation.keys() <= _FIELDS


def _operations(text: str, is_bare: bool) -> list[dict[str, object]]:
    """Return a body's operations. With `is_bare`, a body that is not JSON is one document."""
    try:
        sent = json.loads(text)
    except (ValueError, RecursionError):
        sent = {"query": text} if is_bare else []
    return [x if isinstance(x, dict) else {} for x in (sent if isinstance(sent, list) else [sent])]
