"""Makes a tree of thousands of unclosed tags shallow, for libraries that stop at a depth."""

from selectolax.lexbor import LexborNode

_OUTER_LEVELS = 100
_INNER_LEVELS = 20


def flatten(root: LexborNode) -> None:
    """Unwrap the elements that are far from both the root and their own deepest leaf."""
    levels = [[root]]
    while below := [child for node in levels[-1] for child in node.iter()]:
        levels.append(below)
    heights: dict[int, int] = {}
    for level in reversed(levels[_OUTER_LEVELS:]):
        for node in level:
            heights[node.mem_id] = 1 + max(
                (heights[child.mem_id] for child in node.iter()), default=0
            )
    for level in levels[_OUTER_LEVELS:]:
        for node in level:
            if heights[node.mem_id] > _INNER_LEVELS:
                if node.tag in ("div", "p", "li"):
                    node.insert_before("\n")
                node.unwrap()
