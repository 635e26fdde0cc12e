import json

from cache_harness.core.call import Call, split_body
from cache_harness.core.usage import Usage
from cache_harness.providers.parser import Parser, api_of_url, identify
from cache_harness.providers.usage import read_any_usage

LOGS = ["recordings/conversations/**/*", "recordings/opaque/**/*", "recordings/counts", "misses/*", "agents/*"]


def lines_of(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def test_every_real_request_parses_and_is_known_by_its_shape(corpus):
    parser, apis = Parser(), set()
    for file in (file for pattern in LOGS for file in corpus.glob(f"{pattern}.jsonl")):
        for line in lines_of(file):
            body = split_body(line["request"])
            prompt = parser.parse(Call(body=body, url=line.get("url", "")))
            apis.add(prompt.api)
            assert prompt.blocks, file
            if line.get("usage"):  # the provider took it
                assert not [marker for block in prompt.blocks for marker in block.markers if marker.refusal], file
            if "tools" in body or prompt.api not in ("chat", "anthropic"):
                assert identify(Call(body=body))[0].name == prompt.api, file
    assert apis == {"anthropic", "chat", "converse", "gemini", "responses"}


def test_usage_adds_up_to_the_recorded_totals(corpus):
    for entry in lines_of(corpus / "recordings/index.jsonl"):
        total = Usage()
        for line in lines_of(corpus / "recordings" / entry["file"]):
            usage = read_any_usage(line["usage"], None)
            assert usage == api_of_url(line["url"])[0].read_usage(line["usage"]), entry["file"]
            total += usage
        counts = (total.input_tokens, total.cache_read_tokens, total.cache_write_tokens)
        assert counts == (entry["input"], entry["read"], entry["write"]), entry["file"]
