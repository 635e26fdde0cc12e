"""From a model's tool calls to their results: permission, the run, redaction and the cut."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from cache_harness.compiler.budget import Omission
from cache_harness.compiler.compiler import Compiler
from cache_harness.compiler.gateways import READ_MORE, Invocation, Load, error_result
from cache_harness.compiler.mcp import read_result
from cache_harness.compiler.state import State
from cache_harness.compiler.tools import Approver, Mode, not_approved, refusal_of
from cache_harness.core.errors import UserError
from cache_harness.core.messages import MALFORMED, ToolCall, ToolResult
from cache_harness.core.sections import tagged

_INCOMPLETE_REFUSAL = "Not run: the arguments were cut short, or are not JSON. Call it again, with less if need be."
_PLACEHOLDER_REFUSAL = (
    "Refused: the arguments hold the placeholder of a hidden secret, which is not its real value. "
    "Leave that text alone, or ask the user to make this change."
)


class ToolRunner:
    """Answers the calls of one reply."""

    def __init__(self, compiler: Compiler, state: State, approve: Approver | None, room: int | None) -> None:
        """`room` is how many tokens each result has under the total budget."""
        self._compiler, self._state, self._approve, self._room = compiler, state, approve, room
        self._result_tokens = compiler.budget.tool_result if room is None else min(compiler.budget.tool_result, room)

    def run(self, call: ToolCall) -> ToolResult:
        prepared = self._prepare(call)
        if isinstance(prepared, ToolResult):
            return prepared
        if not _at_once(self._approval(prepared), "`approve`"):
            return error_result(call, not_approved(prepared.tool))
        return self._result(call, prepared, _at_once(_attempt(prepared.run), prepared.tool.name))

    async def arun(self, call: ToolCall) -> ToolResult:
        prepared = self._prepare(call)
        if isinstance(prepared, ToolResult):
            return prepared
        if not await _awaited(self._approval(prepared)):
            return error_result(call, not_approved(prepared.tool))
        try:
            output = await _awaited(prepared.run())
        except Exception as error:
            output = error
        return self._result(call, prepared, output)

    def _approval(self, invocation: Invocation) -> Any:
        if invocation.tool.read_only or self._state.mode is Mode.AUTO:
            return True
        return self._approve and self._approve(invocation.tool, invocation.arguments)

    def _prepare(self, call: ToolCall) -> Invocation | ToolResult:
        """The real tool and its arguments, or the result if nothing is to run."""
        reply = self._state.messages[-1]
        if MALFORMED in call.arguments or (reply.is_cut and call is reply.parts[-1]):
            return error_result(call, _INCOMPLETE_REFUSAL)
        privacy, routed = self._compiler.privacy, self._compiler.gateways.route(call)
        if isinstance(routed, Load):
            return ToolResult(call.id, call.name, self._load(routed))
        if isinstance(routed, ToolResult):
            return msgspec.structs.replace(routed, text=privacy.redact(routed.text))
        if call.name == READ_MORE:
            return self._read_more(call)
        arguments = privacy.arguments_for(routed.tool, routed.arguments)
        if arguments is None:
            return error_result(call, _PLACEHOLDER_REFUSAL)
        if refusal := refusal_of(routed.tool, arguments, self._state.mode, self._approve):
            return error_result(call, privacy.redact(refusal))
        return replace(routed, arguments=arguments)

    def _load(self, load: Load) -> str:
        """Instructions come whole, unless the total budget has no room for them."""
        text = self._compiler.privacy.redact(load.text)
        text = text if self._room is None else self._cut(text, load.name, self._room)
        self._state.loads.pop(load.name, None)  # loaded again, it is the newest
        self._state.loads[load.name] = text
        return text

    def _result(self, call: ToolCall, invocation: Invocation, output: Any) -> ToolResult:
        tool, is_error = invocation.tool, isinstance(output, Exception)
        if is_error:
            output = f"{tool.name} failed: {type(output).__name__}: {output}"
        elif hasattr(output, "model_dump"):
            output = output.model_dump(mode="json", by_alias=True, exclude_none=True)
        if tool.server and not is_error:
            output, is_error = read_result(output)
        text = self._compiler.privacy.redact(_as_text(output))
        text = self._cut(text, f"a result of {tool.name}", self._result_tokens) if text.strip() else "(no output)"
        return ToolResult(call.id, call.name, tagged("mcp", text) if tool.server else text, is_error)

    def _cut(self, text: str, what: str, tokens: int) -> str:
        """An oversized result is cut now, once: cutting it later would break the prefix."""
        meter, state = self._compiler.meter, self._state
        shown = meter.fitting(text, tokens)
        if len(shown) == len(text):
            return text
        state.overflow.append(text)
        rest_tokens = meter.count(shown) * (len(text) - len(shown)) // len(shown)
        state.omissions.append(Omission(f"the end of {what}", rest_tokens, f"left for {READ_MORE}"))
        return self._page(len(state.overflow), 0, tokens)

    def _read_more(self, call: ToolCall) -> ToolResult:
        number, start = int(call.arguments["result"]), int(call.arguments["start"])
        if not (1 <= number <= len(self._state.overflow) and 0 <= start < len(self._state.overflow[number - 1])):
            return error_result(call, "There is no such cut result, or it ends before that start.")
        return ToolResult(call.id, call.name, self._page(number, start, self._result_tokens))

    def _page(self, number: int, start: int, tokens: int) -> str:
        text = self._state.overflow[number - 1]
        shown = self._compiler.meter.fitting(text[start:], tokens)
        end = start + len(shown)
        more = (
            f'\n[Cut at {end} of {len(text)} characters. Go on with {READ_MORE} {{"result": {number}, "start": {end}}}]'
        )
        return shown + (more if end < len(text) else "")


def _attempt(run: Callable[[], Any]) -> Any:
    try:
        return run()
    except Exception as error:  # the model should hear of it, and every call needs its result
        return error


def _at_once(value: Any, source: str) -> Any:
    """An answer that is still to come must not pass for a yes, or for a result."""
    if not inspect.isawaitable(value):
        return value
    if inspect.iscoroutine(value):
        value.close()
    raise UserError(f"{source} is asynchronous", fix="Use `await conversation.areceive(...)`.")


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _as_text(output: Any) -> str:
    if isinstance(output, str):
        return output
    if isinstance(output, bytes):  # as base64, a model could not read it and the redactor could not check it
        return output.decode(errors="replace")
    try:
        return msgspec.json.encode(output, enc_hook=str).decode()
    except (TypeError, ValueError):  # the tool has run, so the model must hear of it in some form
        return repr(output)
