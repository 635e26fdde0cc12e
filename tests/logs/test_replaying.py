import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.logs import replay_logs, workers
from cache_harness.logs.chunks import share_out, whole_files
from cache_harness.logs.source import Source
from traffic import Agent, write_log


@given(st.lists(st.text("ab\n", max_size=30), min_size=1, max_size=3), st.integers(1, 9))
def test_shares_hold_every_line_once_and_in_order(tmp_path_factory, texts, shares):
    folder = tmp_path_factory.mktemp("logs")
    files = [folder / f"{number}.jsonl" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    lines = []
    for chunk in sum(share_out(whole_files(files), shares, 1, lambda _: "call-log"), []):  # noqa: RUF017
        with chunk.file.open("rb") as stream:
            lines += map(bytes.decode, Source(chunk.name, stream, chunk.start, chunk.end).lines())
    assert lines == [line for text in texts for line in text.splitlines(keepends=True)]


@pytest.fixture
def damaged_log(tmp_path):
    log = write_log(tmp_path / "log.jsonl", [Agent(), Agent(clock_in_system=True)], 4, 6)
    lines = log.read_bytes().splitlines(keepends=True)
    lines[20] = b"{oops\n"
    log.write_bytes(b"".join(lines))
    return log


def test_several_processes_give_what_one_gives(damaged_log, monkeypatch):
    alone = replay_logs([damaged_log])
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "cores", lambda: 3)
    shared = replay_logs([damaged_log])
    assert shared.events == alone.events and any(event.findings for event in alone.events)
    assert [record.line for record in shared.records] == [line for line in range(1, 25) if line != 21]
    assert [error.line for error in shared.damage] == [21]
