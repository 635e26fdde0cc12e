"""What the official SDKs return, as the JSON that was on the wire. No SDK is imported."""

from typing import Any

import msgspec

from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json

# What the SDKs add to a parsed or streamed response. A provider refuses these fields if they are sent back.
_ADDED_TO_CALL = {"index": True, "function": {"parsed_arguments"}}
_ADDED_BY_SDK: Json = {
    "content": {"__all__": {"parsed_output"}},
    "output": {"__all__": {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}},
    "choices": {"__all__": {"message": {"parsed": True, "tool_calls": {"__all__": _ADDED_TO_CALL}}}},
    "parsed": True,
    "sdk_http_response": True,
    "automatic_function_calling_history": True,
}


def wire_response(response: Any) -> Json:
    """A copy of a whole response, from an SDK's object or a dict, with bytes as base64."""
    if hasattr(response, "model_dump"):
        response = response.model_dump(by_alias=True, exclude_none=True, exclude=_ADDED_BY_SDK, warnings=False)
    if not isinstance(response, dict) or "stream" in response:
        fix = (
            "Pass what the SDK's call returned, or the response's JSON as a dict. Of a stream, pass the final message."
        )
        raise UserError(f"this {type(response).__name__} is not a model's whole response", fix=fix)
    if error := response.get("error"):
        raise UserError(f"the provider answered with an error: {error}", fix="Send the request again, or mend it.")
    wire: Json = msgspec.to_builtins({key: value for key, value in response.items() if key != "ResponseMetadata"})
    return wire
