"""Gemini's generateContent and cachedContents, on the Gemini API and on Vertex."""

import re

from cache_harness.providers.api import WireApi
from cache_harness.providers.gemini.parse import parse, recognises
from cache_harness.providers.gemini.render import render, sdk_arguments
from cache_harness.providers.gemini.reply import read_reply, read_usage, render_reply
from cache_harness.providers.gemini.serve import SERVING
from cache_harness.providers.gemini.stream import merge_stream

API = WireApi(
    name="gemini",
    usual_family="gemini",
    url_path=re.compile(r"/(?P<model>[^/]+):(?:streamG|g)enerateContent$|/cachedContents(?:/[^/]+)?$"),
    recognises=recognises,
    render=render,
    parse=parse,
    read_usage=read_usage,
    read_reply=read_reply,
    render_reply=render_reply,
    merge_stream=merge_stream,
    serving=SERVING,
    sdk_arguments=sdk_arguments,
)
