"""Puts a broken or unverified link into words."""

from typing import NamedTuple, Self

from sitecrawler.ledger.link_resolution import ResolvedLink
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Trait
from sitecrawler.output.audit import in_words
from sitecrawler.output.broken_links import Fault, Flaw
from sitecrawler.output.chains import chain_from
from sitecrawler.utils.text import capitalised


class BadLink(NamedTuple):
    """A `Fault` as plain values."""

    url: str
    source: str
    text: str
    used_as: str
    status: int | None
    problem: str
    end: str
    steps: str  # of redirects that the crawl did not follow to an end

    @classmethod
    def of(cls, fault: Fault, archive: Archive) -> Self:
        flaw = fault.flaw
        is_endless = Trait.ENDLESS in flaw.reason.traits
        return cls(
            url=fault.target,
            source=fault.source,
            text=fault.label,
            used_as=fault.kind.value,
            status=flaw.status,
            problem=problem_of(flaw),
            end=flaw.resolved.url,
            steps=_steps(flaw.resolved, archive) if is_endless else "",
        )

    @property
    def detail(self) -> str:
        steps = f": {self.steps}" if self.steps else ""
        text = f". Link text: “{self.text}”" if self.text else ""
        return self.problem + steps + text


def problem_of(flaw: Flaw) -> str:
    resolved, problem = flaw.resolved, capitalised(in_words(flaw))
    if resolved.hops and Trait.ENDLESS not in flaw.reason.traits:
        problem += f", after a redirect to {resolved.url}"
    return problem


def _steps(resolved: ResolvedLink, archive: Archive) -> str:
    """Return a link's redirects as text, including any after the record with its verdict."""
    hops = list(resolved.hops)
    if resolved.end and not resolved.is_cycle:
        hops += chain_from(archive, resolved.end).hops
    urls = [*(hop["url"] for hop in hops), hops[-1]["to"] or "nowhere"] if hops else []
    return " → ".join(urls)
