"""Seeded agent traffic of any size, for benchmarks and for tests that change one habit of an agent."""

import functools
import random
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import msgspec

START = 1_799_053_200
URLS = {"anthropic": "https://api.anthropic.com/v1/messages", "chat": "https://api.openai.com/v1/chat/completions"}


@dataclass(frozen=True)
class Agent:
    """A healthy agent, unless a habit is switched on."""

    api: str = "anthropic"
    tools: int = 30
    system_characters: int = 34_000
    result_characters: int = 2_000
    seconds_per_turn: float = 20
    clock_in_system: bool = False
    shuffles_tools: bool = False
    clears_results: bool = False


@functools.cache
def source_text():
    library = Path(sysconfig.get_path("stdlib"))
    return "".join(file.read_text("utf-8", "replace") for file in sorted(library.glob("[a-z]*.py")))


def excerpt(rng, characters):
    start = rng.randrange(len(source_text()) - characters)
    return source_text()[start : start + characters].strip() or "empty"


def conversation(agent, number, turns):
    """Call-log lines, as dicts."""
    fixed, rng = random.Random(0), random.Random(number + 1)
    system = excerpt(fixed, agent.system_characters)
    tools = [(f"tool_{index:04}", excerpt(fixed, 220), _schema(fixed)) for index in range(agent.tools)]
    task, steps = f"Task {number}: {excerpt(rng, 300)}", []
    for turn in range(turns):
        time = START + number * 3 + turn * agent.seconds_per_turn
        shown = [
            (call_id, said, "[cleared]" if agent.clears_results and index < turn - 2 else result)
            for index, (call_id, said, result) in enumerate(steps)
        ]
        body = (_anthropic if agent.api == "anthropic" else _chat)(
            random.Random(f"{number}/{turn}").sample(tools, len(tools)) if agent.shuffles_tools else tools,
            f"Time: {time}.{number:03}\n{system}" if agent.clock_in_system else system,
            task,
            shown,
        )
        yield {"ts": time, "url": URLS[agent.api], "session": f"s{number}", "request": body}
        steps.append((f"call_{number}_{turn}", excerpt(rng, 140), excerpt(rng, agent.result_characters)))


def write_log(file, agents, conversations, turns):
    """Conversations take turns, and each takes the next of `agents`."""
    talks = [conversation(agents[number % len(agents)], number, turns) for number in range(conversations)]
    with file.open("wb") as log:
        log.writelines(msgspec.json.encode(line) + b"\n" for lines in zip(*talks, strict=True) for line in lines)
    return file


def mixed_agents(api):
    """Mostly healthy, as real traffic is."""
    habits = [{}, {"clock_in_system": True}, {}, {}, {}, {}]
    return [Agent(api=api, **habit) for habit in habits]


def _schema(rng):
    properties = {name: {"type": "string", "description": excerpt(rng, 60)} for name in ("path", "query", "limit")}
    return {"type": "object", "properties": properties, "required": ["path"]}


def _anthropic(tools, system, task, steps):
    marker = {"cache_control": {"type": "ephemeral"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": task}]}]
    for call_id, said, result in steps:
        call = {"type": "tool_use", "id": call_id, "name": "tool_0000", "input": {"path": call_id}}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": said}, call]})
        messages.append(
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]}
        )
    messages[-1]["content"][-1] |= marker
    return {
        "model": "claude-sonnet-4-5",
        "max_tokens": 4096,
        "tools": [{"name": name, "description": text, "input_schema": schema} for name, text, schema in tools],
        "system": [{"type": "text", "text": system, **marker}],
        "messages": messages,
    }


def _chat(tools, system, task, steps):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": task}]
    for call_id, said, result in steps:
        function = {"name": "tool_0000", "arguments": f'{{"path":"{call_id}"}}'}
        calls = [{"id": call_id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": said, "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    functions = [{"name": name, "description": text, "parameters": schema} for name, text, schema in tools]
    return {"model": "gpt-4o", "tools": [{"type": "function", "function": f} for f in functions], "messages": messages}
