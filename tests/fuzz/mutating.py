"""Seeded changes to a value's structure, and to its bytes."""

import copy
import json
import re
from contextlib import suppress

_DEEP = "DEEPLY_NESTED"
ODD_VALUES = (
    *(_DEEP, {"a": _DEEP}),
    *(None, True, False, 0, 1, -1, 7, 0.5, -0.5, 1e-320, 1e18, 1e308, 2**63, -(2**63), 10**30, 10**400),
    *(float("nan"), float("inf"), [], {}, [None], [[]], [{}], [""], [1], {"": None}, {"type": None}, {"type": []}),
    *("", " ", "\n", "0", "-1", "1e999", "nan", "²", "\0", "\ud83d", "é😀", "\x1b[31m", "[/b]", "{x}", "%s", "$\\x$"),
    *("../x", "~nobody-here", "http://[", "data:,", "data:image/png;base64,AAAA", "999999d" * 4, "0s", "{", "[]"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "x" * 300, " " * 20_000 + "x", "a-" * 10_000),
)
ODD_BYTES = (
    *(b"\n", b"\r", b"\t", b"\0", b"\xff", b"\xef\xbb\xbf", b"\xc2\xa0", b"\xe2\x80\xa8", b"\\ud83d", b"\\U7fffffff"),
    *(b'"', b"'", b"{", b"}", b"[", b"]", b",", b": ", b"- ", b"? ", b"#", b"|", b"&a ", b"*a", b"<<: ", b"<!--"),
    *(b"\n---\n", b"\n...\n", b"%YAML 1.1\n---\n", b"%YAML 1.3\n---\n", b"!!binary ", b"!!set ", b"!!int ", b"!x "),
    *(b"!!omap ", b"!!bool ", b"[" * 3000, b'{"a":' * 3000, b"9" * 5000, b"\n" * 20_000),
)


def mutated(rng, seed):
    """A copy of `seed` in which a few values are swapped, removed, repeated or moved."""
    root = json.loads(json.dumps(seed))  # so that no two places share a value
    for _ in range(rng.choice((1, 1, 2, 3, 6))):
        if places := list(_places(root)):
            _change(rng, *rng.choice(places), *rng.choice(places))
    return root


def deepened(rng, data):
    """Nesting that a parser takes, but that may overflow a later stage, is too deep to be built as a value."""
    depth = rng.choice((90, 300, 480, 900))
    return re.sub(rb'\\?"?%b\\?"?' % _DEEP.encode(), b"[" * depth + b"]" * depth, data)


def damaged(rng, data):
    """`data` with a stretch cut out, repeated or replaced, or with its end cut off."""
    start = rng.randrange(len(data) + 1)
    if rng.random() < 0.5:  # syntax stands at the start of a line or after a blank
        start = data.rfind(rng.choice((b"\n", b" ")), 0, start) + 1
    end = start + rng.choice((0, 0, 1, 4, 40))
    middle = rng.choice((b"", data[start:end] * 2, rng.randbytes(1), *rng.sample(ODD_BYTES, 4)))
    return data[:start] + middle + (data[end:] if rng.random() < 0.9 else b"")


def _places(parent):
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(value, dict | list):
            yield from _places(value)


def _change(rng, parent, key, other_parent, other_key):
    value, other, roll = parent[key], copy.deepcopy(other_parent[other_key]), rng.random()
    if isinstance(value, str) and value.startswith(("{", "data: {", "event: ")) and roll < 0.8:
        parent[key] = _with_inner_json_mutated(rng, value)
    elif roll < 0.15:
        del parent[key]
    elif roll < 0.25:
        parent[key] = other
    elif roll < 0.35 and isinstance(parent, list):
        parent.insert(rng.randrange(len(parent) + 1), copy.deepcopy(value))
    elif roll < 0.35:
        parent[str(other_key)] = other
    elif roll < 0.4:
        parent[key] = rng.choice(([value], {"text": value}, str(value)))
    else:
        parent[key] = copy.deepcopy(rng.choice(ODD_VALUES))


def _with_inner_json_mutated(rng, text):
    """Logs keep bodies and streams as text."""
    lines = text.split("\n")
    index = rng.choice([index for index, line in enumerate(lines) if "{" in line] or [0])
    before, brace, rest = lines[index].partition("{")
    with suppress(ValueError, RecursionError):
        lines[index] = before + json.dumps(mutated(rng, json.loads(brace + rest)))
    return "\n".join(lines)
