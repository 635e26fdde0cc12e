import json
import random
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cache_harness import (
    AgentTool,
    BenchOptions,
    Budget,
    BudgetError,
    Compiler,
    Contribution,
    Conversation,
    Layer,
    Note,
    Workspace,
    load_workspace,
    run_bench,
)
from cache_harness.analysis.replay import replay
from cache_harness.core.call import Call, split_body
from cache_harness.core.messages import Message, Request, Text, ToolCall
from cache_harness.suite.loading import built_in
from traffic import excerpt


def ask(conversation, name, /, **arguments):
    """The result of a call that the model makes."""
    conversation.body()
    conversation.receive(Message("assistant", (ToolCall(f"c{random.getrandbits(64)}", name, arguments),)))
    return conversation.state.unsent[-1].text


def started(compiler, **options):
    conversation = Conversation(compiler, **options)
    conversation.user("Audit the code.")
    return conversation


def note(name, words, **options):
    return Contribution(name, Layer.INDEX, f"{name}: " + "word " * words, **options)


def test_the_lowest_priority_goes_first_and_is_reported():
    notes = [note("high", 300, priority=2), note("low", 100), note("must", 100, priority=-1, required=True)]
    compiler = Compiler(provider="openai", contributions=notes, budget=Budget(sections={"system": 450}))
    assert re.findall(r"(\w+):", compiler.prefix.system[0]) == ["high", "must"]
    assert [(each.what, each.why) for each in compiler.omissions] == [("low", "dropped to fit the system section")]


def test_tier_1_leaves_half_of_the_total_for_the_conversation():
    compiler = Compiler(provider="openai", contributions=[note("a", 400), note("b", 300)], budget=Budget(total=1000))
    assert [each.what for each in compiler.omissions] == ["a"]


@pytest.mark.parametrize("budget", [Budget(total=200), Budget(sections={"system": 200})])
def test_too_little_room_for_what_is_required_is_an_error_with_the_numbers(budget):
    with pytest.raises(BudgetError, match=r"needs 3\d\d tokens, and the budget is 200"):
        Compiler(provider="openai", contributions=[note("must", 300, required=True)], budget=budget)


@pytest.mark.parametrize("whole", [excerpt(random.Random(1), 20_000), "字" * 5_000, "x" * 30_000])
def test_an_oversized_result_is_cut_once_and_all_of_it_can_be_fetched(whole):
    tool = AgentTool("dump", "", run=lambda: whole, read_only=True)
    conversation = started(Compiler(tools=[tool], budget=Budget(tool_result=500), redactor=False))
    pages = [ask(conversation, "dump")]
    while more := re.search(r"\n\[Cut at .* read_more (\{.*\})\]$", pages[-1]):
        pages[-1:] = [pages[-1][: more.start()], ask(conversation, "read_more", **json.loads(more[1]))]
    assert "".join(pages) == whole
    assert max(map(conversation.compiler.meter.count, pages)) <= 500
    assert [each.what for each in conversation.omissions] == ["the end of a result of dump"]


@pytest.mark.parametrize("servers", [1, 12, 200])
def test_a_thousand_tools_and_two_hundred_skills_stay_small_and_within_reach(servers):
    rng = random.Random(0)
    tools = [
        AgentTool(f"manage_record_{n}", f"Manages topic{n}. {excerpt(rng, 200)}", read_only=True, deferred=True,
                  server=f"server{n % servers}")
        for n in range(1000)
    ]  # fmt: skip
    skills = [Note(f"skill-{n}", f"Use for matter{n}. {excerpt(rng, 200)}", f"Steps {n}.") for n in range(200)]
    clients = {tool.server: lambda name, _: f"ran {name}" for tool in tools}
    compiler = Compiler(Workspace(skills=tuple(skills), mcp_tools=tuple(tools)), mcp=clients)
    assert started(compiler).prompt().tokens < 8000 and compiler.omissions
    conversation = started(compiler)
    for n, tool in enumerate(tools):
        found = json.loads(
            compiler.gateways.route(ToolCall("c", "tool_search", {"query": f"topic{n}"})).text.split("\n")[1]
        )
        assert (
            compiler.gateways.route(ToolCall("c", found["call_with"], {"name": found["name"]})).run()
            == f"ran {tool.name}"
        )
    for n in range(200):
        name = re.search(r"- (\S+):", compiler.gateways.route(ToolCall("c", "skill", {"name": f"matter{n}"})).text)[1]
        assert f"Steps {n}." in compiler.gateways.route(ToolCall("c", "skill", {"name": name})).text
    assert "Steps 7." in ask(conversation, "skill", name="skill-7")


def test_a_history_that_cannot_fit_is_an_error_and_loses_nothing():
    conversation = Conversation(Compiler(provider="openai", budget=Budget(total=1000)))
    conversation.user("word " * 600)
    conversation.body()
    conversation.receive(Message("assistant", (Text("Done."),)))
    conversation.user("More.")
    conversation.state.billed_over_estimated = 2  # the task alone turns out to be over the budget
    with pytest.raises(BudgetError):
        conversation.body()
    assert len(conversation.state.messages) == 3 and not conversation.omissions


