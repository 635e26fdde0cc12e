"""Anthropic Messages, also through Bedrock's Invoke and Vertex's rawPredict."""

import re

from cache_harness.providers.anthropic.parse import parse, recognises
from cache_harness.providers.anthropic.render import render
from cache_harness.providers.anthropic.reply import after_edit, read_reply, read_usage, render_reply
from cache_harness.providers.anthropic.serve import SERVING
from cache_harness.providers.anthropic.stream import merge_stream
from cache_harness.providers.api import WireApi

API = WireApi(
    name="anthropic",
    usual_family="claude",
    url_path=re.compile(
        r"/messages$|/models?/(?P<model>.+)(?:/invoke(?:-with-response-stream)?|:(?:streamR|r)awPredict)$"
    ),
    recognises=recognises,
    render=render,
    parse=parse,
    read_usage=read_usage,
    read_reply=read_reply,
    render_reply=render_reply,
    merge_stream=merge_stream,
    serving=SERVING,
    sdk_arguments=lambda body, model_name: dict(body),
    after_edit=after_edit,
    defers_tools=True,
)
