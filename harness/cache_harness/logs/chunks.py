"""Cuts logs into chunks that can be read independently, and shares them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from cache_harness.core.errors import UserError

Paths = Iterable[str | PathLike[str]]


@dataclass(frozen=True)
class Chunk:
    """The lines of a file that start from byte `start` up to byte `end`."""

    file: Path
    start: int = 0
    end: int | None = None


def log_files(paths: Paths) -> list[Path]:
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError("there is no such file or folder", file=path, fix="Check the path.")
        files += sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
    return files


def share_out(files: Sequence[Path], most_shares: int, least_bytes: int) -> list[list[Chunk]]:
    """Runs of chunks of about equal size, in input order."""
    sizes = [file.stat().st_size for file in files]
    count = max(1, min(most_shares, sum(sizes) // least_bytes))
    share_bytes = sum(sizes) // count + 1
    shares: list[list[Chunk]] = [[] for _ in range(count)]
    offset = 0
    for file, size in zip(files, sizes, strict=True):
        starts = [0, *range(share_bytes - offset % share_bytes, size, share_bytes)]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            shares[(offset + start) // share_bytes].append(Chunk(file, start, end))
        offset += size
    return shares


def lines_of(chunk: Chunk) -> Iterator[bytes]:
    try:
        with chunk.file.open("rb", buffering=1 << 20) as stream:
            position = chunk.start
            if chunk.start:  # the line that is under way belongs to the chunk before
                stream.seek(chunk.start - 1)
                position += len(stream.readline()) - 1
            for line in stream:
                if chunk.end is not None and position >= chunk.end:
                    return
                position += len(line)
                yield line
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}", file=chunk.file, fix="Check the path.") from None
