"""What a whole log used, cost and lost."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from cache_harness.analysis.losses import Loss, findings_of, fold_findings, known_usd
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.spending import Spend, spending
from cache_harness.analysis.unseen import ASIDE_THREAD
from cache_harness.core.usage import CacheUsage, Usage

STATS_FORMAT = 1


class Total(Struct, frozen=True, kw_only=True):
    calls: int
    usage: Usage
    cost_usd: float | None  # of the calls that have a price
    hit_rate: float | None
    ceiling_hit_rate: float | None  # had no call lost what it could have read


class ModelTotal(Struct, frozen=True):
    model: str
    measured: Total | None
    modelled: Total | None


class Stats(Struct, frozen=True, kw_only=True):
    format: int = STATS_FORMAT
    calls: int
    threads: int
    cold_starts: int
    failed_calls: int
    simulated_calls: int  # the probe played the provider, so they are among the modelled
    transcript_calls: int  # known by their usage, and not by their requests
    unknown_calls: int  # neither usage nor a request that could be rebuilt
    measured: Total | None  # the calls with reported usage
    modelled: Total | None  # the others, by prediction
    models: list[ModelTotal]
    unpriced_models: list[str]
    part_priced_calls: int  # their model has a price, but a server-side round or a cache object's rent has none
    upper_bound_models: list[str]  # modelled, and their cache is best effort
    causes: list[Loss]
    sections: dict[str, Spend]


def summarise(replay: Replay) -> Stats:
    events = replay.events
    counted = [event for event in events if event.reported or (event.predicted and not event.failed)]
    by_model: defaultdict[str, list[CacheUsage]] = defaultdict(list)
    for event in counted:
        by_model[event.model].append(event)
    measured, modelled = _by_source(counted)
    models = [ModelTotal(name, *_by_source(calls)) for name, calls in by_model.items()]
    rules = {name: replay.records[calls[0].index].model for name, calls in by_model.items()}
    return Stats(
        calls=len(events),
        threads=len({event.thread for event in events} - {ASIDE_THREAD}),
        cold_starts=count_cold_starts(replay),
        failed_calls=sum(event.failed for event in events),
        simulated_calls=sum(record.simulated for record in replay.records),
        transcript_calls=sum(record.clues is not None for record in replay.records),
        unknown_calls=sum(
            not (event.reported or event.predicted or event.failed or event.thread == ASIDE_THREAD) for event in events
        ),
        measured=measured,
        modelled=modelled,
        models=models,
        unpriced_models=[name for name, model in rules.items() if model.prices is None],
        part_priced_calls=sum(e.cost_usd is None and rules[e.model].prices is not None for e in counted),
        upper_bound_models=[total.model for total in models if total.modelled and rules[total.model].is_best_effort],
        causes=fold_findings(replay, findings_of(replay)),
        sections=spending(replay, range(len(events))),
    )


def count_cold_starts(replay: Replay) -> int:
    placed = (event for event in replay.events if event.predicted or replay.records[event.index].clues)
    return sum(event.parent is None and not event.failed for event in placed)


def _by_source(events: Sequence[CacheUsage]) -> tuple[Total | None, Total | None]:
    """The measured calls' total, and the modelled calls'."""
    return _total([e for e in events if e.reported]), _total([e for e in events if not e.reported])


def _total(events: Sequence[CacheUsage]) -> Total | None:
    if not events:
        return None
    usage = sum((event.usage for event in events), Usage())
    readable_tokens = usage.cache_read_tokens + sum(_missed_tokens(event) for event in events if event.findings)
    return Total(
        calls=len(events),
        usage=usage,
        cost_usd=known_usd(event.cost_usd for event in events),
        hit_rate=usage.cache_read_tokens / usage.input_tokens if usage.input_tokens else None,
        ceiling_hit_rate=readable_tokens / usage.input_tokens if usage.input_tokens else None,
    )


def _missed_tokens(event: CacheUsage) -> int:
    """A prefix below the model's minimum was never there to be read."""
    lost_tokens = sum(finding.lost_tokens for finding in event.findings if finding.cause != "below_minimum")
    return min(lost_tokens, event.usage.input_tokens - event.usage.cache_read_tokens)
