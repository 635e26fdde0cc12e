"""Runs a tool loop with each official SDK, set up by the environment alone, and prints each call's cache reads."""

import json

import anthropic
import openai
from google import genai

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def rules(name):
    return f"{name}. " + " ".join(f"Rule {n}: answer question {n} briefly." for n in range(900))


def with_anthropic(client, system, streamed):
    messages = [{"role": "user", "content": "Weather?"}]
    for _ in range(3):
        request = {"model": "claude-sonnet-5", "max_tokens": 99, "system": system, "messages": messages}
        request |= {"tools": [{"name": "weather", "input_schema": SCHEMA}], "cache_control": {"type": "ephemeral"}}
        request["tool_choice"] = {"type": "any"}
        if streamed:
            with client.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**request)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": "Sunny"}
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]
        yield reply.usage.cache_read_input_tokens, len(results)


def with_chat(client, system, streamed):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "Weather?"}]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA, "strict": True}}]
    for _ in range(3):
        request = {"model": "gpt-5.5", "messages": messages, "tools": tools, "tool_choice": "required"}
        if streamed:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                reply = events.get_final_completion()
        else:
            reply = client.chat.completions.create(**request)
        message = reply.choices[0].message
        results = [{"role": "tool", "tool_call_id": call.id, "content": "Sunny"} for call in message.tool_calls or []]
        messages += [message.model_dump(exclude_none=True), *results]
        yield reply.usage.prompt_tokens_details.cached_tokens, len(results)


def with_responses(client, system, streamed):
    items = [{"role": "user", "content": "Weather?"}]
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    for _ in range(3):
        request = {"model": "gpt-5.5", "instructions": system, "input": items, "tools": tools}
        reply = client.responses.create(**request, tool_choice="required", stream=streamed)
        reply = list(reply)[-1].response if streamed else reply
        calls = [item for item in reply.output if item.type == "function_call"]
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": "Sunny"} for call in calls]
        items += [*reply.output, *results]
        yield reply.usage.input_tokens_details.cached_tokens, len(results)


def with_gemini(client, system, streamed):
    tools = [{"function_declarations": [{"name": "weather", "parameters": SCHEMA}]}]
    config = {"system_instruction": system, "tools": tools, "tool_config": {"function_calling_config": {"mode": "ANY"}}}
    chat = client.chats.create(model="gemini-2.5-flash", config=config)
    results = []
    for _ in range(3):
        question = results or "Weather?"
        replies = list(chat.send_message_stream(question)) if streamed else [chat.send_message(question)]
        calls = [call for reply in replies for call in reply.function_calls or []]
        results = [genai.types.Part.from_function_response(name=call.name, response={"sky": "Sunny"}) for call in calls]
        yield replies[-1].usage_metadata.cached_content_token_count or 0, len(results)


if __name__ == "__main__":
    clients = {
        with_anthropic: anthropic.Anthropic(),
        with_chat: openai.OpenAI(),
        with_responses: openai.OpenAI(),
        with_gemini: genai.Client(),
    }
    loops = {f"{loop.__name__} {streamed}": (loop, streamed) for loop in clients for streamed in (False, True)}
    print(
        json.dumps({name: list(loop(clients[loop], rules(name), streamed)) for name, (loop, streamed) in loops.items()})
    )
