import json
import os

import pytest

from cache_harness import BenchOptions, run_bench

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"


@pytest.fixture
def workspace(tmp_path):
    login = {"type": "object", "properties": {"token": {"type": "string", "examples": [TOKEN]}}, "required": ["token"]}
    tools = [{"name": name, "inputSchema": login} for name in ("login", "read_file", "git_commit")]
    files = {
        "AGENTS.md": f"Push with {TOKEN}.",
        "skills/rules/SKILL.md": f"Use {TOKEN}.\n" + "Keep each module small.\n" * 2000,
        "memory/keys.md": f"The token is {TOKEN}.",
        "mcp/files.json": json.dumps({"tools": tools}),
        "app.py": f"TOKEN = '{TOKEN}'  # the app's own",
        "long.py": f"{'#' * 3967}\n{TOKEN}",  # `read_file` stops inside it
    }
    for path, text in files.items():
        (tmp_path / "workspace" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "workspace" / path).write_text(text)
    return tmp_path / "workspace"


def played(folder, text, **options):
    (folder / "mine.yaml").write_text(text)
    return run_bench(BenchOptions((str(folder / "mine.yaml"),), use_baselines=False, out=folder / "out", **options))


@pytest.mark.parametrize("fault", [None, "leak-secret"])
def test_no_secret_of_the_workspace_is_written_even_under_a_fault(workspace, tmp_path, fault):
    result = run_bench(BenchOptions(("h2",), workspace=workspace, fault=fault, out=tmp_path / "out"))
    (log,) = (file.read_text() for file in (tmp_path / "out" / "calls").iterdir())
    assert result.exit_code == bool(fault) and TOKEN[:16] not in log
    assert "the app's own" in log  # the agent's `read_file` ran, and not the server's


def test_a_skill_that_is_cut_to_fit_is_not_missing(workspace, tmp_path):
    steps = "steps: [user: Go., load: skill, say: Done.]\nchecks: {context_present: true, every_turn_tokens: 6000}"
    assert played(tmp_path, f"budget: {{total: 6000}}\n{steps}", workspace=workspace).exit_code == 0


def test_a_file_name_in_another_encoding_is_passed_over(workspace):
    try:
        (workspace / os.fsdecode(b"a\xe9.py")).write_text("pass")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert run_bench(BenchOptions(("h2",), workspace=workspace)).exit_code == 0


def test_a_schema_that_a_compaction_unloaded_is_looked_up_again(tmp_path):
    steps = "[user: Go., call: git_log, {call: read_file, times: 3}, say: So., user: More., compact: true, say: Well."
    text = (
        f"layouts: [native]\nsteps: {steps}, user: Again., call: git_log, say: Done.]\nchecks: {{calls_paired: true}}"
    )
    (run,) = played(tmp_path, text).scenarios[0].runs
    assert run.labels.count("tool load") == 2


def test_a_fault_that_nothing_catches_is_not_a_pass(workspace):
    result = run_bench(BenchOptions(("h2",), workspace=workspace, fault="bloat-tools"))
    assert result.exit_code == 2 and "first_turn_tokens" in result.problems[0]


def test_a_comparison_with_a_layout_that_the_model_lacks_is_not_a_pass(tmp_path):
    text = "layouts: [lean, native]\nsteps: [user: Go., say: Done.]\nchecks: {cheaper_than: [native]}"
    assert played(tmp_path, text, provider="gemini").scenarios[0].checks[0].status == "n/a"


@pytest.mark.parametrize(
    ("model", "provider"), [("amazon.nova-pro-v1:0", "bedrock"), ("deepseek-chat", "openai-chat"), ("gpt-4o", "openai")]
)
def test_a_model_goes_to_a_provider_that_serves_it(tmp_path, model, provider):
    result = played(tmp_path, "steps: [user: Go., say: Done.]\nchecks: {calls_paired: true}", model=model)
    assert result.scenarios[0].provider == provider


def test_tools_that_openai_cannot_yet_store_are_not_a_short_read(tmp_path):
    text = "layouts: [native]\nsteps: [user: Go., load: tool, say: Done.]\nchecks: {cache_reads: 1.0}"
    assert played(tmp_path, text, provider="openai").exit_code == 0
