import json

from click.testing import CliRunner

from cache_harness import Compiler, load_workspace
from cache_harness.cli import main
from cache_harness.suite.loading import built_in


def test_the_body_goes_to_stdout_and_the_breakdown_to_stderr():
    workspace = str(built_in("scenarios") / "workspace")
    result = CliRunner().invoke(main, ["compile", workspace, "--provider", "anthropic", "--prompt", "Hello."])
    assert json.loads(result.stdout)["messages"][0]["content"][-1]["text"] == "Hello."
    assert "Instruction files" in result.stderr and "Prefix hash" in result.stderr


def test_the_salt_is_printed_as_a_hash(tmp_path):
    result = CliRunner().invoke(main, ["compile", str(tmp_path), "--provider", "vllm", "--prompt", "Hello."])
    assert json.loads(result.stdout)["cache_salt"].startswith("sha256:")
    assert Compiler(load_workspace(tmp_path), provider="vllm").cache_key not in result.output


def test_an_unknown_provider_lists_the_choices(tmp_path):
    result = CliRunner().invoke(main, ["compile", str(tmp_path), "--provider", "claude", "--prompt", "Hello."])
    assert result.exit_code == 2 and "anthropic, bedrock" in result.stderr
