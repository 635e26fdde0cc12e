"""Seeded agent traffic of any size, for benchmarks and for tests that change one habit of an agent."""

import base64
import functools
import io
import json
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
    window_turns: int | None = None  # older turns are dropped
    image_pixels: int = 0  # the side of a picture of noise that comes with the task
    shares_text: bool = True  # False: no line of its prompts is in another conversation
    logs_usage: bool = False
    model: str | None = None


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

    def text(source, characters):
        shared = excerpt(source, characters)
        return shared if agent.shares_text else f"{shared}\n".replace("\n", f" é{number}\n")

    system = text(fixed, agent.system_characters)
    tools = [(f"tool_{index:04}", text(fixed, 220), _schema(fixed)) for index in range(agent.tools)]
    task, steps = f"Task {number}: {text(rng, 300)}", []
    image = _noise_png(rng, agent.image_pixels) if agent.image_pixels else None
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
            image,
            shown[-agent.window_turns :] if agent.window_turns else shown,
        )
        body["model"] = agent.model or body["model"]
        line = {"ts": time, "url": URLS[agent.api], "session": f"s{number}", "request": body}
        yield line | {"usage": _usage(agent, turn)} if agent.logs_usage else line
        steps.append((f"call_{number}_{turn}", text(rng, 140), text(rng, agent.result_characters)))


def write_log(file, agents, conversations, turns, encode=msgspec.json.encode):
    """Conversations take turns, and each takes the next of `agents`."""
    talks = [conversation(agents[number % len(agents)], number, turns) for number in range(conversations)]
    with file.open("wb") as log:
        log.writelines(encode(line) + b"\n" for lines in zip(*talks, strict=True) for line in lines)
    return file


def spaced_ascii(line):
    """As Python's own `json` spells it: with blanks, and with escapes for all that is not ASCII."""
    return json.dumps(line).encode()


def mixed_agents(api, **common):
    """Mostly healthy, as real traffic is."""
    habits = [{}, {"clock_in_system": True}, {}, {}, {}, {}]
    return [Agent(api=api, **common, **habit) for habit in habits]


def _schema(rng):
    properties = {name: {"type": "string", "description": excerpt(rng, 60)} for name in ("path", "query", "limit")}
    return {"type": "object", "properties": properties, "required": ["path"]}


def _noise_png(rng, pixels):
    from PIL import Image

    png = io.BytesIO()
    Image.frombytes("RGB", (pixels, pixels), rng.randbytes(3 * pixels**2)).save(png, "PNG", compress_level=0)
    return base64.b64encode(png.getvalue()).decode()


def _usage(agent, turn):
    """A made-up bill of about the right size, at four characters a token."""
    step = (agent.result_characters + 300) // 4
    total = (agent.system_characters + 550 * agent.tools) // 4 + turn * step
    read = total - step if turn else 0
    if agent.api == "chat":
        return {"prompt_tokens": total, "completion_tokens": 60, "prompt_tokens_details": {"cached_tokens": read}}
    cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": total - read}
    return {"input_tokens": 3, "output_tokens": 60, **cached}


def _anthropic(tools, system, task, image, steps):
    marker = {"cache_control": {"type": "ephemeral"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": task}]}]
    if image:
        source = {"type": "base64", "media_type": "image/png", "data": image}
        messages[0]["content"].insert(0, {"type": "image", "source": source})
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


def _chat(tools, system, task, image, steps):
    if image:
        picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}
        task = [picture, {"type": "text", "text": task}]
    messages = [{"role": "system", "content": system}, {"role": "user", "content": task}]
    for call_id, said, result in steps:
        function = {"name": "tool_0000", "arguments": f'{{"path":"{call_id}"}}'}
        calls = [{"id": call_id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": said, "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    functions = [{"name": name, "description": text, "parameters": schema} for name, text, schema in tools]
    return {"model": "gpt-4o", "tools": [{"type": "function", "function": f} for f in functions], "messages": messages}
