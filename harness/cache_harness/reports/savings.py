"""What each layout costs, and where the first request's bytes and tokens go."""

from collections import Counter
from collections.abc import Iterator

from cache_harness.analysis.breakdown import Size
from cache_harness.core.sections import SECTIONS
from cache_harness.reports.blocks import Block, Cell, Heading, Paragraph, Table, Toned
from cache_harness.reports.runs import Measure, contests, judged_runs, layouts, title
from cache_harness.reports.wording import change
from cache_harness.suite.results import RunResult, ScenarioResult


def cost_table(scenario: ScenarioResult) -> Iterator[Block]:
    """The layouts side by side, with every case marked that the judged one loses."""
    if not (variants := contests(scenario)):
        return
    ours, *rivals = layouts(scenario)
    measure = Measure.for_runs(scenario.runs)
    rows = [_cost_row(runs, rivals, measure) for runs in variants]
    yield Heading(f"{measure.name.capitalize()} by layout in {title(scenario)}")
    header = ("Variant", ours, *rivals, f"{ours} against the best other")
    yield Table(header, rows, range(1, len(header) - 1))
    if len(variants) > 1:
        losses = Counter(layout for runs in variants for layout in _cheaper(runs, measure))
        tally = ", ".join(f"{losses[layout]} to {layout}" for layout in rivals)
        yield Paragraph(f"Of {len(variants)} variants, {ours} loses {tally}.")


def breakdown_table(scenario: ScenarioResult) -> Iterator[Block]:
    """The first request by section: before and after where layouts compete, and otherwise by variant."""
    if variants := contests(scenario):
        after, *rivals = variants[0]
        before = next((run for run in rivals if run.layout == "eager"), rivals[0])
        yield Heading(f"First request in {title(scenario)}")
        yield Paragraph(f"Before is {before.name}, and after is {after.name}.")
        yield _before_and_after(before, after)
    elif scenario.budgets:
        yield Heading(f"First-request tokens in {title(scenario)}")
        yield _against_budgets(judged_runs(scenario), scenario.budgets)


def section_sizes(run: RunResult) -> dict[str, Size]:
    """The first request's sections and their "total", keyed as budgets are."""
    return {**run.first_turn, "total": sum(run.first_turn.values(), Size())}


def section_title(section: str) -> str:
    return "Total" if section == "total" else SECTIONS.get(section, section)


def _cheaper(runs: list[RunResult], measure: Measure) -> list[str]:
    return [run.layout for run in runs[1:] if measure.of_run(run) < measure.of_run(runs[0])]


def _cost_row(runs: list[RunResult], rivals: list[str], measure: Measure) -> tuple[Cell, ...]:
    ours, *others = map(measure.of_run, runs)
    amounts = {run.layout: measure.show(measure.of_run(run)) for run in runs}
    margin = change(min(others), ours)
    if cheaper := _cheaper(runs, measure):
        outcome = Toned(f"{margin} LOSES to {'all' if len(cheaper) == len(others) > 1 else ', '.join(cheaper)}", "bad")
    else:
        outcome = Toned(f"{margin} {'ties' if ours == min(others) else 'wins'}", "good")
    cells = (amounts.get(layout, "-") for layout in rivals)
    return runs[0].variant or "-", measure.show(ours), *cells, outcome


def _before_and_after(before: RunResult, after: RunResult) -> Table:
    old_sizes, new_sizes = section_sizes(before), section_sizes(after)
    rows: list[tuple[Cell, ...]] = []
    for section in (*(before.first_turn | after.first_turn), "total"):
        old, new = old_sizes.get(section, Size()), new_sizes.get(section, Size())
        if old != Size() or new != Size():
            figures = (f"{number:,}" for number in (old.bytes, new.bytes, old.tokens, new.tokens))
            cells = (section_title(section), *figures, change(old.tokens, new.tokens))
            rows.append(tuple(Toned(cell, "strong" if section == "total" else "plain") for cell in cells))
    header = ("Section", "Bytes before", "Bytes after", "Tokens before", "Tokens after", "Change in tokens")
    return Table(header, rows, range(1, len(header)))


def _against_budgets(runs: list[RunResult], budgets: dict[str, int]) -> Table:
    sizes = [section_sizes(run) for run in runs]
    rows: list[tuple[Cell, ...]] = []
    for section in sizes[0]:
        budget = budgets.get(section)
        tokens = [by_section.get(section, Size()).tokens for by_section in sizes]
        if any(tokens) or budget is not None:
            cells = (Toned(f"{n:,}", "bad" if budget is not None and n > budget else "plain") for n in tokens)
            rows.append((section_title(section), *cells, "-" if budget is None else f"{budget:,}"))
    header = ("Section", *(run.name for run in runs), "Budget")
    return Table(header, rows, range(1, len(header)))
