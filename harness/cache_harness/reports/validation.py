"""Predicted against reported usage, for the terminal."""

from collections.abc import Iterator

from cache_harness.analysis.validation import Accuracy, Errors, Pair, Validation
from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Toned
from cache_harness.reports.losses import place_text
from cache_harness.reports.wording import change, counted, percent

_ERROR_HEADER = ("Model", "Calls", "Input: median", "90th pct", "Read: median", "90th pct")
_AGREEMENT_HEADER = ("Model", "Hits", "Misses", "Agreement", "Always hit", "Hit recall", "Miss recall")


def validation_blocks(validation: Validation) -> Iterator[Block]:
    headline = f"Predicted against reported usage on {counted(validation.overall.calls, 'call')}"
    skipped = f" ({validation.skipped_calls:,} more had nothing to compare)" if validation.skipped_calls else ""
    yield Paragraph(Toned(headline + skipped, "strong"))
    rows = list(validation.models.items())
    if len(rows) > 1:
        rows.append(("All", validation.overall))
    yield Heading("Error in tokens")
    yield Table(_ERROR_HEADER, [_error_row(*row) for row in rows], range(1, 6))
    yield Heading("Hit or miss")
    yield Table(_AGREEMENT_HEADER, [_agreement_row(*row) for row in rows], range(1, 7))
    if validation.worst:
        yield Heading("The predictions furthest off")
        yield Items(list(map(_worst_item, validation.worst)))
    notes = ["A hit is a call that read anything. The error in reads is taken over the reported hits."]
    notes.append('"Always hit" is the agreement of a guess that every call hits.')
    if calls := validation.simulated_calls:
        notes.append(f"Left out, since their usage came from these same models: {counted(calls, 'simulated call')}.")
    if models := validation.upper_bound_models:
        notes.append(f"Predicted reads are upper bounds where the cache is best effort: {', '.join(models)}.")
    yield Items([Item(Toned(note, "quiet")) for note in notes])


def _error_row(model: str, accuracy: Accuracy) -> tuple[Cell, ...]:
    return model, f"{accuracy.calls:,}", *_errors(accuracy.input_error), *_errors(accuracy.read_error)


def _errors(errors: Errors | None) -> tuple[str, str]:
    return (percent(errors.median), percent(errors.p90)) if errors else ("-", "-")


def _agreement_row(model: str, accuracy: Accuracy) -> tuple[Cell, ...]:
    shares = (accuracy.agreement, accuracy.hits / accuracy.calls, accuracy.hit_recall, accuracy.miss_recall)
    return model, f"{accuracy.hits:,}", f"{accuracy.calls - accuracy.hits:,}", *map(percent, shares)


def _worst_item(pair: Pair) -> Item:
    predicted, reported = pair.predicted, pair.reported
    figures = (
        f"Call {pair.place.call}: input {predicted.input_tokens:,} for a reported {reported.input_tokens:,} "
        f"({change(reported.input_tokens, predicted.input_tokens)}), "
        f"read {predicted.cache_read_tokens:,} for a reported {reported.cache_read_tokens:,}"
    )
    return Item(place_text(pair.place), (figures,))
