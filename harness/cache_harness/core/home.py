"""The user's private folder, and the key in it from which salts and placeholders are derived."""

import hmac
import os
import secrets
import tempfile
from pathlib import Path

from cache_harness.core.errors import UserError

HOME_VARIABLE = "CACHE_HARNESS_HOME"
KEY_VARIABLE = "CACHE_HARNESS_KEY"


def home() -> Path:
    from platformdirs import user_state_path

    return Path(os.environ.get(HOME_VARIABLE) or user_state_path("cache-harness")).expanduser()


def load_key(key: str | bytes | None = None) -> bytes:
    """The argument, else the variable, else a key that is made once. There is no built-in key."""
    key = key or os.environ.get(KEY_VARIABLE) or _stored_key()
    return key.encode() if isinstance(key, str) else key


def derive(key: bytes, *parts: str) -> str:
    """A keyed hash in hex. It is the same for the same parts, and reveals nothing of them without the key."""
    return hmac.digest(key, ascii(parts).encode(), "sha256").hex()


def _stored_key() -> bytes:
    file = home() / "key"
    try:
        if not file.exists():
            _create_key(file)
        key = file.read_bytes().strip()
    except OSError as error:
        fix = f"Set {KEY_VARIABLE}, or point {HOME_VARIABLE} at a folder that you can write to."
        raise UserError(f"cannot keep a key here: {error.strerror}", file=file, fix=fix) from None
    if not key:
        raise UserError("the key is empty", file=file, fix="Restore it, or delete the file to get a new one.")
    return key


def _create_key(file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft:  # readable by the user alone
        draft.write(secrets.token_hex(32).encode())
        draft.flush()
        try:
            os.link(draft.name, file)  # unlike a rename, it cannot replace the key of a process that came first
        except FileExistsError:
            return
