"""Finds log files, cuts them into chunks that can be read independently, and shares those out."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.logs.opening import STDIN, name_of

Paths = Iterable[str | PathLike[str]]

_LOG_NAME = re.compile(r"\.(?:jsonl|ndjson|json|har|ya?ml|log)(?:\.\d+)?(?:\.gz|\.zstd?)?$", re.IGNORECASE)
_PACKED_WEIGHT = 8  # a compressed byte is about this much work


@dataclass(frozen=True)
class Chunk:
    """The lines of a file that start from byte `start` up to byte `end`."""

    file: Path
    name: str  # as the user would know it
    start: int = 0
    end: int | None = None
    is_named: bool = True  # by the user; a folder holds other things beside logs
    format: str | None = None  # by default, the content decides


def whole_files(paths: Paths, format: str | None = None) -> list[Chunk]:
    """A file that is reached twice is read once."""
    chunks: dict[Path, Chunk] = {}
    for path in map(Path, paths):
        if path != STDIN and not path.exists():
            raise UserError("there is no such file or folder", file=path, fix="Check the path.")
        is_folder = path != STDIN and path.is_dir()
        for file in sorted(filter(_may_be_log, path.rglob("*"))) if is_folder else [path]:
            chunk = Chunk(file, name_of(file), is_named=not is_folder, format=format)
            chunks.setdefault(file if file == STDIN else file.resolve(), chunk)
    return list(chunks.values())


def share_out(
    files: Sequence[Chunk], most_shares: int, least_bytes: int, splittable_format: Callable[[Chunk], str | None]
) -> list[list[Chunk]]:
    """Runs of chunks of about equal size, in input order. A pipe can be read only here, so it allows one share."""
    if not all(map(is_on_disk, files)):
        return [list(files)]
    sizes = list(map(_work_bytes, files))
    count = max(1, min(most_shares, sum(sizes) // least_bytes))
    share_bytes = sum(sizes) // count + 1
    shares: list[list[Chunk]] = [[] for _ in range(count)]
    offset = 0
    for file, size in zip(files, sizes, strict=True):
        cuts = range(share_bytes - offset % share_bytes, size, share_bytes)
        if cuts and (format := splittable_format(file)):
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                shares[(offset + start) // share_bytes].append(replace(file, start=start, end=end, format=format))
        else:
            shares[(offset + size // 2) // share_bytes].append(file)
        offset += size
    return [share for share in shares if share] or [[]]


def is_on_disk(chunk: Chunk) -> bool:
    return chunk.file != STDIN and chunk.file.is_file() and not chunk.file.is_relative_to("/dev")


def _may_be_log(file: Path) -> bool:
    return _LOG_NAME.search(file.name) is not None and not file.name.startswith(".") and file.is_file()


def _work_bytes(chunk: Chunk) -> int:
    return chunk.file.stat().st_size * (_PACKED_WEIGHT if chunk.file.suffix in (".gz", ".zst", ".zstd") else 1)
