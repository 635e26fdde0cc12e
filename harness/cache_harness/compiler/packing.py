"""Fits Tier 1 into its budgets by shortening or dropping what matters least."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cache_harness.compiler.budget import Budget, BudgetError, Omission
from cache_harness.compiler.contributions import Contribution
from cache_harness.core.errors import unknown_choice
from cache_harness.core.sections import SECTIONS


@dataclass
class Item:
    """A contribution, and the ever shorter texts that could stand in for it."""

    contribution: Contribution
    shorter: Sequence[str] = ()
    is_index: bool = False

    @classmethod
    def of(cls, contribution: Contribution) -> "Item":
        return cls(contribution, () if contribution.required else ("",))


def pack(
    items: Sequence[Item], fixed_tokens: Mapping[str, int], budget: Budget, count: Callable[[str], int]
) -> tuple[list[Contribution], list[Omission]]:
    """`fixed_tokens` is what each section holds besides `items`, such as the tool list."""
    texts = [[item.contribution.text, *item.shorter] for item in items]
    tokens = [count(item.contribution.text) for item in items]
    saved: dict[int, tuple[int, str]] = {}
    for name, members, fixed, aim, limit in _limits(items, fixed_tokens, budget):
        while (used := fixed + sum(tokens[member] for member in members)) > aim:
            can_shrink = [member for member in members if len(texts[member]) > 1]
            if not can_shrink:
                break
            least = min(can_shrink, key=lambda member: (items[member].contribution.priority, -tokens[member]))
            del texts[least][0]
            before, tokens[least] = tokens[least], count(texts[least][0])
            saved[least] = saved.get(least, (0, ""))[0] + before - tokens[least], name
        if used > limit:
            raise BudgetError.of(f"what {name} requires", used, limit)
    omissions = [
        Omission(items[at].contribution.id, less, f"{'shortened' if tokens[at] else 'dropped'} to fit {name}")
        for at, (less, name) in sorted(saved.items())
    ]
    return [replace(item.contribution, text=text[0]) for item, text in zip(items, texts, strict=True)], omissions


def _limits(
    items: Sequence[Item], fixed_tokens: Mapping[str, int], budget: Budget
) -> Iterator[tuple[str, list[int], int, int, int]]:
    """Each limit's name, its items, its fixed tokens, what to aim for, and what may never be passed."""
    everything = range(len(items))
    yield "the index", [at for at in everything if items[at].is_index], 0, budget.index, budget.index
    for section, limit in budget.sections.items():
        if section not in SECTIONS:
            raise unknown_choice("section", section, SECTIONS)
        members = [at for at in everything if items[at].contribution.section == section]
        yield f"the {section} section", members, fixed_tokens.get(section, 0), limit, limit
    if budget.total is not None:  # half is left for the conversation
        yield "Tier 1", list(everything), sum(fixed_tokens.values()), budget.total // 2, budget.total
