"""A log as people really have it gives what the clean one gives, or an error that names the cause."""

import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from cache_harness import UserError
from cache_harness.cli import main
from cache_harness.logs import opening, replay_logs, source
from cache_harness.logs.times import read_time
from traffic import Agent, conversation

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CALLS = list(conversation(Agent(tools=2, system_characters=6000, result_characters=300, clears_results=True), 0, 5))
LINES = [json.dumps(call).encode() + b"\n" for call in CALLS]
CLEAN = b"".join(LINES)
BOM = b"\xef\xbb\xbf"


@pytest.fixture
def replay(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        return replay_logs([tmp_path / "log"])

    return read


@pytest.mark.parametrize(
    "saved",
    {
        "bom": BOM + CLEAN,
        "joined with boms": b"".join(BOM + line for line in LINES),
        "crlf": CLEAN.replace(b"\n", b"\r\n"),
        "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
        "no last newline": CLEAN.rstrip(),
        "array": json.dumps(CALLS).encode(),
        "array of lines": b"[\n" + b",\n".join(line.rstrip() for line in LINES) + b"\n]\n",
        "pretty array": BOM + json.dumps(CALLS, indent=2).encode().replace(b"\n", b"\r\n"),
        "jq": "\n".join(json.dumps(call, indent=2) for call in CALLS).encode(),
        "body as text": "\n".join(json.dumps({**c, "request": json.dumps(c["request"])}) for c in CALLS).encode(),
        "nan": CLEAN.replace(b'{"ts"', b'{"latency": NaN, "ts"'),
        "gzip": gzip.compress(b"".join(LINES[:2])) + gzip.compress(b"".join(LINES[2:])),
        "zstd": zstd.compress(b"".join(LINES[:2])) + zstd.compress(b"".join(LINES[2:])),
    }.items(),
    ids=lambda item: item[0],
)
def test_it_reads_like_the_clean_file(replay, saved):
    clean, messy = replay(CLEAN), replay(saved[1])
    assert (messy.events, messy.damage, messy.warnings) == (clean.events, (), ())
    assert any(event.findings for event in clean.events)


def test_one_pretty_printed_body(replay):
    (event,) = replay(json.dumps(CALLS[0]["request"], indent=4).encode()).events
    assert event.predicted == replay(CLEAN).events[0].predicted


def test_lines_out_of_order(replay):
    def outcomes(data):
        return [(event.predicted, event.findings) for event in replay(data).events]

    assert outcomes(b"".join(reversed(LINES)))[::-1] == outcomes(CLEAN)


def test_half_an_emoji(replay):
    half, mended = (replay(CLEAN.replace(b"Task 0", b"Task " + text)) for text in (rb"\ud83d", rb"\ufffd"))
    assert (half.events, half.damage) == (mended.events, ())


@pytest.mark.parametrize("cut", [1, 9, 500, len(LINES[-1]) - 2])
def test_a_torn_last_line_is_named_and_the_rest_is_read(replay, cut):
    torn = replay(b"".join(LINES[:-1]) + LINES[-1][:cut])
    assert (len(torn.events), torn.damage) == (4, ())
    assert "log:5: the last line is cut short" in torn.warnings[0]


@pytest.mark.parametrize("line", [1, 3, 5])
@pytest.mark.parametrize(
    "damaged",
    [
        LINES[0][:500],
        b"oops",
        b"42",
        b'{"request": {"messages": 7}}',
        LINES[0].replace(b"Task", b"\xe9"),
        b"[" * 100_000,
    ],
    ids=["torn", "text", "number", "shape", "latin-1", "deep"],
)
def test_a_damaged_line_is_named_and_never_lets_check_pass(replay, tmp_path, damaged, line):
    result = replay(b"".join([*LINES[: line - 1], damaged.rstrip() + b"\n", *LINES[line:]]))
    assert (len(result.events), [error.line for error in result.damage]) == (4, [line])
    assert CliRunner().invoke(main, ["check", str(tmp_path / "log"), "--allow", "history_edited"]).exit_code == 2


def test_damage_in_a_pretty_array_has_its_line(replay):
    text = json.dumps([CALLS[0], {"request": 5}], indent=1)
    (error,) = replay(text.encode()).damage
    assert text.splitlines()[error.line] == '  "request": 5'


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no calls"),
        (b"\n\n", "no calls"),
        (b"[]", "no calls"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (b"time,model\n1,a\n", "not a log that we know"),
        (b"\n" * 200_000, "blank lines"),
        (gzip.compress(CLEAN)[:200], "cut short or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_holds_no_call_is_refused(replay, data, cause):
    with pytest.raises(UserError, match=cause):
        replay(data)


def test_the_limits_on_size_and_unpacking(replay, monkeypatch):
    monkeypatch.setattr(source, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(UserError, match="log:1: a line may have at most 1 MiB"):
        replay(b" " * (2 << 20) + CLEAN)
    monkeypatch.setattr(opening, "_RATIO_APPLIES_FROM_BYTES", 1 << 20)
    assert "unpacks to over 300 times" in str(
        replay(gzip.compress(b'{"usage": {"input_tokens": 1}}'.ljust(9999).replace(b"}} ", b"}}\n") * 9999)).damage[-1]
    )


def test_standard_input_and_folders(tmp_path):
    def events(*arguments, data=None):
        command = [sys.executable, "-m", "cache_harness", "events", *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=True)

    (tmp_path / "older").mkdir()
    (tmp_path / "older" / "a.jsonl.gz").write_bytes(gzip.compress(b"".join(LINES[:2])))
    (tmp_path / "z.jsonl").write_bytes(b"".join(LINES[2:]))
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    folder = events(tmp_path, tmp_path / "z.jsonl")
    assert folder.stdout == events("-", data=zstd.compress(CLEAN)).stdout and folder.stdout.count(b"\n") == 5
    assert b"settings.json: it is not a log" in folder.stderr


@pytest.mark.parametrize(
    "spelled",
    [
        *(1799053200, 1799053200.0, "1799053200", 1799053200_000, 1799053200_000_000, 1799053200_000_000_000),
        *("2027-01-04T09:00:00Z", "2027-01-04t09:00:00z", "2027-01-04 09:00:00", "2027-01-04 09:00:00,000"),
        *("2027-01-04T10:00:00+01:00", "2027-01-04T10:00:00.000000000+0100", "20270104T090000Z", "20270104090000"),
        *("2027-01-04 09:00:00 UTC", "2027-01-04 10:00:00 +0100 CET", "2027/01/04 09:00", "Jan 4, 2027 9:00 AM"),
        *("Mon, 04 Jan 2027 09:00:00 GMT", "[04/Jan/2027:10:00:00 +0100]", "2027-01-04T10:00:00+01:00[Europe/Paris]"),
        "Mon Jan 04 2027 10:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_every_common_spelling_of_a_time(spelled):
    assert datetime.fromtimestamp(read_time(spelled), UTC) == datetime(2027, 1, 4, 9, tzinfo=UTC)


@pytest.mark.parametrize("spelled", ["01/04/2027 09:00", "09:00", "2027-01-04 09:00 CST", "soon", True, [1], -5, 1e300])
def test_a_time_that_could_mean_several_things_is_refused(spelled):
    with pytest.raises(UserError):
        read_time(spelled)


def test_a_token_count_keeps_its_index_and_changes_nothing(replay, tmp_path):
    count = json.dumps({**CALLS[3], "url": CALLS[3]["url"] + "/count_tokens", "response": {"input_tokens": 9}})
    clean = replay(CLEAN).events
    first, aside, *rest = replay(b"".join([LINES[0], count.encode() + b"\n", *LINES[1:]])).events
    assert (aside.index, aside.predicted, aside.reported, aside.findings) == (1, None, None, ())
    assert [(e.predicted, e.findings) for e in (first, *rest)] == [(e.predicted, e.findings) for e in clean]
    stats = json.loads(CliRunner().invoke(main, ["stats", str(tmp_path / "log"), "--json"]).stdout)
    assert (stats["threads"], stats["unknown_calls"], stats["modelled"]["calls"]) == (1, 0, 5)


def test_old_macintosh_line_endings_are_named(replay):
    with pytest.raises(UserError, match="carriage return alone"):
        replay(CLEAN.replace(b"\n", b"\r"))
