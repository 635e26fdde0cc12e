"""The nightly job's history: JSON Lines, one run a line, each with its format version."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text, write_atomically
from cache_harness.suite.baselines import Figure

HISTORY_FORMAT = 1

# tokens: a count. timing: a multiple of the reference workload's time. The others: 1 if it held, 0 if not.
FigureKind = Literal["tokens", "timing", "scenario", "fault", "agent"]


class NightlyRun(Struct, frozen=True, kw_only=True):
    format: int = HISTORY_FORMAT
    run: Annotated[int, Meta(ge=1, le=10**9)]
    time: Annotated[datetime, Meta(tz=True)]
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")] | None  # it ends up in a command, so only a hash will do
    figures: dict[FigureKind, dict[str, Figure]]  # no two figures share a name, whatever their kinds
    regressions: dict[str, str] = {}  # why, by figure
    accepted: tuple[str, ...] = ()  # the figures whose change was meant
    unchecked: dict[str, str] = {}  # why, by part
    versions: dict[str, str] = {}  # of the outside agents, by figure

    def __post_init__(self) -> None:
        if not 1970 <= self.time.year < 9999:  # beyond these, a change of zone can overflow
            raise ValueError(f"{self.time} is not the time of a run")

    def rows(self) -> Iterator[tuple[str, FigureKind, float]]:
        return ((name, kind, value) for kind, values in self.figures.items() for name, value in values.items())

    def value(self, figure: str) -> float | None:
        return next((values[figure] for values in self.figures.values() if figure in values), None)

    @property
    def exit_code(self) -> int:
        return 1 if self.regressions else 2 if self.unchecked else 0


class _Versioned(Struct):
    format: int


def read_history(file: Path) -> list[NightlyRun]:
    lines = enumerate(read_text(file).split("\n"), start=1)
    return [_read_run(line, file, number) for number, line in lines if line.strip()]


def append_run(file: Path, run: NightlyRun) -> None:
    earlier = read_text(file).rstrip() + "\n" if file.exists() else ""
    write_atomically(file, earlier.lstrip().encode() + msgspec.json.encode(run) + b"\n")


def _read_run(line: str, file: Path, number: int) -> NightlyRun:
    try:
        if msgspec.json.decode(line, type=_Versioned).format > HISTORY_FORMAT:
            raise UserError("a later release wrote this", file=file, line=number, fix="Upgrade cache-harness.")
        return msgspec.json.decode(line, type=NightlyRun)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(str(error), file=file, line=number, fix="Mend or remove that line.") from None
