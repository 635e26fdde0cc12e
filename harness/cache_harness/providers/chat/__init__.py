"""OpenAI Chat Completions, and the servers and gateways that speak it."""

import re

from cache_harness.providers.api import WireApi
from cache_harness.providers.chat.parse import parse, recognises
from cache_harness.providers.chat.render import render
from cache_harness.providers.chat.reply import after_edit, read_reply, read_usage, render_reply
from cache_harness.providers.chat.serve import SERVING
from cache_harness.providers.chat.stream import merge_stream
from cache_harness.providers.rendering import openai_arguments

API = WireApi(
    name="chat",
    usual_family="gpt",
    url_path=re.compile(r"(?:/deployments/(?P<model>[^/]+))?/chat/completions$"),
    recognises=recognises,
    render=render,
    parse=parse,
    read_usage=read_usage,
    read_reply=read_reply,
    render_reply=render_reply,
    merge_stream=merge_stream,
    serving=SERVING,
    sdk_arguments=openai_arguments,
    after_edit=after_edit,
)
