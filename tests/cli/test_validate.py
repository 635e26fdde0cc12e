from made_logs import data, events, healthy, rows, run, usage, write


def test_errors_and_recalls_follow_from_the_events(tmp_path):
    bills = [usage(3, written=3000), usage(3, 3000, 400), usage(3, written=4000), usage(3, 4000, 400)]
    lines = [{**line, "usage": bill} for line, bill in zip(healthy(5), [*bills, None], strict=True)]
    log = write(tmp_path / "log.jsonl", lines)
    result = data("validate", log)
    errors = sorted(abs(e["predicted"]["input_tokens"] / e["reported"]["input_tokens"] - 1) for e in events(log)[:4])
    overall = result["overall"]
    assert (overall["agreement"], overall["hit_recall"], overall["miss_recall"]) == (0.75, 1, 0.5)
    assert abs(overall["input_error"]["median"] - (errors[1] + errors[2]) / 2) < 1e-9
    assert abs(overall["input_error"]["p90"] - errors[3]) < 1e-9
    assert (result["skipped_calls"], result["worst"][0]["place"]["line"]) == (1, 3)
    assert "claude-sonnet-5 2 2 75.0% 50.0% 100.0% 50.0%" in rows(run("validate", log))


def test_a_log_with_no_usage_cannot_be_validated(tmp_path):
    result = run("validate", write(tmp_path / "log.jsonl", healthy()))
    assert (result.exit_code, result.stdout, "`usage`" in result.stderr) == (2, "", True)
