"""Writes small call logs, and runs the command on them."""

import json

from click.testing import CliRunner

from cache_harness.cli import main
from wire import SHORT, SYSTEM, anthropic, history, text


def healthy(calls=3, **fields):
    return [{"request": anthropic(history(step), **fields)} for step in range(calls)]


def clocked(calls=3, **fields):
    """The time is in the system prompt, so every call after the first misses."""
    systems = [[text(f"{SYSTEM} It is 10:0{step}:00 now.", SHORT)] for step in range(calls)]
    return [{"request": anthropic(history(step), system=systems[step], **fields)} for step in range(calls)]


def usage(fresh, read=0, written=0, output=0):
    return {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": output,
    }


def usage_only(**tokens):
    return {"url": "http://localhost/v1/messages", "model": "claude-sonnet-5", "usage": usage(**tokens)}


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))
    return path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def data(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def events(*logs):
    return [json.loads(line) for line in run("events", *logs).stdout.splitlines()]


def rows(result):
    """The lines of the output, with the tables' padding taken out."""
    return [" ".join(line.split()) for line in result.stdout.splitlines()]
