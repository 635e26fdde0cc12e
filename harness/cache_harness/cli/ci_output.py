"""`--junit` and `--markdown`: written however the command ends, so that an old pass never stays."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text, write_atomically

if TYPE_CHECKING:
    from cache_harness.reports.ci import CiReport

_STDOUT = (Path("-"), Path("/dev/stdout"))
_INPUTS = ("logs", "scenarios", "baseline", "markers")
_START, _END = "<!-- cache-harness -->", "<!-- /cache-harness -->"
_OLD_SUMMARY = re.compile(f"^{_START}$.*?^{_END}$\n*", re.DOTALL | re.MULTILINE)


class CiFiles:
    """Where a command's reports go."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self._params = params
        in_out = params.get("out") and Path(params["out"], "junit.xml")
        named = [("junit", in_out), ("junit", params.get("junit")), ("markdown", params.get("markdown"))]
        self._files = [(kind, Path(file)) for kind, file in named if file is not None]

    @property
    def takes_stdout(self) -> bool:
        return any(file in _STDOUT for _, file in self._files)

    def publish(self, report: "CiReport") -> None:
        for kind, file in self._files:
            self._write(kind, file, report)

    def begin(self, command: str) -> None:
        """Until there is a verdict the files say so, which holds even if the process is killed."""
        if sum(file in _STDOUT for _, file in self._files) + bool(self._params.get("as_json")) > 1:
            raise UserError("two outputs cannot share stdout", fix="Give --junit or --markdown a file.")
        for kind, file in self._files:
            if not _is_stream(file):
                self._write(kind, file, _unchecked(command, "The command did not finish.\nFix: See the job's log."))

    def fail(self, command: str, problem: str) -> None:
        for kind, file in self._files:
            with suppress(UserError):  # the first problem is the one to show
                self._write(kind, file, _unchecked(command, problem))

    def _write(self, kind: str, file: Path, report: "CiReport") -> None:
        from cache_harness.reports.junit import render_junit
        from cache_harness.reports.summary import render_summary

        if file.suffix == ".jsonl" or os.path.realpath(file) in self._others(kind):
            raise UserError(f"--{kind} would overwrite a log or another file in use", file=file, fix="Name a new file.")
        if kind == "junit":
            _put(file, render_junit(report.suites))
            return
        summary = render_summary(report.summary, report.appendix)
        if _is_stream(file):
            _put(file, (summary if file in _STDOUT else f"\n{summary}\n").encode())
            return
        held = _OLD_SUMMARY.sub("", read_text(file)).rstrip("\n") if _exists(file) else ""
        _put(file, "\n\n".join(filter(None, [held, f"{_START}\n{summary}\n{_END}\n"])).encode())

    def _others(self, kind: str) -> Iterator[str]:
        yield from (os.path.realpath(file) for other, file in self._files if other != kind and not _is_stream(file))
        for value in filter(None, map(self._params.get, _INPUTS)):
            yield from map(os.path.realpath, value if isinstance(value, tuple) else [value])


class CiCommand(click.Command):
    """Adds the two options, gives them to the callback as `ci`, and reports bad input through them."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params += [
            click.Option(["--junit"], metavar="FILE", help="Write JUnit XML here; - is stdout."),
            click.Option(["--markdown"], metavar="FILE", help="Add a summary in Markdown to this file; - is stdout."),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError as error:
            lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
            super().parse_args(lenient, args)
            CiFiles(lenient.params).fail(str(self.name), f"{error.format_message()}\nFix: See --help.")
            raise

    def invoke(self, ctx: click.Context) -> Any:
        ci = CiFiles(dict(ctx.params))
        del ctx.params["junit"], ctx.params["markdown"]
        ctx.params["ci"] = ci
        try:
            ci.begin(str(self.name))
            return super().invoke(ctx)
        except UserError as error:
            ci.fail(str(self.name), str(error))
            raise


def _unchecked(command: str, problem: str) -> "CiReport":
    from cache_harness.reports.ci import unchecked_report

    return unchecked_report(command, problem)


def _is_stream(file: Path) -> bool:
    """What can only be added to. A job summary is new in each step, so every report in it is current."""
    is_job_summary = file == Path(os.environ.get("GITHUB_STEP_SUMMARY", "-"))
    is_special = file.parent in (Path("/dev"), Path("/dev/fd")) or (_exists(file) and not file.is_file())
    return file in _STDOUT or is_job_summary or is_special


def _put(file: Path, data: bytes) -> None:
    if file in _STDOUT:
        click.echo(data, nl=False)
    elif not _is_stream(file):
        write_atomically(Path(os.path.realpath(file)), data)  # a link stays a link
    else:
        try:
            with file.open("ab") as stream:
                stream.write(data)
        except OSError as error:
            fix = "Name a file that you can write to. If a variable names it, check that the variable is set."
            raise UserError(f"cannot write it: {error.strerror}", file=file, fix=fix) from None


def _exists(file: Path) -> bool:
    return os.access(file, os.F_OK)  # `Path.exists` raises in a folder that cannot be entered
