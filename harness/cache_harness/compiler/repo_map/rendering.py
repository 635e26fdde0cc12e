"""Writes as many of the ranked symbols as a budget has room for."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from cache_harness.compiler.repo_map.parsing import Outline, Symbol

_MAX_MISFITS = 20


def fit(
    ranked: Sequence[Symbol], outlines: Mapping[str, Outline], budget_tokens: int, count_tokens: Callable[[str], int]
) -> str:
    """Take runs of symbols, longer after one that fits and shorter after one that does not.

    Counts need not add up line by line, so only a text that was counted whole is returned.
    """
    chosen: list[Symbol] = []
    text, position, run, misfits = "", 0, 1, 0
    while position < len(ranked) and misfits < _MAX_MISFITS:
        attempt = [*chosen, *ranked[position : position + run]]
        longer = _write(attempt, outlines)
        if count_tokens(longer) <= budget_tokens:
            chosen, text, position, run = attempt, longer, position + run, run * 2
        elif run > 1:
            run = max(1, run // 4)
        else:
            position, misfits = position + 1, misfits + 1
    return text


def _write(symbols: Iterable[Symbol], outlines: Mapping[str, Outline]) -> str:
    depths: dict[Symbol, int] = {}
    for symbol in symbols:
        lineage = [symbol]
        while parent := lineage[-1].parent:
            lineage.append(parent)
        depths.update((member, depth) for depth, member in enumerate(reversed(lineage), 1))
    lines = []
    for path in sorted({symbol.path for symbol in depths}):
        lines.append(f"{path}:")
        lines += ["  " * depths[symbol] + symbol.signature for symbol in outlines[path].symbols if symbol in depths]
    return "\n".join(lines)
