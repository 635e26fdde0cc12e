import json

import jsonschema
import pytest

from cache_harness import BenchOptions, UserError, load_workspace, run_bench
from cache_harness.core.documents import read_yaml
from cache_harness.suite.loading import built_in, load_scenario
from cache_harness.suite.material import Material
from cache_harness.suite.scenario import json_schema, seconds_of

TALK = "steps:\n  - user: hi\n  - say: hello\n"
CHECK = "checks: {prefix_stable: true}\n"


def bench(tmp_path, text, **options):
    (tmp_path / "mine.yaml").write_text(text)
    return run_bench(BenchOptions((str(tmp_path / "mine.yaml"),), use_baselines=False, **options))


def first_failure(result):
    return next(failure for check in result.scenarios[0].checks for failure in check.failures)


def test_the_published_schema_is_current_and_takes_our_scenarios():
    published = json.loads((built_in("scenarios") / "schema.json").read_text())
    assert published == json_schema(), "run `make schema`"
    for file in built_in("scenarios").glob("*.yaml"):
        jsonschema.validate(read_yaml(file).data, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"steps": [{"usr": "hi"}]}, published)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        (TALK, 1, "no checks"),
        (CHECK, 1, "no steps"),
        (TALK + "checks: {prefix_stabel: true}", 4, "unknown field `prefix_stabel`"),
        (TALK + "  - user: more\n" + CHECK, 4, "unused"),
        (TALK + "  - say: again\n" + CHECK, 4, "nothing to answer"),
        (TALK + "  - mode: yolo\n" + CHECK, 4, "yolo"),
        (TALK + "  - wait: 999999d\n" + CHECK, 4, "limit of a year"),
        (TALK + "  - wait: soon\n" + CHECK, 4, "not a duration"),
        (TALK + "  - user: a\n    say: b\n" + CHECK, 4, "one action"),
        (TALK + "  - user: a\n    times: 2\n" + CHECK, 5, "does not go with"),
        (TALK + "  - user: a: b\n" + CHECK, 4, "not valid YAML"),
        (TALK + "  - repeat: 5000\n    steps: [{user: a}, {say: b}]\n" + CHECK, 4, "over 5,000 steps"),
        (TALK + "  - user: a\n  - call: nothing\n  - say: b\n" + CHECK, 5, "unknown tool 'nothing'"),
        (TALK + "  - restart: true\n  - user: a\n  - call: nothing\n  - say: b\n" + CHECK, 6, "unknown tool"),
        (TALK + "  - user: a\n  - {load: skill, name: relaese}\n  - say: b\n" + CHECK, 5, "unknown skill to load"),
        (TALK + "  - user: &mut self is wrong\n  - say: b\n" + CHECK, 4, "read as an anchor"),
        (TALK + "checks:\n  first_turn_tokens:\n    tool: 5\n", 6, "unknown section"),
        (TALK + "checks:\n  cheaper_than: [eager]\n", 5, "needs a run of eager"),
        (TALK + CHECK + "budget: {sections: {tool: 5}}", 5, "unknown section"),
        (TALK + CHECK + "workspace: nowhere\n", 5, "not a folder"),
        (TALK + CHECK + "workspace: ~nobody-here\n", 5, "not a folder"),
        (TALK + CHECK + "workspace: " + "x" * 300, 5, "not a folder"),
        (TALK + "checks:\n  prefix_stable: true\n  cache_reads:\n", 6, "has no value"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(tmp_path, text, line, cause):
    with pytest.raises(UserError, match=cause) as caught:
        bench(tmp_path, text)
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "mine.yaml"), line)
    assert caught.value.fix


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("4m", 240), ("1h 30m", 5400), ("2 hours", 7200), ("10 min", 600)]
)
def test_durations(text, seconds):
    assert seconds_of(text) == seconds


