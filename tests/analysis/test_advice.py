"""Each kind of advice is really followed by a generated agent, and the promise is held against the outcome."""

import json
import random
import uuid

import pytest
from click.testing import CliRunner

from cache_harness import advise, read_events
from cache_harness.cli import main
from traffic import START, excerpt

SEARCH = {"name": "tool_search", "description": "Get the schemas of deferred tools before calling one."}


class Agent:
    """An Anthropic agent whose habits are the keywords. By default it has nothing to gain."""

    def __init__(self, **habits):
        self.habit = habits.get
        rng = random.Random(0)
        self.system = excerpt(rng, 12_000)
        properties = {name: {"type": "string", "description": excerpt(rng, 150)} for name in ("path", "query")}
        schema = {"type": "object", "properties": properties}
        self.tools = [
            {
                "name": f"tool_{n:02}",
                "description": f"Does job number {n} well. {excerpt(rng, 300)}",
                "input_schema": schema,
            }
            for n in range(self.habit("tools", 3))
        ]

    def lines(self, number):
        rng, habit = random.Random(number + 1), self.habit
        self.session = f"Session {uuid.UUID(int=rng.getrandbits(128))}\n"
        opening = (self.session if habit("id") == "message" else "") + excerpt(rng, 200)
        messages, turns = [said("user", opening)], habit("turns", 12)
        for turn in range(turns):
            time = START + number * habit("stagger", 5) + turn * habit("gap", 20)
            if habit("clock") == "message":
                messages[-1]["content"].append({"type": "text", "text": f"Time: {time}"})
            if habit("mode") == "message" and turn % 4 == 3:
                messages[-1]["content"].append({"type": "text", "text": self.mode(turn + 1)})
            yield {"ts": time, "request": self.body(messages, number, turn, time)}
            name = "tool_09" if habit("tools") and (number, turn) == (0, 5) else f"tool_{turn % 3:02}"
            if name == "tool_09" and habit("defers"):
                messages += exchange("search", "tool_search", [{"type": "tool_reference", "tool_name": name}])
                yield {"ts": time + 1, "request": self.body(messages, number, turn, time)}
            messages += exchange(f"call_{number}_{turn}", name, excerpt(rng, habit("result", 1500)))
            if habit("wide") and turn % 3 == 1:
                messages[-1]["content"] += [{"type": "text", "text": f"Note {turn}.{n}"} for n in range(25)]

    def mode(self, turn):
        return ["You may edit.", "Only plan, and change nothing.", "Review the work, and be strict about it."][
            turn // 4 % 3
        ]

    def body(self, messages, number, turn, time):
        habit, tools, messages = self.habit, list(self.tools), json.loads(json.dumps(messages))
        system = self.system
        system = f"Time: {time}\n{system}" if habit("clock") == "system" else system
        system = self.session + system if habit("id") == "system" else system
        system = f"{system}\n{self.mode(turn + 1)}" if habit("mode") == "system" else system
        if habit("shuffles"):
            random.Random(f"{number} {turn}").shuffle(tools)
        if habit("flips_keys") and turn >= 6:
            tools[0] = {**tools[0], "input_schema": dict(reversed(tools[0]["input_schema"].items()))}
        if habit("hides_tool") and turn // 3 % 2:
            tools.pop()
        if habit("defers"):
            system += "".join(f"\n{tool['name']}: {tool['description'].partition('.')[0]}" for tool in tools[3:])
            search = {**SEARCH, "input_schema": {"type": "object", "properties": {"query": {"type": "string"}}}}
            tools = [*tools[:3], search, *({**tool, "defer_loading": True} for tool in tools[3:])]
        if habit("trims"):
            for message in messages[2 : -2 * habit("keeps", 4) : 2]:
                message["content"][0]["content"] = message["content"][0]["content"][:1000]
        marker = {} if habit("unmarked") else {"cache_control": {"type": "ephemeral", "ttl": habit("ttl", "5m")}}
        messages[-1]["content"][-1] |= marker
        if habit("wide") == "marked" and len(messages) > 2:
            messages[-3]["content"][-1] |= marker
        system = [{"type": "text", "text": system, **marker}]
        return {"model": "claude-sonnet-5", "tools": tools, "system": system, "messages": messages}


def said(role, text):
    return {"role": role, "content": [{"type": "text", "text": text}]}


