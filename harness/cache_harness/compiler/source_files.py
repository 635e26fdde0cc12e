"""The files under a folder that its authors wrote and keep. Finding them runs nothing and follows no link."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_SOURCE_BYTES = 1024 * 1024

_INSTALLED_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_WITHOUT_TRAILING_SPACES = re.compile(r"(?: *(?:\\.?|[^ \\]))*")
# pathspec lets a pattern match all that lies below a match, where git judges each entry by itself.
# Ending both pattern and path with a name that is never visited leaves only the entry's own match.
_END = "/.end"


class _IgnoreRule(NamedTuple):
    folder: str  # of its .gitignore: empty, or with a closing slash
    match: Callable[[str], object]
    ignores: bool
    folders_only: bool


def source_files(root: Path, endings: tuple[str, ...]) -> Iterator[Path]:
    """The files whose names end so, in the same order on every system: a folder's own, then its subfolders'."""
    pending: list[tuple[Path, str, list[_IgnoreRule]]] = [(root, "", [])]
    while pending:
        path, folder, rules = pending.pop()
        files, subfolders = _list_folder(path, (*endings, ".gitignore"))
        if ".gitignore" in files:
            rules = [*rules, *_read_rules(path / ".gitignore", folder)]
        yield from (path / name for name in files if _is_kept(folder, name, rules, is_folder=False))
        for name in reversed(subfolders):
            if name not in _INSTALLED_FOLDERS and _is_kept(folder, name, rules, is_folder=True):
                pending.append((path / name, f"{folder}{name}/", rules))


def _list_folder(path: Path, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The names of its files and subfolders; none for a virtual environment or a folder that cannot be read."""
    try:
        # macOS may spell an accent as two characters.
        entries = sorted(os.scandir(path), key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))
    except OSError:
        return [], []
    files, subfolders = [], []
    for entry in entries:
        if entry.name in _ENVIRONMENT_MARKS:
            return [], []
        with suppress(OSError):  # removed since the listing
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(entry.name)
            elif entry.name.endswith(endings) and _is_small_file(entry):
                files.append(entry.name)
    return files, subfolders


def _is_small_file(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) and entry.stat().st_size <= MAX_SOURCE_BYTES


def _is_kept(folder: str, name: str, rules: Sequence[_IgnoreRule], *, is_folder: bool) -> bool:
    if name.startswith("."):
        return False
    path = folder + name + _END
    for rule in reversed(rules):
        if (is_folder or not rule.folders_only) and rule.match(path[len(rule.folder) :]):
            return not rule.ignores
    return True


def _read_rules(file: Path, folder: str) -> Iterator[_IgnoreRule]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        lines = file.read_text("utf-8-sig", "surrogateescape").split("\n")
    except OSError:
        return
    for line in lines:
        pattern = _WITHOUT_TRAILING_SPACES.findall(line)[0].removeprefix("!")
        glob = pattern.removesuffix("/")
        if not glob or line.startswith("#") or "//" in pattern:
            continue
        glob = glob if "/" in glob else f"**/{glob}"
        if glob.endswith("/**"):  # everything inside a folder, but not the folder
            glob += "/*"
        with suppress(ValueError, re.error):  # to git, a malformed pattern matches nothing
            match = GitIgnoreSpecPattern(f"/{glob.removeprefix('/')}{_END}").match_file
            yield _IgnoreRule(folder, match, not line.startswith("!"), pattern.endswith("/"))
