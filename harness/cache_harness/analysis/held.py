"""Puts back the part of a prompt that the provider holds: earlier responses, and cache objects."""

from msgspec.structs import replace

from cache_harness.analysis.records import Record
from cache_harness.analysis.threads import Turn
from cache_harness.core.prompt import Block, Prompt
from cache_harness.providers.assembly import leading


class HeldState:
    def __init__(self) -> None:
        self._responses: dict[str, tuple[Turn, tuple[Block, ...]]] = {}
        self._handles: dict[str, Prompt] = {}

    def rebuild(self, prompt: Prompt) -> tuple[Prompt | None, Turn | None]:
        """The whole prompt, or None if the log lacks its start; and the parent, if the request names one."""
        if prompt.previous_response_id:
            if prompt.previous_response_id not in self._responses:
                return None, None
            parent, reply = self._responses[prompt.previous_response_id]
            return _continued(parent.prompt, reply, prompt), parent
        if prompt.handle and prompt.handle.action != "create":
            held = self._handles.get(prompt.handle.name)
            if held is None:
                return None, None
            handle = replace(prompt.handle, blocks=len(held.blocks))
            model = held.model if handle.action == "renew" else prompt.model
            return replace(held, model=model, blocks=held.blocks + prompt.blocks, handle=handle), None
        return prompt, None

    def remember(self, turn: Turn, record: Record) -> None:
        if record.response_id:
            self._responses[record.response_id] = turn, record.reply
        if turn.prompt.handle and turn.prompt.handle.action == "create":
            self._handles[turn.prompt.handle.name] = turn.prompt


def _continued(earlier: Prompt, reply: tuple[Block, ...], prompt: Prompt) -> Prompt:
    """`tools` and `instructions` are sent anew each time. Everything in `input` is carried over."""
    sent, carried = _top_level_blocks(prompt), _top_level_blocks(earlier)
    blocks = (*prompt.blocks[:sent], *earlier.blocks[carried:], *reply, *prompt.blocks[sent:])
    return replace(
        prompt, blocks=blocks, tools_end=leading(blocks, "tools"), system_end=leading(blocks, "tools", "system")
    )


def _top_level_blocks(prompt: Prompt) -> int:
    return sum(not block.path.startswith("input") for block in prompt.blocks[: prompt.system_end])
