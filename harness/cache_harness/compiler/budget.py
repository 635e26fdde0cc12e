"""How many tokens each part of a prompt may take, and the record of what did not fit."""

from typing import Annotated

from msgspec import Meta, Struct

from cache_harness.core.errors import UserError

Tokens = Annotated[int, Meta(ge=0)]


class Budget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    total: Tokens | None = None  # of any request; a conversation is compacted to stay within it
    sections: dict[str, Tokens] = {}  # of Tier 1, by section
    index: Tokens = 5_000  # the lists of skills, deferred tools and memory together
    tool_result: Tokens = 10_000
    repo_map: Tokens = 0


class Omission(Struct, frozen=True):
    """Something that was left out or cut short to keep within a budget."""

    what: str
    tokens: int
    why: str


class BudgetError(UserError):
    """What may not be dropped does not fit."""

    @classmethod
    def of(cls, what: str, tokens: int, budget: int) -> "BudgetError":
        cause = f"{what} needs {tokens:,} tokens, and the budget is {budget:,}"
        return cls(cause, fix="Raise the budget, or require less.")
