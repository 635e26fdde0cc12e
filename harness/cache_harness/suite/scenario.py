"""A scenario: the steps of a conversation, and the checks that judge it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from cache_harness.compiler.budget import Budget, Tokens
from cache_harness.core.messages import Json

MAX_STEPS = 5_000
MAX_DURATION_SECONDS = 365 * 86400  # so that no number of waits runs off the calendar

Layout = Literal["lean", "eager", "mutating", "native"]
Name = Annotated[str, Meta(pattern=r"^[\w-]{1,80}\Z")]
Count = Annotated[int, Meta(ge=1, le=MAX_STEPS)]
Share = Annotated[float, Meta(ge=0, le=1)]
Duration = Annotated[float, Meta(ge=0, le=MAX_DURATION_SECONDS)] | str
Words = str | Annotated[list[str], Meta(min_length=1)]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(?i)(\d{1,6}(?:\.\d+)?)\s*(s|m|h|d)(?:ec|econd|in|inute|r|our|ay)?s?")


class Step(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One action. `say`, `call` and `load` are the model's replies, so each answers a request."""

    user: Words | None = None  # a list gives its next item on each repeat
    say: Words | None = None
    call: str | None = None
    load: Literal["skill", "memory", "tool", "any", "map"] | None = None
    mode: Name | None = None  # plan, default or auto; an outside agent has its own names
    wait: Duration | None = None
    restart: Literal[True] | None = None
    compact: Literal[True] | None = None
    pin: str | None = None
    sponsored: str | None = None  # this and `telemetry` are offered to the compiler, which must refuse them
    telemetry: str | None = None
    run: Words | None = None  # this and `write` are for an outside agent
    write: str | None = None
    repeat: Count | None = None

    name: str | None = None
    writes: bool | None = None
    arguments: Json | None = None
    result: str | None = None
    times: Annotated[int, Meta(ge=1, le=200)] | None = None
    text: str | None = None
    expires: bool | None = None
    steps: "list[Step] | None" = None

    @property
    def is_reply(self) -> bool:
        return (self.say, self.call, self.load) != (None, None, None)


class GridPoint(Struct, frozen=True):
    turns: int
    loads: int
    pause_seconds: float

    @property
    def name(self) -> str:
        return f"{self.turns}-turns-{self.loads}-loads-{_short(self.pause_seconds)}-pause"


class Grid(Struct, frozen=True, forbid_unknown_fields=True):
    """Repeats `steps` as one turn, for every combination of these."""

    turns: Annotated[list[Count], Meta(min_length=1, max_length=20)]
    loads: Annotated[list[Annotated[int, Meta(ge=0, le=MAX_STEPS)]], Meta(min_length=1, max_length=20)] = []
    pauses: Annotated[list[Duration], Meta(min_length=1, max_length=20)] = []

    def points(self) -> dict[str, GridPoint]:
        """By the name of its variant. An only point needs none."""
        combinations = product(self.turns, self.loads or [0], map(seconds_of, self.pauses or [0]))
        points = [GridPoint(*combination) for combination in combinations]
        return {point.name if len(points) > 1 else "": point for point in points}


class Checks(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    prefix_stable: bool = False
    cache_reads: Share | None = None
    first_turn_tokens: dict[str, Tokens] | None = None
    every_turn_tokens: Tokens | None = None
    calls_paired: bool = False
    history_grows: bool = False
    context_present: bool = False
    plan_read_only: bool = False
    nothing_private: bool = False
    workspaces_isolated: bool = False
    first_turn_saving: Share | None = None
    cheaper_than: list[Layout] | None = None

    def enabled(self) -> dict[str, Any]:
        values = msgspec.structs.asdict(self).items()
        return {name: value for name, value in values if value not in (None, [], {}) and value is not False}


class OutsideAgent(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=80)]
    version: str = ""  # the one that was tried
    install: dict[Literal["pip", "npm"], list[str]] = {}  # for people and scripts; `bench` installs nothing
    env: dict[str, str | int] = {}
    timeout: Duration = 120  # for each command

    @property
    def file_name(self) -> str:
        return re.sub(r"[^\w-]", "-", self.name)


class ExpectedBreak(Struct, frozen=True, forbid_unknown_fields=True):
    cause: str
    reason: Annotated[str, Meta(min_length=1)]
    path: str = ""  # it covers what lies beneath it
    count: Count | None = None


class Scenario(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    name: Name = ""  # by default, the file's
    description: str = ""
    workspace: str | None = None  # relative to the file
    agent: OutsideAgent | None = None  # by default, the simulated agent plays
    expected_breaks: list[ExpectedBreak] = []
    layouts: Annotated[list[Layout], Meta(min_length=1)] = msgspec.field(default_factory=lambda: ["lean"])
    budget: Budget = Budget()
    steps: list[Step] = []
    variants: dict[Name, list[Step]] = {}  # separate conversations, each of which starts with `steps`
    grid: Grid | None = None
    totals_only: bool = False  # keep no call logs and no events
    checks: Checks = Checks()

    @property
    def digest(self) -> str:
        """Of what is played: thresholds and wording may change without a new baseline."""
        played = [self.layouts, self.budget, self.steps, self.variants, self.grid]
        return hashlib.sha256(msgspec.json.encode(played, order="sorted")).hexdigest()[:16]

    def scripts(self) -> dict[str, list[Step]]:
        """Each variant's steps, with repeats written out."""
        if self.grid is None:
            variants = self.variants or {"": []}
            return {name: list(_unrolled([*self.steps, *steps])) for name, steps in variants.items()}
        return {name: list(_grid_steps(self.steps, point)) for name, point in self.grid.points().items()}


def json_schema() -> Json:
    # Python's `\Z` is JSON Schema's `$`.
    text = msgspec.json.encode(msgspec.json.schema(Scenario)).replace(b"\\\\Z", b"$")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.decode(text)}


def seconds_of(duration: float | str) -> float:
    if not isinstance(duration, str):
        return duration
    if not duration.strip() or _DURATION.sub("", duration).strip():
        raise ValueError(f"{duration[:60]!r} is not a duration")
    seconds = sum(float(amount) * _UNITS[unit.casefold()] for amount, unit in _DURATION.findall(duration))
    if seconds > MAX_DURATION_SECONDS:
        raise ValueError(f"{duration[:60]!r} is longer than the limit of a year")
    return seconds


def _short(seconds: float) -> str:
    unit = next((unit for unit in "dhm" if seconds and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:g}{unit}"


def _unrolled(steps: Sequence[Step], repetition: int = 0) -> Iterator[Step]:
    for step in steps:
        if step.repeat:
            for inner in range(step.repeat):
                yield from _unrolled(step.steps or [], repetition * step.repeat + inner)
        elif isinstance(step.user, list):
            yield Step(user=step.user[repetition % len(step.user)])
        elif isinstance(step.say, list):
            yield Step(say=step.say[repetition % len(step.say)])
        else:
            yield step


def _grid_steps(turn: Sequence[Step], point: GridPoint) -> Iterator[Step]:
    """Loads are spread evenly over the turns, each just after the user has spoken."""
    turns, loads = point.turns, point.loads
    load_turns = [int((load + 0.5) * turns / loads) for load in range(loads)]
    for number in range(turns):
        first, *rest = _unrolled(turn, number)
        yield first
        yield from [Step(load="any")] * load_turns.count(number)
        yield from rest
        if number < turns - 1:
            yield Step(wait=point.pause_seconds, expires=True)
