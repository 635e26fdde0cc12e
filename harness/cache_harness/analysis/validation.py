"""How close the predictions came to the usage that the provider reported."""

import heapq
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from cache_harness.analysis.losses import Place
from cache_harness.analysis.replay import Replay
from cache_harness.core.errors import UserError
from cache_harness.core.usage import Usage

VALIDATION_FORMAT = 1
WORST_CALLS = 5


class Pair(Struct, frozen=True):
    place: Place
    model: str
    predicted: Usage
    reported: Usage

    @property
    def gap_tokens(self) -> int:
        return max(
            abs(self.predicted.input_tokens - self.reported.input_tokens),
            abs(self.predicted.cache_read_tokens - self.reported.cache_read_tokens),
        )


class Errors(Struct, frozen=True):
    """Of |predicted - reported| / reported."""

    median: float
    p90: float


class Accuracy(Struct, frozen=True, kw_only=True):
    """A hit is a call that read anything. A share of no calls is None."""

    calls: int
    hits: int  # as reported
    input_error: Errors | None
    read_error: Errors | None  # on the reported hits
    agreement: float | None
    hit_recall: float | None
    miss_recall: float | None


class Validation(Struct, frozen=True, kw_only=True):
    format: int = VALIDATION_FORMAT
    skipped_calls: int  # failed, billed for several rounds, or without usage or a request
    simulated_calls: int  # among the skipped
    overall: Accuracy
    models: dict[str, Accuracy]
    upper_bound_models: list[str]
    worst: list[Pair]


def validate_replay(replay: Replay) -> Validation:
    pairs = [
        Pair(Place.of(replay, event.index), event.model, event.predicted, event.reported)
        for event, record in zip(replay.events, replay.records, strict=True)
        if event.predicted and event.reported and event.reported.input_tokens
        if not (record.failed or record.has_rounds)
    ]
    simulated_calls = sum(record.simulated for record in replay.records)
    if simulated_calls and not pairs:
        cause = "a simulated run cannot be validated: its usage came from the same models that would be tested"
        raise UserError(cause, fix="Record real usage with `cache-harness run --cache observe -- COMMAND`.")
    if not pairs and any(record.clues for record in replay.records):
        cause = "a transcript holds usage but no requests, so there is no prediction to validate"
        raise UserError(cause, fix="Record both with `cache-harness run --cache observe -- COMMAND`.")
    if not pairs:
        fix = "Log the provider's `usage` object beside each `request`."
        raise UserError("no call has both a request and reported usage, so there is nothing to validate", fix=fix)
    by_model: defaultdict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_model[pair.model].append(pair)
    return Validation(
        skipped_calls=len(replay.events) - len(pairs),
        simulated_calls=simulated_calls,
        overall=_accuracy(pairs),
        models={model: _accuracy(calls) for model, calls in by_model.items()},
        upper_bound_models=[
            model for model, calls in by_model.items() if replay.records[calls[0].place.call].model.is_best_effort
        ],
        worst=heapq.nlargest(WORST_CALLS, (pair for pair in pairs if pair.gap_tokens), key=lambda p: p.gap_tokens),
    )


def _accuracy(pairs: Sequence[Pair]) -> Accuracy:
    hits = [pair for pair in pairs if pair.reported.cache_read_tokens]
    return Accuracy(
        calls=len(pairs),
        hits=len(hits),
        input_error=_errors([(pair.predicted.input_tokens, pair.reported.input_tokens) for pair in pairs]),
        read_error=_errors([(pair.predicted.cache_read_tokens, pair.reported.cache_read_tokens) for pair in hits]),
        agreement=_agreement(pairs),
        hit_recall=_agreement(hits),
        miss_recall=_agreement([pair for pair in pairs if not pair.reported.cache_read_tokens]),
    )


def _errors(figures: Sequence[tuple[int, int]]) -> Errors | None:
    errors = sorted(abs(predicted - reported) / reported for predicted, reported in figures)
    return Errors(statistics.median(errors), errors[math.ceil(0.9 * len(errors)) - 1]) if errors else None


def _agreement(pairs: Sequence[Pair]) -> float | None:
    right = sum(bool(pair.predicted.cache_read_tokens) == bool(pair.reported.cache_read_tokens) for pair in pairs)
    return right / len(pairs) if pairs else None
