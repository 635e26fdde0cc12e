"""The one error that is the user's to fix."""

from collections.abc import Iterable
from os import PathLike


class UserError(Exception):
    """Bad input or usage. The command line prints it without a traceback and exits 2."""

    def __init__(
        self, cause: str, *, file: str | PathLike[str] | None = None, line: int | None = None, fix: str = ""
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = None if file is None else str(file)
        self.line = line
        self.fix = fix

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\nFix: {self.fix}" if self.fix else message


def unknown_choice(what: str, value: str, choices: Iterable[str]) -> UserError:
    return UserError(f"unknown {what} {value!r}", fix=f"Use one of: {', '.join(choices)}.")
