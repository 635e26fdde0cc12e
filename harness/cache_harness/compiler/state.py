"""All that a conversation has said, and its saved form."""

import msgspec
from msgspec import Struct

from cache_harness.compiler.budget import Omission
from cache_harness.compiler.prefix import Prefix
from cache_harness.compiler.tools import Mode
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Message, Part

STATE_FORMAT = 1


class HeldObject(Struct, frozen=True):
    """A cache object at the provider that holds Tier 1 and the first `messages` messages."""

    name: str
    messages: int
    compactions: int
    expires: float


class State(Struct, kw_only=True):
    format: int = STATE_FORMAT
    provider: str
    prefix: Prefix
    mode: Mode
    messages: list[Message] = []
    unsent: list[Part] = []  # becomes the next user message
    # What a compaction must keep.
    task: str = ""
    latest_ask: str = ""
    pinned: list[str] = []
    loads: dict[str, str] = {}  # skills, notes and schemas by name, oldest first
    compactions: int = 0
    overflow: list[str] = []  # the whole of each tool result that was cut
    omissions: list[Omission] = []
    billed_over_estimated: float = 1
    held: HeldObject | None = None


class _Header(Struct):
    format: int


def decode_state(saved: str | bytes) -> State:
    try:
        if msgspec.json.decode(saved, type=_Header).format > STATE_FORMAT:
            raise UserError("a later release saved this conversation", fix="Upgrade cache-harness.")
        return msgspec.json.decode(saved, type=State)
    except msgspec.DecodeError as error:
        raise UserError(f"this is not a saved conversation: {error}", fix="Pass what `save` returned.") from None
