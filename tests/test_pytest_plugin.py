import subprocess
import sys

import anthropic
import pytest

from cache_harness import Use

TOOLS = [{"name": "look", "description": "Look around.", "input_schema": {"type": "object"}}]


def agent(system=lambda step: "Be careful. " * 600):
    client, messages = anthropic.Anthropic(), [{"role": "user", "content": "Go."}]
    for step in range(9):
        options = {"system": system(step), "tools": TOOLS, "cache_control": {"type": "ephemeral"}}
        reply = client.messages.create(model="claude-sonnet-5", max_tokens=99, messages=messages, **options)
        if reply.stop_reason != "tool_use":
            return
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "A room."} for call in reply.content]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def test_a_healthy_agent(prompt_cache):
    prompt_cache.script(Use("look"), (Use("look"), Use("look")), "Done.")
    agent()
    prompt_cache.assert_prefix_stable()
    prompt_cache.assert_cache_reads()
    prompt_cache.assert_first_turn_tokens(total=5000)
    assert len(prompt_cache.events) == 3
    with pytest.raises(AssertionError, match=r"system: [\d,]+ tokens, over the budget of 10"):
        prompt_cache.assert_first_turn_tokens(system=10)


def test_a_failure_says_where_and_what_to_do(prompt_cache):
    prompt_cache.script(Use("look"), "Done.")
    agent(lambda step: f"Step {step}. " + "Be careful. " * 600)
    with pytest.raises(AssertionError, match=r"call 1: system_changed at system: .*\n  Fix: Move the counter"):
        prompt_cache.assert_prefix_stable()
    prompt_cache.assert_prefix_stable(allow=["system_changed=1"])


def send(*words, system="Be careful.", tools=TOOLS):
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(words)]
    anthropic.Anthropic().messages.create(
        model="claude-sonnet-5", max_tokens=99, messages=messages, system=system, tools=tools
    )


@pytest.mark.parametrize(
    ("reply", "change", "cause"),
    [("Done.", {"tools": []}, "tools_changed"), (Use("look"), {"system": "Be bold."}, "system_changed")],
)
def test_a_request_that_goes_on_with_the_history_is_judged(prompt_cache, reply, change, cause):
    prompt_cache.script(reply)
    send("Go.")
    send("Go.", "Done.", "Again.", **change)
    with pytest.raises(AssertionError, match=f"call 1: {cause}"):
        prompt_cache.assert_prefix_stable()


def test_requests_behind_an_unanswered_call_do_not_pass_unjudged(prompt_cache):
    prompt_cache.script(Use("look"))
    send("Go.")
    send("Start again.")
    with pytest.raises(AssertionError, match="unanswered_tool_call"):
        prompt_cache.assert_first_turn_tokens(total=5000)


def test_an_agent_whose_work_is_titles_is_judged(prompt_cache):
    send("Go.", system="For each pull request, generate a short title.")
    send("Go.", system="Generate a short title.")
    assert len(prompt_cache.events) == 1


def test_a_title_that_is_asked_for_after_the_history_uses_no_reply(prompt_cache):
    send("Go.")
    send("Go.", "OK.", "Give this chat a title.", tools=[])
    assert len(prompt_cache.events) == 1


def test_nothing_passes_empty(prompt_cache):
    with pytest.raises(AssertionError, match="no_requests"):
        prompt_cache.assert_prefix_stable()


def pytest_in(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_scenario_files_are_collected(tmp_path):
    steps = "steps: [{user: a}, {say: b}, {user: c}, {say: d}]\n"
    (tmp_path / "talk.cache.yaml").write_text(steps + "checks: {prefix_stable: true}")
    assert "--update-cache-baselines" in pytest_in(tmp_path).stdout
    assert "1 passed" in pytest_in(tmp_path, "--update-cache-baselines").stdout
    (tmp_path / "tight.cache.yaml").write_text(steps + "checks: {every_turn_tokens: 1}")
    output = pytest_in(tmp_path).stdout
    assert "1 failed, 1 passed" in output and "over_budget" in output


def test_a_run_that_does_not_use_it_imports_nothing_more(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test():\n"
        "    assert [m for m in sys.modules if m.startswith('cache_harness.')] == ['cache_harness.pytest_plugin']"
    )
    assert pytest_in(tmp_path).returncode == 0
