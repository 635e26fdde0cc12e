"""Amazon Bedrock Converse. Nova takes the same body on Invoke."""

import re

from cache_harness.providers.api import WireApi
from cache_harness.providers.converse.parse import parse, recognises
from cache_harness.providers.converse.render import render, sdk_arguments
from cache_harness.providers.converse.reply import after_edit, read_reply, read_usage, render_reply
from cache_harness.providers.converse.stream import merge_stream

API = WireApi(
    name="converse",
    usual_family="claude",
    url_path=re.compile(r"/model/(?P<model>.+(?=/converse)|.*amazon\.nova.*(?=/invoke))/[\w-]+$"),
    recognises=recognises,
    render=render,
    parse=parse,
    read_usage=read_usage,
    read_reply=read_reply,
    render_reply=render_reply,
    merge_stream=merge_stream,
    sdk_arguments=sdk_arguments,
    after_edit=after_edit,
)
