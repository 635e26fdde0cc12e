"""What the commands that read logs share: their arguments, their options and the reading itself."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cache_harness.cli.output import EXIT_BAD_INPUT, print_problems
from cache_harness.core.errors import UserError
from cache_harness.reports.progress import progress_line

if TYPE_CHECKING:
    from cache_harness.analysis.replay import Replay
    from cache_harness.core.sections import SectionMarker

logs_argument = click.argument("logs", nargs=-1, required=True, metavar="LOG...", type=click.Path(path_type=Path))
logs_or_probe_argument = click.argument("logs", nargs=-1, metavar="[LOG]...", type=click.Path(path_type=Path))

_ALL_RUNS = "all"


@dataclass
class LogReader:
    """Replays logs with the user's options, and keeps what went wrong for the end of the output."""

    markers: tuple["SectionMarker", ...]
    run: str | None = None
    format: str | None = None
    scheduler: str | None = None
    warnings: list[str] = field(default_factory=list)
    damage: list[UserError] = field(default_factory=list)

    def replay(self, logs: Sequence[Path], keep_text: bool = False) -> "Replay":
        """With no `logs`, the probe's latest run."""
        replay = self._read(logs, keep_text, None)
        self.warnings += replay.warnings
        self.damage += replay.damage
        if self.markers and any(record.run for record in replay.records):
            self.warnings.append(
                "--markers does not apply to a probe log, whose sections were found as it was written."
            )
        return replay

    def recount(self, logs: Sequence[Path], tokenizer: str) -> "Replay | None":
        """The same logs again, as another model would count them. None for a pipe, which is empty by now."""
        from cache_harness.logs.chunks import is_on_disk, whole_files

        return self._read(logs, False, tokenizer) if all(map(is_on_disk, whole_files(logs))) else None

    def _read(self, logs: Sequence[Path], keep_text: bool, tokenizer: str | None) -> "Replay":
        from cache_harness.logs import ReadOptions, replay_logs
        from cache_harness.logs.probe_reading import LATEST_RUN, existing_default_log

        run = self.run or (_ALL_RUNS if logs else LATEST_RUN)
        options = ReadOptions(
            keep_text, self.markers, None if run == _ALL_RUNS else run, tokenizer, self.format, self.scheduler
        )
        with progress_line() as progress:
            return replay_logs(logs or [existing_default_log()], options, progress)


def reads_logs(command: Callable[..., int | None]) -> Callable[..., None]:
    """Give `command` the options for reading logs, as a `LogReader`. It may return its exit code."""

    @click.option(
        "--markers",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A YAML list of your own section markers: section, start and end.",
    )
    @click.option("--run", metavar="ID|latest|all", help="Which run of a probe log to read. A named log is read whole.")
    @click.option(
        "--format",
        metavar="NAME",
        help="call-log, har, cassette, litellm, claude-code or codex. By default, the content decides.",
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Read the logs on this Dask cluster.")
    @functools.wraps(command)
    def with_reader(
        markers: Path | None, run: str | None, format: str | None, scheduler: str | None, **arguments: Any
    ) -> None:
        reader = LogReader(_read_markers(markers) if markers else (), run, format, scheduler)
        try:
            exit_code = command(reader, **arguments)
        finally:
            print_problems("Warning", list(dict.fromkeys(reader.warnings)))
            print_problems("Error", reader.damage)
        click.get_current_context().exit(EXIT_BAD_INPUT if reader.damage else exit_code or 0)

    return with_reader


def _read_markers(file: Path) -> tuple["SectionMarker", ...]:
    from cache_harness.core.documents import read_yaml
    from cache_harness.core.sections import SectionMarker

    fix = 'Write a list such as `- {section: memory, start: "<notes>", end: "</notes>"}`, each start on one line.'
    return read_yaml(file).convert(tuple[SectionMarker, ...], fix)
