import os

import pytest
from msgspec import Struct

from cache_harness.core.documents import read_json, read_yaml
from cache_harness.core.errors import UserError
from cache_harness.core.files import write_atomically


class Step(Struct, forbid_unknown_fields=True):
    wait: int


class Plan(Struct):
    steps: list[Step]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("read", "content", "line", "cause"),
    [
        (read_yaml, b"steps:\n  - wait: 1\n  - wait: soon\n", 3, "`steps[1].wait`"),
        (read_yaml, b"steps:\n  - wait: 1\n    wiat: 2\n", 3, "unknown field `wiat`"),
        (read_yaml, b"steps:\n  - wait: 1\n  - {}\n", 3, "missing required field `wait`"),
        (read_yaml, b"steps:\n  - wait: a: b\n", 2, "not valid YAML"),
        (read_yaml, b"steps: []\nsteps: []\n", 2, "duplicate key"),
        (read_yaml, b"steps:\n  - \x01\n", 2, "not valid YAML"),
        (read_yaml, b"steps:\n  - caf\xe9\n", 2, "not UTF-8"),
        (read_yaml, b"", 1, "expected `object`"),
        (read_yaml, b"&a [*a]", 1, "holds itself"),
        (read_yaml, ALIAS_BOMB.encode(), 1, "aliases expanded"),
        (read_yaml, b"steps:\n  - wait: 2k\n", 2, "'2k'"),
        (read_yaml, b"steps:\n  - wait: 2.000\n", 2, "'2.000'"),
        (read_yaml, b"steps:\n  - {wait: 2,000}\n", 2, "'000' is read as a key"),
        (read_yaml, b"steps:\n\t- wait: 1\n", 2, "indented with a tab"),
        (read_yaml, b"steps:\n  - Fix bug #12\n", 2, "cut the text short"),
        (read_yaml, b"steps: []\n---\nsteps: []\n", 3, "second document"),
        (read_yaml, b"steps: !!binary aa==", 1, "binary"),
        (read_yaml, b"steps: " + b"[" * 5000, 1, "nested over 100"),
        (read_json, b"[" * 200 + b"]" * 200, 1, "nested over 100"),
        (read_json, b'{"\\ud83d": 1}', 1, "missing required field"),
        (read_json, b'{\n"steps": [\n}', 3, "not valid JSON"),
        (read_json, b'{\n\t"steps": [\n\t\t{"wait": "soon"}\n\t]\n}', 3, "`steps[0].wait`"),
    ],
)
def test_errors_have_file_line_cause_and_fix(tmp_path, read, content, line, cause):
    file = tmp_path / "plan"
    file.write_bytes(content)
    with pytest.raises(UserError) as caught:
        read(file).convert(Plan, "Mend the plan.")
    assert str(caught.value).startswith(f"{file}:{line}: ")
    assert cause in caught.value.cause
    assert caught.value.fix


def test_bom_crlf_and_dates_leave_plain_text(tmp_path):
    file = tmp_path / "plan.yaml"
    file.write_bytes(b"\xef\xbb\xbfday: 2027-01-02\r\nsay: |\r\n  a\r\n  b\r\n")
    assert read_yaml(file).data == {"day": "2027-01-02", "say": "a\nb\n"}


@pytest.mark.parametrize("read", [read_json, read_yaml])
def test_an_escaped_emoji_is_joined_and_half_of_one_is_replaced(tmp_path, read):
    (tmp_path / "plan").write_text(r'{"say": "\ud83d\ude00 \ud83d"}')
    assert read(tmp_path / "plan").data == {"say": "😀 \ufffd"}


def test_aliases_merges_and_empty_values_still_work(tmp_path):
    (tmp_path / "plan").write_text("a: &a {wait: 1}\nb: {c: }\nd:\nsteps:\n  - *a\n  - {<<: *a, wait: '2,000'}\n")
    assert read_yaml(tmp_path / "plan").convert(Plan, "") == Plan([Step(1), Step(2000)])


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    file = tmp_path / "new" / "baseline.json"
    write_atomically(file, b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(file, b"new")
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == {file: b"old"}


def test_a_path_that_cannot_be_written_is_the_users_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write"):
        write_atomically(tmp_path / "file" / "below", b"")
