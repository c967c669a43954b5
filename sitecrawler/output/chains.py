"""Puts a redirect chain back together from the records of its hops."""

from dataclasses import dataclass

from sitecrawler.ledger.link_resolution import own_hops
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason, Trait, reasons_with
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.net.redirects import Hop

_LONGEST = 100
_CHAIN_FAULTS = reasons_with(Trait.ENDLESS)


@dataclass
class Chain:
    """The hops of a redirect chain, and the record at its end."""

    hops: list[Hop]
    end: Entry  # the record that gives the verdict

    @property
    def urls(self) -> list[str]:
        return (
            [*(hop["url"] for hop in self.hops), self.hops[-1]["to"]]
            if self.hops
            else [self.end.url]
        )

    @property
    def has_no_end(self) -> bool:
        return self.end.reason in _CHAIN_FAULTS


def chain_from(archive: Archive, entry: Entry) -> Chain:
    hops, end, met = list(own_hops(entry)), entry, {entry.id}
    while "target" in end.facts and len(met) < _LONGEST:
        following = archive.entry(end.facts["target"])
        if following is None or following.id in met:
            break
        met.add(following.id)
        # A loop's last record repeats the hops that led round to it.
        hops += [hop for hop in own_hops(following) if hop not in hops]
        end = following
    is_verdict = entry.outcome is Outcome.BROKEN and entry.reason in _CHAIN_FAULTS
    if is_verdict and entry.reason is Reason.REDIRECT_LOOP and len(end.facts["hops"]) > len(hops):
        hops += end.facts["hops"][: -len(hops)]  # met in the middle: go once round
    return Chain(hops, entry if is_verdict else end)


def starts_a_chain(entry: Entry) -> bool:
    """Return True if the URL redirects, and a visitor can meet it other than as a later hop."""
    hops = own_hops(entry)
    is_origin = len(hops) == len(entry.facts.get("hops", ()))
    return bool(hops) and (is_origin or entry.is_named)
