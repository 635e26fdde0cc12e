"""A throwaway copy of a workspace and a throwaway home, in which commands run."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from cache_harness.core.errors import UserError
from cache_harness.core.files import write_atomically
from cache_harness.core.messages import each_text
from cache_harness.probe.environment import child_environment
from cache_harness.suite.output_folder import is_bench_output

_NOT_COPIED = {".venv", "venv", ".tools", "node_modules", "__pycache__"}
# All else stays behind: the user's own settings and keys must not sway a scenario.
_INHERITED = ("PATH", "LANG", "LC_ALL", "SYSTEMROOT", "PYTHONPATH", "VIRTUAL_ENV")
_OUTPUT_BYTES_SHOWN = 600


@dataclass(frozen=True)
class Scratch:
    root: Path
    names: dict[str, str]  # what `{name}` stands for
    source: Path | None  # the workspace that was copied

    def filled(self, value: Any) -> Any:
        """`value` with our names filled in. Other braces, as in JSON, stay."""
        return each_text(value, lambda text: re.sub(r"\{(\w+)\}", lambda m: self.names.get(m[1], m[0]), text))

    def write(self, path: str, text: str) -> None:
        file = Path(self.names["workspace"], self.filled(path)).resolve()
        if not file.is_relative_to(self.root):
            raise UserError(f"{path} is outside the scratch folders", fix="Write in the workspace or under {home}.")
        write_atomically(file, self.filled(text).encode())

    def run(self, command: str | Sequence[str], variables: Mapping[str, str], timeout_seconds: float) -> str | None:
        """Run `command`, and say what went wrong, if anything did."""
        words = self.filled(shlex.split(command) if isinstance(command, str) else list(command))
        if self.source and _NOT_COPIED.intersection(Path(words[0]).parts[:-1]):  # as in .venv/bin/python
            words[0] = str(self.source.absolute() / words[0])
        base = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        base |= {"HOME": self.names["home"], "TMPDIR": str(self.root / "tmp"), "PWD": self.names["workspace"]}
        environment = child_environment(self.names["url"], base, dummy_keys=True) | self.filled(dict(variables))
        with tempfile.TemporaryFile() as output:
            problem = self._wait_for(words, environment, output, timeout_seconds)
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES_SHOWN, 0))
            said = " ".join(click.unstyle(output.read().decode(errors="replace")).split())
        return problem and f"{Path(words[0]).name} {problem}" + (f": {said}" if said else "")

    def _wait_for(self, words: list[str], environment: dict[str, str], output: Any, seconds: float) -> str | None:
        try:
            child = subprocess.Popen(
                words,
                cwd=self.names["workspace"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # so that its servers and helpers can be ended with it
            )
        except OSError as error:
            fix = "Install it, or put it on PATH."
            raise UserError(f"cannot start {words[0]}: {error.strerror}", fix=fix) from None
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"did not end within {seconds:g} s"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        return f"exited with status {status}" if status else None


@contextmanager
def scratch_copy(workspace: Path | None, scenario_folder: Path, url: str) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="scenario-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        for name in ("home", "tmp", "workspace"):
            (root / name).mkdir()
        if workspace:
            _copy(workspace.resolve(), root)
        folders = {"home": root / "home", "workspace": root / "workspace", "here": scenario_folder.resolve()}
        names = {name: str(path) for name, path in folders.items()}
        yield Scratch(root, {**names, "url": url, "python": sys.executable, "mode": "default"}, workspace)


def _copy(source: Path, root: Path) -> None:
    def stays_behind(path: Path) -> bool:
        # Through a link that is absolute or leads out, a scripted write would reach the user's real files.
        is_way_out = path.is_symlink() and (path.readlink().is_absolute() or not path.resolve().is_relative_to(source))
        is_special = not (path.is_symlink() or path.is_file() or path.is_dir())
        is_worktree_link = path.name == ".git" and path.is_file()
        is_ours = path == root or is_bench_output(path)
        return path.name in _NOT_COPIED or is_ours or is_way_out or is_special or is_worktree_link

    def ignore(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if stays_behind(Path(folder, name))]

    try:
        shutil.copytree(source, root / "workspace", symlinks=True, ignore=ignore, dirs_exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot copy the workspace: {error}", file=source, fix="Name a smaller folder.") from None
