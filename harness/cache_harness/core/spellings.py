"""What a typed value plainly means, given the type that is wanted: `42` as a prompt, `yes`, `2,000` or `90%`."""

import re
from decimal import Decimal
from typing import Any

from msgspec import inspect

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE_NUMBER = re.compile(r"\d{1,15}|[1-9]\d{0,2}(?:[,\s]\d{3}){1,4}")
_SHARE = re.compile(r"(\d{1,3}(?:\.\d+)?)\s?(%?)")


def as_meant(value: Any, typed: Any, kind: inspect.Type) -> Any:
    """`typed` is `value` with its numbers and booleans as text. What fits no type is left for validation to refuse."""
    kinds = {type(each): each for each in map(_bare, getattr(_bare(kind), "types", [kind]))}
    whole = next((each for each in kinds.values() if hasattr(each, "fields") or hasattr(each, "value_type")), None)
    listed = next((each for each in kinds.values() if isinstance(each, inspect.CollectionType)), None)
    if isinstance(value, dict):
        return _mapping(value, typed, whole) if whole else value
    if isinstance(value, list):
        return [as_meant(*pair, listed.item_type) for pair in zip(value, typed, strict=True)] if listed else value
    if value is None:
        return None
    if whole and _is_flag(_fields(whole).get(typed)):
        return {typed: True}
    if listed and inspect.StrType not in kinds and isinstance(_bare(listed.item_type), inspect.LiteralType):
        return [typed]
    return _scalar(value, typed, kinds)


def _mapping(value: dict[str, Any], typed: dict[str, Any], kind: inspect.Type) -> dict[str, Any]:
    fields, other = _fields(kind), getattr(kind, "value_type", inspect.AnyType())
    if len(value) == 1 and None in value.values() and _is_flag(fields.get(next(iter(value)))):
        return dict.fromkeys(value, True)
    return {key: as_meant(each, typed[key], fields.get(key, other)) for key, each in value.items()}


def _scalar(value: Any, typed: str, kinds: dict[type, Any]) -> Any:
    word = typed.strip().lower()
    if inspect.StrType in kinds:
        return value if type(value) in (int, float) and inspect.FloatType in kinds else typed
    if word in _BOOLEANS and (inspect.BoolType in kinds or _is_flag(kinds.get(inspect.LiteralType))):
        return _BOOLEANS[word]
    if inspect.IntType in kinds and _WHOLE_NUMBER.fullmatch(word):
        return int(re.sub(r"\D", "", word))
    if inspect.FloatType in kinds and kinds[inspect.FloatType].le == 1 and (found := _SHARE.fullmatch(word)):
        return float(Decimal(found[1]) / (100 if found[2] else 1))
    return value


def _fields(kind: inspect.Type) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in getattr(kind, "fields", ())}


def _is_flag(kind: inspect.Type | None) -> bool:
    """Its only value is true, so its name alone says all."""
    return any(getattr(each, "values", [None])[0] is True for each in getattr(kind, "types", [kind]))


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind
