"""The nightly job's history: JSON Lines, one run a line, each with its format version."""

from pathlib import Path

import msgspec
from msgspec import Struct

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text, write_atomically

HISTORY_FORMAT = 1


class NightlyRun(Struct, frozen=True, kw_only=True):
    format: int = HISTORY_FORMAT
    time: str
    commit: str | None
    figures: dict[str, float]
    regressions: tuple[str, ...]


def read_history(file: Path) -> list[NightlyRun]:
    runs = []
    for number, line in enumerate(read_text(file).splitlines() if file.exists() else [], start=1):
        try:
            runs += [msgspec.json.decode(line, type=NightlyRun)] if line.strip() else []
        except msgspec.DecodeError as error:
            raise UserError(str(error), file=file, line=number, fix="Mend or remove that line.") from None
        if runs and runs[-1].format > HISTORY_FORMAT:
            raise UserError("a later release wrote this", file=file, line=number, fix="Upgrade cache-harness.")
    return runs


def append_run(file: Path, run: NightlyRun) -> None:
    earlier = read_text(file).rstrip() + "\n" if file.exists() else ""
    write_atomically(file, earlier.lstrip().encode() + msgspec.json.encode(run) + b"\n")
