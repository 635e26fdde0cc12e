from cache_harness.core.sections import tagged
from made_logs import clocked, data, healthy, rows, run, write
from wire import anthropic, history, prose


def test_a_new_section_shows_in_the_first_request_and_the_whole_log(tmp_path):
    memory = tagged("memory", prose("tea", 1500))
    logs = write(tmp_path / "a.jsonl", healthy()), write(tmp_path / "b.jsonl", healthy(system=memory))
    (pair,) = data("compare", *logs)["pairs"]
    assert pair["after"]["first_request"]["memory"]["bytes"] == len(memory)
    assert pair["after"]["whole_log"]["sections"]["memory"]["bytes"] == 3 * len(memory)
    assert [line.split()[-1] for line in rows(run("compare", *logs)) if line.startswith("Memory")] == ["new", "new"]


def test_one_log_does_not_warm_the_other(tmp_path):
    log = write(tmp_path / "a.jsonl", healthy())
    (pair,) = data("compare", log, log)["pairs"]
    assert pair["before"] == pair["after"]


def test_a_title_request_is_not_the_first_request(tmp_path):
    log = write(tmp_path / "a.jsonl", [{"request": anthropic(history(0, "title"), tools=None)}, *healthy()])
    assert data("compare", log, log)["pairs"][0]["before"]["first_call"] == 1


def test_dollars_are_not_compared_where_one_side_has_no_price(tmp_path):
    logs = write(tmp_path / "a.jsonl", healthy()), write(tmp_path / "b.jsonl", healthy(model="house-model"))
    assert "Section Bytes after Tokens after change" in rows(run("compare", *logs))


def test_result_folders_are_paired_by_conversation(tmp_path):
    for folder, changing in (("old", healthy()), ("new", clocked())):
        for name, lines in (("same", healthy()), ("changing", changing), (f"{folder}-only", healthy())):
            write(tmp_path / folder / "calls" / f"{name}.jsonl", lines)
    shown = rows(run("compare", tmp_path / "old", tmp_path / "new"))
    listed = [shown[shown.index(heading) + 1] for heading in ("Unchanged", "Only before", "Only after")]
    assert (shown[0], listed) == ("changing", ["same", "old-only", "new-only"])


def test_unlike_inputs_are_refused(tmp_path):
    first, second = (write(tmp_path / name / "calls" / f"{name}.jsonl", healthy()) for name in "ab")
    for pair in ((first, second.parents[1]), (first.parents[1], second.parents[1]), (first.parent, first.parent)):
        result = run("compare", *pair)
        assert (result.exit_code, "Fix: " in result.stderr) == (2, True)