def test_the_grid_has_exactly_its_turns_and_loads():
    scripts = load_scenario(built_in("scenarios") / "savings-grid.yaml").scenario.scripts()
    assert len(scripts) == 18
    steps = scripts["5-turns-15-loads-2h-pause"]
    assert (sum(bool(step.user) for step in steps), sum(bool(step.load) for step in steps)) == (5, 15)


def test_only_a_declared_expiry_is_excused(tmp_path):
    text = TALK + "  - wait: 1h\n{}" + "  - user: a\n  - call: read_file\n  - say: b\nchecks: {{cache_reads: 1}}"
    assert first_failure(bench(tmp_path, text.format(""))).cause == "expired"
    assert bench(tmp_path, text.format("    expires: true\n")).verdict == "pass"


def test_a_prefix_too_short_to_cache_is_not_a_pass(tmp_path):
    text = TALK + "  - user: a\n  - say: b\nchecks: {cache_reads: 1}\nworkspace: ."
    assert first_failure(bench(tmp_path, text, model="claude-haiku-4-5")).cause == "below_minimum"


@pytest.mark.parametrize(
    "check", ["prefix_stable", "cache_reads", "nothing_private", "plan_read_only", "calls_paired", "history_grows"]
)
def test_a_check_with_nothing_to_look_at_fails(tmp_path, check):
    steps = [{"mode": "plan"}, {"user": "hi"}, {"say": "hello"}]
    text = json.dumps({"steps": steps, "checks": {check: 1 if check == "cache_reads" else True}})
    assert first_failure(bench(tmp_path, text)).cause == "nothing_checked"


def test_a_run_to_which_no_check_applies_is_no_pass(tmp_path):
    assert bench(tmp_path, TALK + "checks: {workspaces_isolated: true}").exit_code == 2


def test_an_earlier_runs_report_is_no_part_of_the_workspace(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("AGENTS.md", "out/report.md", "out/summary.json"):
        (tmp_path / name).write_text("Words.")
    assert list(Material(load_workspace(tmp_path)).files) == ["AGENTS.md"]


@pytest.mark.parametrize(
    ("layouts", "check", "cause"),
    [
        ("lean, eager", "first_turn_saving: 0.99", "saving_too_small"),
        ("eager, lean", "cheaper_than: [lean]", "costs_more"),
        ("lean", "every_turn_tokens: 100", "over_budget"),
    ],
)
def test_thresholds_can_fail(tmp_path, layouts, check, cause):
    assert first_failure(bench(tmp_path, TALK + f"layouts: [{layouts}]\nchecks: {{{check}}}")).cause == cause


def test_a_lost_body_is_noticed():
    result = run_bench(BenchOptions(("h2",), fault="rewrite-history", use_baselines=False))
    check = next(check for check in result.scenarios[0].checks if check.name == "context_present")
    assert check.failures[0].detail == "the skill add-command is missing"


CLEAN = """\
layouts: [lean]
steps:
  - user: "1.10"
  - restart: true
  - say: "no"
checks:
  prefix_stable: true
  cache_reads: 0.9
  every_turn_tokens: 2000
"""


@pytest.mark.parametrize(
    "typed",
    [
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", " \t\n", "\t# why\n")),
        *(CLEAN.replace(" ", "\xa0"), CLEAN.replace(": ", ":\t"), f"\ufeff---\n{CLEAN}...\n", f"{CLEAN}---\n"),
        *(CLEAN.replace('"', ""), "%YAML 1.1\n---\n" + CLEAN.replace('"', "")),
        *(CLEAN.replace("restart: true", step) for step in ("restart", "restart:")),
        *(CLEAN.replace(*pair) for pair in [("true", "yes"), ("0.9", "90%"), ("2000", "2,000"), ("[lean]", "lean")]),
    ],
)
def test_a_scenario_reads_the_same_however_it_was_typed(tmp_path, typed):
    def loaded(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return load_scenario(tmp_path / "mine.yaml").scenario

    assert loaded(typed) == loaded(CLEAN)
