"""Plays one conversation and replays its calls: the same path that a user's log takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cache_harness.analysis.breakdown import breakdown
from cache_harness.analysis.replay import replay
from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.core.models import Model
from cache_harness.core.usage import Usage
from cache_harness.logs.writing import logged
from cache_harness.providers.parser import Parser
from cache_harness.suite.results import CheckResult, RunResult
from cache_harness.suite.trace import Moment, Sent, Trace


@dataclass(frozen=True, kw_only=True)
class Performance:
    """All the conversations of one scenario, whichever agent played them."""

    provider: str
    model: Model | None  # None if no request arrived
    judged: Sequence[Trace]
    rivals: Sequence[Trace] = ()
    baseline_runs: Sequence[RunResult]
    own_checks: tuple[CheckResult, ...] = ()  # on the playing itself
    loads: int = 0
    not_covered: tuple[str, ...] = ()


def trace_of(
    sent: Iterable[Sent],
    layout: str,
    variant: str,
    parser: Parser,
    log_file: Path | None = None,
    totals_only: bool = False,
) -> Trace:
    moments: list[Moment] = []

    def calls() -> Iterator[Call]:
        for each in sent:
            moments.append(each.moment)
            yield each.call

    replayed = replay(logged(calls(), log_file) if log_file else calls(), parser)
    events, prompts = replayed.events, [record.prompt for record in replayed.records if record.prompt]
    if len(prompts) < len(events):
        raise UserError("a request builds on a response or cache object from outside its conversation")
    total = sum((event.usage for event in events), Usage())
    costs = [event.cost_usd for event in events]
    kept: Sequence[int] = () if totals_only else range(len(events))
    result = RunResult(
        layout=layout,
        variant=variant,
        calls=len(events),
        input_tokens=total.input_tokens,
        cache_read_tokens=total.cache_read_tokens,
        cache_write_tokens=total.cache_write_tokens,
        output_tokens=total.output_tokens,
        peak_tokens=max(event.usage.input_tokens for event in events),
        # Whole hundredths of a microdollar add up the same on every Python.
        cost_usd=None if None in costs else sum(round((cost or 0) * 1e8) for cost in costs) / 1e8,
        prefix_hashes=tuple(dict.fromkeys(prompt.prefix_hash for prompt in prompts)),
        first_turn=breakdown(prompts[0]),
        events=tuple(events[call] for call in kept),
        turns=tuple(moments[call].turn for call in kept),
        labels=tuple(moments[call].label for call in kept),
    )
    return Trace(result, moments, prompts, events)