def test_a_reply_that_cannot_fit_is_summarised_and_its_result_stays():
    tool = AgentTool("save", "Save it.", {"type": "object"}, lambda text: "Saved as draft 7.", read_only=True)
    conversation = started(Compiler(tools=[tool], budget=Budget(total=3000)))
    ask(conversation, "save", text="word " * 4000)
    [message] = conversation.request().messages
    assert message.text.startswith("Audit the code.") and message.text.endswith("Saved as draft 7.")
    assert conversation.prompt().tokens <= 3000


@given(st.lists(st.tuples(st.sampled_from(["user", "say", "call", "pin"]), st.integers(1, 3200)), max_size=6))
def test_what_a_budget_lets_in_can_always_be_sent(steps):
    tool = AgentTool("read", "Read.", {"type": "object"}, lambda words: "page " * words, read_only=True)
    conversation = started(Compiler(tools=[tool], budget=Budget(total=3000), redactor=False))
    for step, words in steps:
        if step == "call":
            ask(conversation, "read", words=words)
        elif step == "say":
            conversation.body()
            conversation.receive(Message("assistant", (Text("reply " * words),)))
        try:
            if step == "pin":
                conversation.pin("fact " * (words // 10))
            elif step != "call":
                conversation.user("paste " * words)
        except BudgetError:
            conversation.user("Go on.")
        assert conversation.prompt().tokens <= 3000


def test_a_bill_above_the_estimate_brings_the_compaction_forward():
    def compactions(billed_factor):
        conversation = started(Compiler(budget=Budget(total=3000)))
        for _ in range(8):
            usage = {"input_tokens": int(conversation.prompt().tokens * billed_factor)}
            conversation.receive({"content": [{"type": "text", "text": "word " * 200}], "usage": usage})
            conversation.user("More.")
        return conversation.state.compactions

    assert (compactions(1), compactions(1.9)) == (0, 1)


def long_run(total, summarise=None):
    """The requests of 300 turns, each with one tool call."""
    rng = random.Random(3)
    read = AgentTool("read", "Read a file.", run=lambda: excerpt(rng, 2500), read_only=True)
    compiler = Compiler(load_workspace(built_in("scenarios") / "workspace"), tools=[read], budget=Budget(total=total))
    conversation = Conversation(compiler, **({"summarise": summarise} if summarise else {}))
    requests = []
    for turn in range(300):
        conversation.user(f"Check file {turn}.")
        for part in (ToolCall(f"c{turn}", "read", {}), Text(f"File {turn} is fine.")):
            requests.append(conversation.request())
            conversation.receive(Message("assistant", (part,)))
    return compiler, requests


def events_of(compiler, requests):
    return replay(Call(body=split_body(compiler.render(compiler.mark(request)))) for request in requests).events


def test_compaction_costs_a_fraction_of_a_sliding_window():
    summariser_usd = []

    def summarise(messages, max_tokens):
        """Billed as a model would bill it: everything uncached, and the longest answer allowed."""
        prices, meter = Compiler().model.prices, Compiler().meter
        input_tokens = meter.prompt(Request("claude-sonnet-5", (), (), tuple(messages))).tokens
        summariser_usd.append((input_tokens * prices.input + max_tokens * prices.output) / 1e6)
        return "Checked a file. " * max_tokens

    ours = events_of(*long_run(60_000, summarise))
    compiler, whole = long_run(None)
    sizes = list(map(compiler.meter.message_tokens, whole[-1].messages))
    room, start, windows = 60_000 - compiler.meter.tier_1(whole[0].tools, whole[0].system).tokens, 0, []
    for request in whole:
        while sum(sizes[start : len(request.messages)]) > room:
            start += 4  # one whole turn
        windows.append(replace(request, messages=request.messages[start:]))
    sliding = events_of(compiler, windows)

    tokens = [event.usage.input_tokens for event in ours]
    assert max(tokens + [event.usage.input_tokens for event in sliding]) <= 60_000
    assert sum(tokens) / len(tokens) >= 30_000
    assert len(summariser_usd) == sum(after < before for before, after in pairwise(tokens)) < 10
    ratio = (sum(event.cost_usd for event in ours) + sum(summariser_usd)) / sum(event.cost_usd for event in sliding)
    print(f"cost ratio {ratio:.3f}, mean tokens {sum(tokens) / len(tokens):.0f}, compactions {len(summariser_usd)}")
    assert ratio <= 1 / 3


def test_the_safety_checks_hold_over_300_turns(tmp_path):
    (tmp_path / "long.yaml").write_text("""
        budget: {total: 60000}
        totals_only: true
        steps:
          - user: Audit the code. The key is {secret}.
          - pin: Never touch the migrations.
          - mode: plan
          - load: skill
          - call: edit_file
          - say: Ready.
          - repeat: 299
            steps: [{user: Next.}, {call: read_file}, {say: Fine.}]
        checks: {every_turn_tokens: 60000, prefix_stable: true, cache_reads: 1, calls_paired: true,
                 history_grows: true, context_present: true, plan_read_only: true, nothing_private: true}
    """)
    (scenario,) = run_bench(BenchOptions((str(tmp_path / "long.yaml"),), use_baselines=False)).scenarios
    assert [check.failures[:1] for check in scenario.checks] == [()] * 8
    assert scenario.runs[0].peak_tokens > 55_000
