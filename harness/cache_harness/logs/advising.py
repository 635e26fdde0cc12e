"""Advice on logs."""

from collections.abc import Callable, Sequence
from os import PathLike

from cache_harness.analysis.advice.ranking import AdviceReport, rank_changes
from cache_harness.analysis.replay import Replay
from cache_harness.core.errors import UserError
from cache_harness.core.models import Model, find_model
from cache_harness.logs.reading import ReadOptions
from cache_harness.logs.replaying import replay_logs, replay_whole
from cache_harness.providers.registry import PROVIDERS


def advise(*logs: str | PathLike[str], models: Sequence[str] | None = None) -> AdviceReport:
    """What each change would save on this traffic, and what it would cost on other `models`."""
    return advice_on(replay_whole(logs), models, lambda tokenizer: replay_logs(logs, ReadOptions(tokenizer=tokenizer)))


def advice_on(replay: Replay, names: Sequence[str] | None, recount: Callable[[str], Replay | None]) -> AdviceReport:
    """`recount` reads the log again with another tokenizer. With no `names`, another maker's usual model is shown."""
    if names is None:
        is_claude = replay.records[0].model.family == "claude"
        names = [PROVIDERS["openai" if is_claude else "anthropic"].default_model]
    counted = {tokenizers.pop(): replay} if len(tokenizers := {r.model.tokenizer for r in replay.records}) == 1 else {}
    others = {}
    for model in map(_known_model, names):
        if model.tokenizer not in counted:
            counted[model.tokenizer] = recount(model.tokenizer) or replay
        others[model] = counted[model.tokenizer]
    return rank_changes(replay, others)


def _known_model(name: str) -> Model:
    model = find_model(name, "gpt")
    if not model.known:
        raise UserError(f"{name!r} is an unknown model", fix="Name one from the model table, or add it to your own.")
    return model
