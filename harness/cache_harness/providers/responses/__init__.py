"""OpenAI Responses."""

import re

from cache_harness.providers.api import WireApi
from cache_harness.providers.rendering import openai_arguments
from cache_harness.providers.responses.parse import parse, recognises, reply_blocks
from cache_harness.providers.responses.render import render
from cache_harness.providers.responses.reply import read_reply, read_usage, render_reply
from cache_harness.providers.responses.serve import SERVING
from cache_harness.providers.responses.stream import merge_stream

API = WireApi(
    name="responses",
    usual_family="gpt",
    url_path=re.compile(r"/responses$"),
    recognises=recognises,
    render=render,
    parse=parse,
    read_usage=read_usage,
    read_reply=read_reply,
    render_reply=render_reply,
    merge_stream=merge_stream,
    serving=SERVING,
    sdk_arguments=openai_arguments,
    defers_tools=True,
    reply_blocks=reply_blocks,
)
