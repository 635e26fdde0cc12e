"""Strict validation of a body against its official SDK's types or service model. Unknown keys are refused."""

import functools
import json
import types
import typing
from collections.abc import Mapping
from typing import NotRequired, Required

from typing_extensions import get_type_hints, is_typeddict

from cache_harness.providers.registry import PROVIDERS


class RefusedError(Exception):
    pass


def validate(provider_name, body):
    provider = PROVIDERS[provider_name]
    arguments = provider.sdk_arguments(body, provider.default_model)
    if provider_name == "bedrock":
        _validate_converse(arguments)
    elif provider_name == "gemini":
        _validate_gemini(body)
    else:
        if provider_name == "vllm":  # the one field that vLLM adds to OpenAI's
            _check(arguments.pop("extra_body", {}), dict[typing.Literal["cache_salt"], str], "extra_body")
        _check(arguments, _request_type(provider.api.name), "body")


def validate_cache_object(body):
    from google.genai.types import CreateCachedContentConfig

    _validate_model(CreateCachedContentConfig, {key: value for key, value in body.items() if key != "model"})


def _request_type(api):
    if api == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params
    elif api == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as Params
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming as Params
    return Params


@functools.cache
def _converse_shape():
    from botocore.session import Session

    return Session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


def _validate_converse(arguments):
    from botocore.validate import ParamValidator

    report = ParamValidator().validate(arguments, _converse_shape())
    if report.has_errors():
        raise RefusedError(report.generate_report())


def _validate_gemini(body):
    _validate_model(_gemini_body(), body)


@functools.cache
def _gemini_body():
    from google.genai.types import Content, GenerationConfig, Tool
    from pydantic import create_model

    return create_model(
        "Body",
        __config__={"extra": "forbid"},
        contents=(list[Content], ...),
        generationConfig=(GenerationConfig, None),
        systemInstruction=(Content, None),
        tools=(list[Tool], None),
        cachedContent=(str, None),
    )


def _validate_model(model, value):
    from pydantic import ValidationError

    try:
        model.model_validate_json(json.dumps(value), strict=True)
    except ValidationError as error:
        raise RefusedError(str(error)) from None


@functools.cache
def _fields(kind):
    hints = get_type_hints(kind, include_extras=True)
    return hints, {name for name, hint in hints.items() if typing.get_origin(hint) is Required}


def _check(value, kind, path):
    """TypedDicts check nothing themselves, and pydantic checks an Iterable only as it is read."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (Required, NotRequired, typing.Annotated):
        _check(value, members[0], path)
    elif origin in (typing.Union, types.UnionType):
        _check_union(value, members, path)
    elif origin is typing.Literal:
        _expect(value in members, path, kind)
    elif is_typeddict(kind):
        _check_fields(value, kind, path)
    elif origin in (dict, Mapping):
        _expect(isinstance(value, dict), path, kind)
        for name, member in value.items():
            _check(name, members[0], path)
            _check(member, members[1], f"{path}.{name}")
    elif origin is not None:
        _expect(isinstance(value, list), path, kind)
        for index, member in enumerate(value):
            _check(member, members[0], f"{path}[{index}]")
    elif kind is not typing.Any:
        _expect(isinstance(value, (int, float) if kind is float else kind), path, kind)


def _check_fields(value, kind, path):
    hints, required = _fields(kind)
    _expect(isinstance(value, dict) and required <= value.keys() <= hints.keys(), path, kind)
    for name, member in value.items():
        _check(member, hints[name], f"{path}.{name}")


def _check_union(value, choices, path):
    refusals = []
    for choice in choices:
        try:
            return _check(value, choice, path)
        except RefusedError as refusal:
            refusals.append(refusal)
    raise max(refusals, key=lambda refusal: len(refusal.args[0]))  # the choice that got furthest


def _expect(holds, path, kind):
    if not holds:
        raise RefusedError(path, kind)