def exchange(call_id, name, result):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": name, "input": {"path": "a"}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]},
    ]


@pytest.fixture
def log(tmp_path):
    def write(conversations=10, **habits):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        lines = [line for number in range(conversations) for line in Agent(**habits).lines(number)]
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return file

    return write


def cost(file):
    return sum(event.cost_usd for event in read_events(file))


@pytest.mark.parametrize(
    ("kind", "habits", "mended"),
    [
        ("move_volatile", {"clock": "system", "stagger": 1}, {"clock": "message"}),
        ("stable_order", {"shuffles": True}, {"shuffles": False}),
        ("stable_order", {"flips_keys": True}, {"flips_keys": False}),
        ("fixed_tools", {"hides_tool": True}, {"hides_tool": False}),
        ("freeze_system", {"mode": "system"}, {"mode": "message"}),
        ("append_only", {"trims": True}, {"trims": False}),
        ("markers", {"unmarked": True}, {"unmarked": False}),
        ("markers", {"wide": True}, {"wide": "marked"}),
        ("lifetime", {"gap": 900}, {"ttl": "1h"}),
        ("lifetime", {"ttl": "1h"}, {"ttl": "5m"}),
        ("defer_tools", {"tools": 40}, {"defers": True}),
        ("share_prefix", {"id": "system"}, {"id": "message"}),
    ],
)
def test_the_promised_saving_is_the_real_one(log, kind, habits, mended):
    before = log(**habits)
    report = advise(before, models=[])
    real = cost(before) - cost(log(**habits | mended))
    print(f"{kind}: promised/real {report.changes[0].saved_usd / real:.3f}")
    assert report.changes[0].kind == kind
    assert report.changes[0].saved_usd == pytest.approx(real, rel=0.05)
    assert report.changes[0].saved_usd <= report.combined_usd <= report.ceiling_usd < report.cost_usd


def test_a_key_for_each_conversation_splits_the_prefix(tmp_path):
    def write(key):
        with (file := tmp_path / f"{len(key(0))}.jsonl").open("w") as lines:
            for number in range(5):
                messages = [
                    {"role": "system", "content": Agent().system},
                    {"role": "user", "content": f"Task {number}"},
                ]
                lines.write(
                    json.dumps({"model": "gpt-4.1", "messages": messages, "prompt_cache_key": key(number)}) + "\n"
                )
        return file

    split = write(lambda number: f"chat-{number}")
    (advice,) = advise(split, models=[]).changes
    assert advice.kind == "share_prefix"
    assert advice.saved_usd == pytest.approx(cost(split) - cost(write(lambda _: "app")), rel=0.05)


@pytest.mark.parametrize("habits", [{"shuffles": True, "trims": True}, {"unmarked": True}])
def test_the_combined_saving_is_that_of_making_every_change(log, habits):
    before = log(clock="system", stagger=1, **habits)
    report = advise(before, models=[])
    assert report.combined_usd == pytest.approx(cost(before) - cost(log(clock="message", stagger=1)), rel=0.05)
    assert report.combined_usd != pytest.approx(sum(advice.saved_usd for advice in report.changes), rel=0.05)
    assert len(report.changes) >= 2


def test_traffic_with_nothing_to_gain_gets_no_advice(log):
    healthy = log()
    report = advise(healthy)
    assert (report.changes, report.combined_usd) == ([], 0)
    assert "No advice" in CliRunner().invoke(main, ["advise", str(healthy)]).stdout


def test_editing_that_pays_for_itself_is_left_alone(log):
    report = advise(log(2, trims=True, keeps=1, result=40_000, turns=40), models=[])
    assert "append_only" not in [advice.kind for advice in report.changes]
    assert report.other_causes == ["history_edited"]


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-opus-5"])
def test_another_models_bill_is_what_that_model_would_charge(log, model):
    file = log()
    (other,) = advise(file, models=[model]).other_models
    file.write_text(file.read_text().replace("claude-sonnet-5", model))
    assert other.cost_usd == pytest.approx(cost(file), rel=0.01)


def test_the_command_says_what_and_where(log):
    output = CliRunner().invoke(main, ["advise", str(log(2, clock="system"))]).stdout
    assert all(words in output for words in ("1. Move volatile text", "Where: system[0].text", "gpt-6.1-sol"))
