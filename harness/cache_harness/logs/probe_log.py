"""Writes the probe's log."""

import os
import secrets
import stat
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock, Timeout
from msgspec import Raw

from cache_harness.analysis.records import Record
from cache_harness.core.errors import UserError
from cache_harness.core.home import load_key
from cache_harness.logs.probe_encoding import Encoder
from cache_harness.logs.probe_format import FORMAT, Line, Mode, default_log, is_torn, read_line

# They tell `cache_probe` which log and run are its own.
LOG_VARIABLE = "CACHE_HARNESS_LOG"
RUN_VARIABLE = "CACHE_HARNESS_RUN"

_PRIVATE = 0o600
_LOCK_TIMEOUT_SECONDS = 10
_LOCK_POLL_SECONDS = 0.002


class ProbeLog:
    """One run's calls, appended to a log that other threads and processes may share."""

    def __init__(self, file: Path | None = None, *, mode: Mode, keep_text: bool = False) -> None:
        self.file = (file or default_log()).absolute()
        self.run = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.mode = mode
        self.keep_text = keep_text
        self._turn = threading.Lock()
        self._lock = FileLock(f"{os.path.realpath(self.file)}.lock", _LOCK_TIMEOUT_SECONDS, _PRIVATE)
        self._seen = _Seen()

    @property
    def variables(self) -> dict[str, str]:
        """For the environment of a process under the probe."""
        return {LOG_VARIABLE: str(self.file), RUN_VARIABLE: self.run}

    def append(self, record: Record) -> None:
        """Once this returns, the call outlives the process. After a `UserError`, a later call may well succeed."""
        with self._turn:
            call, definitions = self._encoder.call(record)
            try:
                self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._lock.acquire(poll_interval=_LOCK_POLL_SECONDS), open(self.file, "a+b", opener=_open) as log:
                    self._write(log, Raw(msgspec.json.encode(call)), definitions)
            except Timeout:
                fix = "End the other probe that is stuck on it, or use another log."
                raise UserError("the log stayed locked", file=self.file, fix=fix) from None
            except OSError as error:
                fix = "Make room on the disk, or choose a file that you can write to."
                raise UserError(f"cannot write it: {error.strerror}", file=self.file, fix=fix) from None

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(load_key(), self.keep_text)

    def _write(self, log: BinaryIO, call: Raw, definitions: dict[str, bytes]) -> None:
        status = os.fstat(log.fileno())
        if not self._seen.is_start_of(log):  # it was deleted or rotated, and its definitions went with it
            self._seen = _Seen()
        self._seen.catch_up(log, status.st_size)
        if self._seen.is_foreign:
            raise UserError("the file is not a probe log", file=self.file, fix="Give the probe a file of its own.")
        if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) != _PRIVATE:
            self.file.chmod(_PRIVATE)
        new = {name: Raw(definitions[name]) for name in sorted(definitions.keys() - self._seen.defined)}
        line = Line(probe_log=FORMAT, run=self.run, mode=self.mode, call=call, define=new, end=True)
        log.write(self._seen.missing_newline + msgspec.json.encode(line) + b"\n")


class _Seen:
    """What the file holds. It is learnt only by reading, our own lines too, so a failed write misleads nobody."""

    def __init__(self) -> None:
        self.defined: set[str] = set()
        self._bytes = 0
        self._last_line = b""
        self._has_calls = self._has_damage = False

    @property
    def is_foreign(self) -> bool:
        return self._has_damage and not self._has_calls

    @property
    def missing_newline(self) -> bytes:
        return b"\n" if self._last_line and not self._last_line.endswith(b"\n") else b""

    def is_start_of(self, log: BinaryIO) -> bool:
        log.seek(self._bytes - len(self._last_line))
        return log.read(len(self._last_line)) == self._last_line

    def catch_up(self, log: BinaryIO, size_bytes: int) -> None:
        log.seek(self._bytes)
        while self._bytes < size_bytes and (line := log.readline()):
            self._bytes, self._last_line = self._bytes + len(line), line
            with suppress(UserError):  # a line in another format defines nothing for us
                self._learn(line)

    def _learn(self, line: bytes) -> None:
        try:
            self.defined.update(read_line(line).define)
            self._has_calls = True
        except (ValueError, RecursionError):
            self._has_damage |= not is_torn(line)


def _open(path: str, flags: int) -> int:
    return os.open(path, flags, _PRIVATE)
