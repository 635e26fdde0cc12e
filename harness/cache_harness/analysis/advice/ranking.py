"""Tries each change alone and all of them together, and ranks those that are worth making."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from msgspec import Struct

from cache_harness.analysis.advice import deferring, marking
from cache_harness.analysis.advice.changes import CHANGES, MARKER_POLICY, Change
from cache_harness.analysis.advice.limits import cost_on, least_cost
from cache_harness.analysis.advice.traffic import Cost, Traffic, cost_of, traffic_of
from cache_harness.analysis.causes import UNAVOIDABLE
from cache_harness.analysis.replay import Replay
from cache_harness.core.errors import UserError
from cache_harness.core.models import Model

ADVICE_FORMAT = 1
WORTH_SAYING = 0.01  # of the whole cost


class Advice(Struct, frozen=True, kw_only=True):
    kind: str
    title: str
    how: str
    where: tuple[str, ...]  # paths, or the names of tools
    saved_usd: float | None  # None where no model has a price
    saved_tokens: int  # that are no longer sent uncached or written
    alone: bool  # False: it pays only with the other changes, and its saving is what it adds to them
    in_combination: bool  # False: the other changes leave it nothing to save


class OtherModel(Struct, frozen=True):
    model: str
    cost_usd: float | None
    fresh_tokens: int


class AdviceReport(Struct, frozen=True, kw_only=True):
    """All figures are modelled, so that they compare. `combined_usd` and `ceiling_usd` are savings."""

    format: int = ADVICE_FORMAT
    calls: int
    skipped_calls: int
    cost_usd: float | None
    fresh_tokens: int
    changes: list[Advice]
    combined_usd: float | None
    combined_tokens: int
    ceiling_usd: float | None
    ceiling_tokens: int
    other_models: list[OtherModel]
    other_causes: list[str]  # of misses that the client can fix, and that no listed change is about
    unpriced_models: list[str]
    upper_bound_models: list[str]


@dataclass(frozen=True)
class _Trial:
    how: str
    traffic: Traffic
    before: Cost
    after: Cost


def rank_changes(replay: Replay, others: Mapping[Model, Replay]) -> AdviceReport:
    """`others` has the same log as each other model would count it."""
    traffic = traffic_of(replay)
    if not traffic and any(record.clues for record in replay.records):
        fix = "Run `stats` for its misses, or record the requests with `cache-harness run --cache observe -- COMMAND`."
        raise UserError("a transcript holds usage but no requests, so no change can be tried on it", fix=fix)
    if not traffic:
        raise UserError(
            "every call failed or lacks its request, so there is nothing to replay", fix="Run `check` on the log."
        )
    now = cost_of(traffic)
    tried = {change.kind: trial for change in CHANGES if (trial := _best_way(change, traffic, now))}
    alone = {kind: trial for kind, trial in tried.items() if _pays(now, trial.after, now)}
    together, best_traffic, best = _combine(traffic, now, tried)
    changes = [
        _advice(change, trial, traffic, alone=change.kind in alone, in_combination=change.kind in together)
        for change in CHANGES
        if (trial := alone.get(change.kind) or together.get(change.kind))
    ]
    least = min(best, least_cost(traffic), least_cost(best_traffic), key=_amount)
    found = {finding.cause for event in replay.events for finding in event.findings}
    advised = {cause for change in CHANGES if change.kind in alone | together for cause in change.causes}
    models = {trip.prompt.model.name: trip.prompt.model for trip in traffic}
    elsewhere = {model: cost_on(model, traffic_of(counted)) for model, counted in others.items()}
    return AdviceReport(
        calls=len(traffic),
        skipped_calls=len(replay.events) - len(traffic),
        cost_usd=_saved_usd(now, Cost()),
        fresh_tokens=now.fresh_tokens,
        changes=sorted(changes, key=lambda advice: (-(advice.saved_usd or 0), -advice.saved_tokens)),
        combined_usd=_saved_usd(now, best),
        combined_tokens=now.fresh_tokens - best.fresh_tokens,
        ceiling_usd=_saved_usd(now, least),
        ceiling_tokens=now.fresh_tokens - least.fresh_tokens,
        other_models=[OtherModel(m.name, _saved_usd(cost, Cost()), cost.fresh_tokens) for m, cost in elsewhere.items()],
        other_causes=sorted(found - UNAVOIDABLE - advised),
        unpriced_models=[name for name, model in models.items() if model.prices is None],
        upper_bound_models=[name for name, model in models.items() if model.is_best_effort],
    )


def _combine(traffic: Traffic, now: Cost, alone: Mapping[str, _Trial]) -> tuple[dict[str, _Trial], Traffic, Cost]:
    """Make the changes one after another. One that saves nothing is kept if it clears the way for a later one."""
    made: dict[str, _Trial] = {}
    idle: dict[str, str] = {}
    best = latest = _Trial("", traffic, now, now)
    if marking.lacks_markers(traffic) and (marked := marking.place_markers(traffic)):  # nothing pays without them
        latest, idle = _Trial("", marked, now, cost_of(marked)), {"markers": MARKER_POLICY}
    for change in CHANGES:
        trial = alone.get(change.kind) if latest.traffic is traffic else _best_way(change, latest.traffic, latest.after)
        if trial and _pays(best.after, trial.after, now):
            trial = replace(trial, before=best.after)
            by_itself = alone.get(change.kind)
            if not by_itself or _gain(trial) - _gain(by_itself) >= WORTH_SAYING * _amount(now):
                made |= {kind: replace(trial, how=how) for kind, how in idle.items()}
            made[change.kind], best, latest, idle = trial, trial, trial, {}
        elif trial and change.clears_the_way and not _pays(trial.after, latest.after, now):
            latest, idle = trial, idle | {change.kind: trial.how}
    kind, single = min(alone.items(), key=lambda item: _amount(item[1].after), default=("", best))
    if _amount(single.after) < _amount(best.after) and _pays(now, single.after, now):
        return {kind: single}, single.traffic, single.after
    return made, best.traffic, best.after


def _best_way(change: Change, traffic: Traffic, before: Cost) -> _Trial | None:
    tried = ((how, rewrite(traffic)) for how, rewrite in change.ways.items())
    trials = (_Trial(how, changed, before, cost_of(changed)) for how, changed in tried if changed)
    return max(trials, key=_gain, default=None)


def _gain(trial: _Trial) -> float:
    return _amount(trial.before) - _amount(trial.after)


def _advice(change: Change, trial: _Trial, traffic: Traffic, *, alone: bool, in_combination: bool) -> Advice:
    findings = (finding for trip in traffic for finding in trip.findings if finding.cause in change.causes)
    if "system_changed" in change.causes:
        findings = (finding for finding in findings if bool(finding.volatile) == (change.kind == "move_volatile"))
    paths = list(dict.fromkeys(finding.path for finding in findings if finding.path))[:3]
    return Advice(
        kind=change.kind,
        title=change.title,
        how=trial.how,
        where=tuple(sorted(deferring.rare_tools(traffic)) if change.kind == "defer_tools" else paths),
        saved_usd=_saved_usd(trial.before, trial.after),
        saved_tokens=trial.before.fresh_tokens - trial.after.fresh_tokens,
        alone=alone,
        in_combination=in_combination,
    )


def _amount(cost: Cost) -> float:
    """Dollars or, where no model has a price, the tokens that had to be worked through."""
    return cost.usd or cost.fresh_tokens


def _pays(before: Cost, after: Cost, whole: Cost) -> bool:
    return _amount(before) - _amount(after) >= WORTH_SAYING * _amount(whole) > 0


def _saved_usd(before: Cost, after: Cost) -> float | None:
    return round(before.usd - after.usd, 8) if before.usd else None
