"""Findings folded into one entry for each fault, however many calls it spoiled."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from cache_harness.analysis.causes import UNAVOIDABLE
from cache_harness.analysis.replay import Replay
from cache_harness.core.usage import Finding, Volatile

_INDEX = re.compile(r"\[\d+\]")


class Place(Struct, frozen=True):
    call: int
    file: str
    line: int | None

    @classmethod
    def of(cls, replay: Replay, call: int) -> "Place":
        return cls(call, replay.records[call].file, replay.records[call].line)


class Loss(Struct, frozen=True, kw_only=True):
    cause: str
    path: str | None  # in the first call; later ones may have other indexes
    name: str | None
    volatile: Volatile | None
    fixable: bool
    calls: int
    first: Place
    last: Place
    lost_tokens: int
    lost_usd: float | None  # of the calls that have a price
    fix: str


def findings_of(replay: Replay) -> Iterator[tuple[int, Finding]]:
    return ((event.index, finding) for event in replay.events for finding in event.findings)


def kind_of(finding: Finding | Loss) -> tuple[object, ...]:
    """An edit moves with the history and a shuffle puts any tool first, so neither an index nor that name counts."""
    name = None if finding.cause == "tools_reordered" else finding.name
    return finding.cause, _INDEX.sub("", finding.path or ""), name, finding.fix


def fold_findings(replay: Replay, findings: Iterable[tuple[int, Finding]]) -> list[Loss]:
    """The dearest first."""
    kinds: defaultdict[tuple[object, ...], list[tuple[int, Finding]]] = defaultdict(list)
    for call, finding in findings:
        kinds[kind_of(finding)].append((call, finding))
    losses = [_loss(replay, alike) for alike in kinds.values()]
    return sorted(losses, key=lambda loss: (-(loss.lost_usd or 0), -loss.lost_tokens))


def known_usd(amounts: Iterable[float | None]) -> float | None:
    """The sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 8) if known else None


def _loss(replay: Replay, alike: list[tuple[int, Finding]]) -> Loss:
    call, first = alike[0]
    return Loss(
        cause=first.cause,
        path=first.path,
        name=first.name,
        volatile=first.volatile,
        fixable=first.cause not in UNAVOIDABLE,
        calls=len({call for call, _ in alike}),
        first=Place.of(replay, call),
        last=Place.of(replay, alike[-1][0]),
        lost_tokens=sum(finding.lost_tokens for _, finding in alike),
        lost_usd=known_usd(finding.lost_usd for _, finding in alike),
        fix=first.fix,
    )
