"""One request as it went on the wire."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from cache_harness.core.messages import Json

# A body's top-level fields, each still as bytes: most of them repeat and are never decoded again.
Body = dict[str, Raw]


class Clues(Struct, kw_only=True):
    """What an agent's transcript tells of a request that it does not hold."""

    settings: dict[str, str] = {}  # a value or a digest, by its path in the request, of those that are known
    is_compacted: bool = False  # since the call before
    diagnosis: str | None = None  # the cause of a miss, where the provider named one
    follows: str | None = None  # the identity of the call before it in the transcript
    # The session that surely made the call, where `identity` is only its counts: two sessions' can agree by chance.
    origin: str | None = None


class Call(Struct, kw_only=True):
    body: Body | None
    url: str = ""
    model: str = ""  # for a call whose body was not logged
    time: float | None = None
    first_byte_time: float | None = None
    session: str | None = None
    status: int | None = None
    headers: dict[str, str] = {}
    usage: Json | None = None  # the provider's own object
    response: Json | None = None
    response_id: str | None = None
    identity: str | None = None  # calls with the same one, in any of the files, are copies of one call
    clues: Clues | None = None  # only from a transcript
    file: str = ""
    line: int | None = None

    @property
    def failed(self) -> bool:
        return self.status is not None and not 200 <= self.status < 300


def split_body(body: Json) -> Body:
    return {name: Raw(msgspec.json.encode(value)) for name, value in body.items()}


def field(body: Body, name: str, default: Any = None) -> Any:
    """Decode one top-level field. A null counts as absent."""
    raw = body.get(name)
    value = None if raw is None else msgspec.json.decode(raw)
    return default if value is None else value
