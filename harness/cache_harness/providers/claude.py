"""Claude's markers, settings and thinking, which are the same behind Messages, Converse and Chat Completions."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import DIGEST_BYTES, IMAGES, Block, Marker, Prompt, Role, Setting
from cache_harness.providers.assembly import empty_old_thinking, leading, settings
from cache_harness.providers.blocks import BlockMaker

ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_TTL_SECONDS = {"5m": 300, "1h": 3600}
# Each setting's default, by the field of a Messages body and the key within it.
_BEFORE_SYSTEM: dict[str, Json] = {
    "speed": {"": "standard"},
    "output_config": {"format": None},
    "output_format": {"": None},
}
_BEFORE_MESSAGES: dict[str, Json] = {
    "thinking": {"type": "disabled", "budget_tokens": None},
    "output_config": {"effort": "high"},
    "context_management": {"": None},
}
_OPTION_FIELDS = frozenset({*_BEFORE_SYSTEM, *_BEFORE_MESSAGES, "cache_control"})


class Options(Struct):
    """What a request asks for besides its content. Settings are by path, and left out at their default."""

    before_system: Json
    before_messages: Json
    automatic_marker: Marker | None
    forces_tool: bool = False


def read_options(body: Body, prefix: str = "") -> Options:
    """The options that are spelled as in Messages. `prefix` is the path of `body` in the request."""
    fields = {name: field(body, name) for name in _OPTION_FIELDS.intersection(body)}
    automatic = cache_control(prefix.rstrip("."), fields)
    before_system, before_messages = _stated(fields, _BEFORE_SYSTEM, prefix), _stated(fields, _BEFORE_MESSAGES, prefix)
    return Options(before_system, before_messages, automatic[0] if automatic else None)


def claude_prompt(
    api: str,
    model: Model,
    maker: BlockMaker,
    tools: Sequence[Block],
    system: Sequence[Block],
    history: list[Block],
    options: Options,
    refusal: Marker | None = None,
) -> Prompt:
    history_start = len(tools) + len(system)
    system_end = history_start + leading(history, "system")
    stripped = _strip_old_thinking(history, history_start) if model.strips_old_thinking else []
    tool_prompt_tokens = model.forced_tool_prompt_tokens if options.forces_tool else model.tool_prompt_tokens
    if model.family == "claude" and any(block.name == "image" for block in history if block.kind == "media"):
        options.before_messages[IMAGES] = True
    return Prompt(
        api=api,
        model=model,
        blocks=(*tools, *system, *history),
        tools_end=len(tools),
        system_end=system_end,
        settings=(
            *settings(len(tools), options.before_system),
            *settings(system_end, options.before_messages),
            *stripped,
        ),
        hidden_tokens=tool_prompt_tokens if tools else 0,
        closing_tokens=maker.tokenizer.per_call,
        # Behind a gateway, OpenAI's models still mark the end themselves.
        automatic_marker=Marker("model") if model.cache == "openai" else options.automatic_marker,
        refusal=refusal,
    )


def cache_control(path: str, element: Json, refusal: str = "") -> tuple[Marker, ...]:
    """The marker on `element`, if it has one."""
    control = element.get("cache_control")
    return (marker(f"{path}.cache_control".lstrip("."), control, refusal),) if control else ()


def marker(path: str, control: Json, refusal: str = "") -> Marker:
    ttl = control.get("ttl") or "5m"
    if ttl not in _TTL_SECONDS:
        refusal = f"{path}.ttl: Input should be '5m' or '1h'"
    return Marker(path, _TTL_SECONDS.get(ttl), refusal)


def _stated(fields: Json, defaults: dict[str, Json], prefix: str) -> Json:
    stated: dict[str, Any] = {}
    for name, keys in defaults.items():
        if whole := fields.get(name):
            for key, default in keys.items():
                if (value := whole.get(key) if key else whole) != default:
                    stated[f"{prefix}{name}.{key}".rstrip(".")] = value
    return stated


def _strip_old_thinking(history: list[Block], offset: int) -> list[Setting]:
    """Empty the thinking before the last user turn.

    The provider does this, not the client, so digests stay and settings with no path change the cache key.
    """
    return [Setting("", bytes(DIGEST_BYTES), offset + index) for index in empty_old_thinking(history)]
