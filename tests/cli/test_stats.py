import pytest

from cache_harness.core.models import find_model
from made_logs import clocked, data, events, healthy, rows, run, usage, usage_only, write
from wire import anthropic, dialogue, history, message, prose, responses, tool


def test_measured_and_modelled_calls_are_kept_apart(tmp_path):
    lines = healthy()
    lines[1]["usage"] = usage(10, read=3000, written=990, output=7)
    log = write(tmp_path / "log.jsonl", lines)
    stats, replayed = data("stats", log), events(log)
    assert (stats["measured"]["calls"], stats["measured"]["hit_rate"], stats["cold_starts"]) == (1, 0.75, 1)
    assert stats["modelled"]["usage"]["input_tokens"] == sum(replayed[i]["predicted"]["input_tokens"] for i in (0, 2))
    assert {"Measured Modelled", "Calls 1 2"} <= set(rows(run("stats", log)))


def test_the_ceiling_is_the_hit_rate_of_the_mended_agent(tmp_path):
    broken, mended = (data("stats", write(tmp_path / "log.jsonl", lines)) for lines in (clocked(), healthy()))
    assert broken["modelled"]["hit_rate"] < 0.3
    assert broken["modelled"]["ceiling_hit_rate"] == pytest.approx(mended["modelled"]["hit_rate"], abs=0.005)
    assert mended["modelled"]["ceiling_hit_rate"] == mended["modelled"]["hit_rate"]


def test_the_dearest_cause_comes_first(tmp_path):
    lines = healthy(5)[1:]
    for line in lines[2:]:
        line["request"]["messages"][2]["content"][0]["content"] = "[cleared]"
    lines[3]["request"]["tools"] = [tool("read")]
    causes = data("stats", write(tmp_path / "log.jsonl", lines))["causes"]
    assert [(c["cause"], c["first"]["line"]) for c in causes] == [("tools_changed", 4), ("history_edited", 3)]


def test_sections_add_up_to_the_bill(tmp_path):
    first, second, third = healthy()
    lines = [{**first, "usage": usage(3, written=5000)}, {**second, "usage": usage(3, 5000, 700)}, third]
    stats = data("stats", write(tmp_path / "log.jsonl", [*lines, usage_only(fresh=40, read=60)]))
    sections, totals = stats["sections"].values(), (stats["measured"], stats["modelled"])
    assert sum(s["tokens"] for s in sections) == sum(total["usage"]["input_tokens"] for total in totals)
    assert sum(s["cost_usd"] for s in sections) == pytest.approx(sum(total["cost_usd"] for total in totals))
    assert stats["sections"]["unknown"]["tokens"] == 100


def test_a_section_that_was_read_pays_the_price_of_a_read(tmp_path):
    system = data("stats", write(tmp_path / "log.jsonl", healthy(5)))["sections"]["system"]
    prices = find_model("claude-sonnet-5", "claude").prices
    assert system["cost_usd"] == pytest.approx(system["tokens"] / 5 * (prices.write + 4 * prices.read) / 1e6, rel=0.01)


def test_an_unpriced_model_is_named_and_never_free(tmp_path):
    log = write(tmp_path / "log.jsonl", clocked(model="house-model"))
    stats, shown = data("stats", log), run("stats", log).stdout
    costs = {stats["modelled"]["cost_usd"], stats["causes"][0]["lost_usd"], stats["sections"]["system"]["cost_usd"]}
    assert (costs, "$" in shown, "dollars leave out: house-model" in shown) == ({None}, False, True)


def test_an_automatic_cache_is_named_as_an_upper_bound(tmp_path):
    lines = [{"request": responses(dialogue(turn), model="gpt-5.5")} for turn in range(2)]
    log = write(tmp_path / "log.jsonl", [*lines, *healthy()])
    assert "upper bounds where the cache is best effort: gpt-5.5." in run("stats", log).stdout


def test_a_log_of_failures_has_no_totals(tmp_path):
    log = write(tmp_path / "log.jsonl", [{"request": anthropic(history(0)), "status": 529}])
    assert rows(run("stats", log)) == ["1 call in 1 thread, 0 cold starts, 1 failed"]


def test_users_add_their_own_markers(tmp_path):
    notes = f"<notes>{prose('note', 300)}</notes>"
    log = write(tmp_path / "log.jsonl", [{"request": anthropic([message("user", f"Hello {notes} there")])}])
    markers = write(tmp_path / "markers.yaml", ["- {section: diary, start: <notes>, end: </notes>}"])
    assert data("stats", log, "--markers", markers)["sections"]["diary"]["bytes"] == len(notes)


@pytest.mark.parametrize("entry", ['{section: a, start: ""}', '{section: a, start: "b\\n"}', "{section: a, begin: b}"])
def test_a_bad_marker_is_refused_with_its_line(tmp_path, entry):
    markers = write(tmp_path / "markers.yaml", ["- {section: a, start: b}", f"- {entry}"])
    result = run("stats", write(tmp_path / "log.jsonl", healthy()), "--markers", markers)
    assert (result.exit_code, result.stderr.startswith(f"Error: {markers}:2: ")) == (2, True)
