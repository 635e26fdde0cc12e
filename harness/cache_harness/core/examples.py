"""Values made up from a JSON Schema."""

from typing import Any

from cache_harness.core.messages import Json


def example_of(schema: Any) -> Any:
    """A value that fits most schemas, as a model's arguments would."""
    groups = [schema.get(key) for key in ("definitions", "$defs")] if isinstance(schema, dict) else []
    definitions = {name: each for group in groups if isinstance(group, dict) for name, each in group.items()}
    return _example(schema, "value", definitions)


def _example(schema: Any, name: str, definitions: Json) -> Any:
    if not isinstance(schema, dict):
        return name
    if "$ref" in schema:  # a definition is not entered twice on one path, so a recursive one ends
        others = dict(definitions)
        definition = others.pop(str(schema["$ref"]).rpartition("/")[2], None)
        return None if definition is None else _example(definition, name, others)
    for key in ("enum", "examples", "anyOf", "oneOf"):
        if isinstance(options := schema.get(key), list) and options:
            if key.endswith("Of") and "properties" in schema:
                continue
            return _example(options[0], name, definitions) if key.endswith("Of") else options[0]
    kind = schema.get("type", "object" if name == "value" else "string")
    kind = str(kind[0] if isinstance(kind, list) and kind else kind).lower()  # Gemini writes types in capitals
    if kind == "object":
        return _example_object(schema, definitions)
    if kind == "array":
        element = _example(schema.get("items"), name, definitions)
        return [] if element is None else [element]
    usual = {"integer": schema.get("minimum", 1), "number": schema.get("minimum", 1), "boolean": False, "null": None}
    return schema.get("const", usual.get(kind, name))


def _example_object(schema: Json, definitions: Json) -> Json:
    properties, required = schema.get("properties"), schema.get("required")
    if not isinstance(properties, dict) or not isinstance(required, list):
        return {}
    return {str(key): _example(properties.get(str(key)), f"example-{key}", definitions) for key in required}
