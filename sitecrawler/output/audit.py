"""Lists what is broken for a terminal or a CI log, grouped by the target that has to be mended."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.references import Kind
from sitecrawler.output.broken_links import Fault, Flaw, LinkJudge, finding_of
from sitecrawler.utils.text import counted

_MOST_TARGETS = 200
_MOST_SOURCES = 10
_STATUSES = {403: "the server refuses to show it", 404: "it does not exist", 410: "it was removed"}


@dataclass(slots=True)
class _Group:
    """The links to one target: their number, and the first few."""

    links: int = 0
    first: list[Fault] = field(default_factory=list)


def links_to(links: int, urls: int) -> str:
    return f"{counted(links, 'link')} to {counted(urls, 'URL')}"


def in_words(flaw: Flaw) -> str:
    """Describe a flaw for a reader who does not know the names of our reasons."""
    reason, detail = flaw.reason, flaw.detail
    if not detail or "->" in detail:
        return reason.meaning
    meaning = _STATUSES.get(flaw.status or 0) if reason is Reason.HTTP_ERROR else None
    return detail if reason is Reason.ROBOTS else f"{meaning or reason.meaning} ({detail})"


def kind_of(fault: Fault) -> str:
    """Return the kind of finding that a fault is. Each is of one kind, so the totals add up."""
    flaw, kind = fault.flaw, fault.kind
    if not flaw.is_broken:
        return "possible_soft_404" if flaw.reason is Reason.SOFT_404 else "unverified_link"
    if kind is Kind.FRAGMENT:
        return "broken_anchor"
    if kind is not Kind.LINK:
        return "broken_asset" if kind.is_loaded else "broken_canonical_or_hreflang"
    if flaw.is_external:
        return "broken_external_link"
    if flaw.reason is Reason.SOFT_404:
        return "soft_404"
    if flaw.reason is Reason.REDIRECT_LIMIT:
        return "long_redirect_chain"
    if Trait.ENDLESS in flaw.reason.traits:
        return "redirect_loop"
    return "broken_redirect" if flaw.resolved.hops else "broken_link"


class Audit:
    """The broken and unverified links of a stored crawl, grouped by target."""

    def __init__(self, archive: Archive) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        for fault in LinkJudge(archive).faults():
            group = self._groups.setdefault(
                (kind_of(fault), finding_of(fault.target, fault.source)), _Group()
            )
            group.links += 1
            if len(group.first) < (_MOST_SOURCES if len(self._groups) < 50 * _MOST_TARGETS else 1):
                group.first.append(fault)

    @cached_property
    def broken(self) -> list[_Group]:
        found = (group for group in self._groups.values() if group.first[0].flaw.is_broken)
        return sorted(found, key=lambda group: (-group.links, group.first[0].target))

    def findings(self) -> list[str]:
        doubtful = [group for group in self._groups.values() if not group.first[0].flaw.is_broken]
        kinds = Counter(group.first[0].shown_kind for group in self.broken)
        broken = (
            f"{_size_of(self.broken)} ({', '.join(f'{k} {n:,}' for k, n in kinds.most_common())})"
        )
        return [
            f"Broken:   {broken if self.broken else 'nothing'}",
            *[f"Unsure:   {_size_of(doubtful)} could not be verified"] * bool(doubtful),
        ]

    def lines(self) -> Iterator[str]:
        for group in self.broken[:_MOST_TARGETS]:
            fault = group.first[0]
            kind = "anchor" if fault.kind is Kind.FRAGMENT else fault.shown_kind
            name = finding_of(fault.target, fault.source) if group.links > 1 else fault.target
            yield f"Broken {kind}: {name}"
            resolved = fault.flaw.resolved
            via = f"it leads to {resolved.url}: " * (bool(resolved.hops) and not resolved.is_cycle)
            yield f"    {via}{in_words(fault.flaw)}"
            for each in group.first:
                text = f' as "{each.text}"' * bool(each.text)
                text += f", to {each.url}" * (each.url != each.target)
                yield f"    in {each.source}{text}" if each.source else "    given to the crawl"
            if more := group.links - len(group.first):
                yield f"    and in {more:,} more"
        if len(self.broken) > _MOST_TARGETS:
            yield f"And {counted(len(self.broken) - _MOST_TARGETS, 'URL')} more."


def _size_of(groups: list[_Group]) -> str:
    return links_to(sum(group.links for group in groups), len(groups))
