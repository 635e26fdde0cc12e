"""What every wire API offers. Each is written once, and serves the compiler, the logs and the suite."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cache_harness.core.call import Body, Call
from cache_harness.core.messages import Json, Message, Request
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Prompt
from cache_harness.core.usage import Usage
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.serving import Serving


@dataclass(frozen=True, kw_only=True, eq=False)
class WireApi:
    name: str
    usual_family: str  # whose cache rules a model of unknown make gets
    url_path: re.Pattern[str]  # a group `model` names the model, where the body does not
    recognises: Callable[[Body], bool]  # for a call with no URL
    render: Callable[[Request, Model], Json]
    parse: Callable[[Body, Call, Model, BlockMaker], Prompt]
    read_usage: Callable[[Json], Usage | None]
    read_reply: Callable[[Json], Message]
    render_reply: Callable[[Message, str, str], Json]  # a reply, its model and its id
    merge_stream: Callable[[Sequence[Json]], Json]  # a stream's events as one response; empty if they are not its own
    serving: Serving | None = None  # None where the API cannot be simulated
    sdk_arguments: Callable[[Json, str], Json]  # a body and its model's name, as the official SDK's keywords
    # What a kept message must become once the history before it has been edited.
    after_edit: Callable[[Message], Message] = lambda message: message
    defers_tools: bool = False  # `render` uses the provider's own deferred loading
    # Where the provider holds the history: a response's blocks, as they would be if the client sent them back.
    reply_blocks: Callable[[Json, BlockMaker], Sequence[Block]] | None = None
