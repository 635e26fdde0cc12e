"""Reading and writing whole files, with errors that name the file."""

import os
from pathlib import Path

from cache_harness.core.errors import UserError

MAX_TEXT_FILE_BYTES = 32 * 1024 * 1024


def read_text(path: Path) -> str:
    """Read UTF-8 text. A byte-order mark and Windows line endings leave no trace."""
    try:
        if path.stat().st_size > MAX_TEXT_FILE_BYTES:
            limit = f"{MAX_TEXT_FILE_BYTES >> 20} MiB"
            raise UserError(f"the file is larger than the limit of {limit}", file=path, fix="Split it.")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError("the text is not UTF-8", file=path, line=line, fix="Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}", file=path, fix="Check the path.") from None
    if "\0" in text:  # as UTF-16 with no byte-order mark does
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError("it holds a NUL, so it is not UTF-8 text", file=path, line=line, fix="Save it as UTF-8.")
    return text


def without_half_characters(text: str) -> str:
    """Escapes can spell an emoji as two halves, which are joined, or as one, which becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that an interrupted run leaves the old content whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        fix = "Choose a folder that you can write to."
        raise UserError(f"cannot write it: {error.strerror}", file=path, fix=fix) from None
