"""Keeps the outlines of a folder's source files up to date, and renders maps from them."""

import os
import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from xxhash import xxh3_128_digest

from cache_harness.compiler.repo_map.languages import LANGUAGE_BY_ENDING
from cache_harness.compiler.repo_map.parsing import Outline, parse_files
from cache_harness.compiler.repo_map.ranking import rank
from cache_harness.compiler.repo_map.references import Reference, find_references
from cache_harness.compiler.repo_map.rendering import fit
from cache_harness.compiler.source_files import source_files
from cache_harness.core.processes import in_new_process

_MAX_FILES = 20_000
_SECOND_PROCESS_BYTES = 3_000_000  # less is parsed sooner than a process starts


class RepoMap:
    """Reads nothing until it renders, and from then on parses only the files that have changed."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._digests: dict[str, bytes] = {}
        self._outlines: dict[str, Outline] = {}
        self._references: list[Reference] = []

    def render(
        self,
        budget_tokens: int,
        count_tokens: Callable[[str], int],
        *,
        files: Sequence[str] = (),
        words: Sequence[str] = (),
    ) -> str:
        """The general map, or a slice that puts first what bears on `files` and `words`."""
        self._refresh()
        paths = {path for file in files for path in self._paths_named(file)}
        ranked = rank(list(self._outlines.values()), self._references, paths, words)
        return fit(ranked, self._outlines, budget_tokens, count_tokens)

    def _refresh(self) -> None:
        # Content decides, since two quick edits can leave a file with the same size and time.
        digests, changed = {}, {}
        for path, data in _read_sources(self._root):
            digests[path] = xxh3_128_digest(data)
            if digests[path] != self._digests.get(path):
                changed[path] = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").encode()
        if digests != self._digests:
            outlines = self._outlines | {outline.path: outline for outline in _parse(changed)}
            self._outlines = {path: outlines[path] for path in digests}
            self._references = find_references(list(self._outlines.values()))
            self._digests = digests

    def _paths_named(self, file: str) -> list[str]:
        """The file or folder at this path or, failing that, those whose paths end with it."""
        name = posixpath.normpath(unicodedata.normalize("NFC", file).replace("\\", "/"))
        name = name.removeprefix(f"{self._root.as_posix()}/")
        exact = [path for path in self._outlines if f"{path}/".startswith(f"{name}/")]
        return exact or [path for path in self._outlines if f"/{name}/" in f"/{path}/"]


def _read_sources(root: Path) -> Iterator[tuple[str, bytes]]:
    for file in islice(source_files(root, tuple(LANGUAGE_BY_ENDING)), _MAX_FILES):
        path = unicodedata.normalize("NFC", file.relative_to(root).as_posix())
        if path.isprintable():  # any other could not stand on a line of the map
            try:
                yield path, file.read_bytes()
            except OSError:
                continue


def _parse(sources: dict[str, bytes]) -> list[Outline]:
    """tree-sitter holds the interpreter's lock, so half of a large job goes to a second process."""
    if sum(map(len, sources.values())) < _SECOND_PROCESS_BYTES or os.cpu_count() == 1:
        return parse_files(sources)
    by_size = sorted(sources.items(), key=lambda item: len(item[1]))
    with in_new_process(parse_files, dict(by_size[::2])) as other_half:
        return parse_files(dict(by_size[1::2])) + other_half()
