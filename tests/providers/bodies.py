"""Small bodies for each wire API, and their prompts."""

import wire
from cache_harness.core.prompt import digests_of
from cache_harness.providers.parser import Parser

CHAT = "https://api.openai.com/v1/chat/completions"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model"
CONVERSE = f"{BEDROCK}/us.anthropic.claude-sonnet-5-v1%3A0/converse"
GOOGLE = "https://generativelanguage.googleapis.com/v1beta"
GEMINI = f"{GOOGLE}/models/gemini-2.5-flash:generateContent"
VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
HELLO = {"role": "user", "content": "Hello"}


def parse(body, url="", **fields):
    return Parser(keep_text=True).parse(wire.call(body, url=url, **fields))


def chat(*messages, **fields):
    return parse({"model": "gpt-5.5", "messages": list(messages or [HELLO]), **fields}, CHAT)


def converse(*content, **fields):
    return parse({"messages": [{"role": "user", "content": list(content or [{"text": "Hello"}])}], **fields}, CONVERSE)


def gemini(*parts, **fields):
    return parse({"contents": [{"role": "user", "parts": list(parts or [{"text": "Hello"}])}], **fields}, GEMINI)


def content(prompt):
    return digests_of(prompt.blocks), prompt.settings, prompt.tokens


def markers(prompt):
    return [(block.path, marker.path, marker.ttl_seconds) for block in prompt.blocks for marker in block.markers]


def settings(prompt):
    return {setting.path: setting.start for setting in prompt.settings}
