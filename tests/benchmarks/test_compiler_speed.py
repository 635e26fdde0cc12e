import random

import pytest

from cache_harness import AgentTool, Budget, Compiler, Conversation, Redactor, load_workspace
from cache_harness.core.messages import Message, Text, ToolCall
from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.loading import built_in
from traffic import excerpt


@pytest.mark.parametrize("provider", PROVIDERS)
def test_append_a_turn_and_make_the_next_body_at_turn_200(benchmark, provider):
    """A tool call, its fresh 2 kB result, redaction, the budget and the body."""
    rng = random.Random(0)
    read = AgentTool("read", "Read a file.", run=lambda: excerpt(rng, 2000), read_only=True)
    workspace = load_workspace(built_in("scenarios") / "workspace")
    conversation = Conversation(Compiler(workspace, provider=provider, tools=[read], budget=Budget(total=900_000)))
    conversation.user("Audit the code.")

    def turn():
        call = ToolCall(f"c{len(conversation.state.messages)}", "read", {})
        conversation.receive(Message("assistant", (Text("Reading the next file."), call)))
        return conversation.body()

    conversation.body()
    for _ in range(200):
        turn()
    assert len(str(benchmark.pedantic(turn, rounds=30))) > 400_000


def test_redact_2_kb_of_source(benchmark):
    rng, redactor = random.Random(0), Redactor(b"key")
    redactor.redact("The first use loads the rules.")
    assert benchmark.pedantic(redactor.redact, setup=lambda: ((excerpt(rng, 2000),), {}), rounds=300)
