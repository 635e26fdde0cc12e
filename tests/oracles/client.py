"""Send each request in a JSON file through the openai SDK, and print the usage and timings that came back."""

import json
import sys
from pathlib import Path

from openai import OpenAI


def send(client, request):
    if request["stream"]:
        *_, last = client.chat.completions.create(**request, stream_options={"include_usage": True})
        return last
    return client.chat.completions.create(**request)


if __name__ == "__main__":
    with OpenAI(max_retries=0) as client:  # a retry would find the cache warm
        for request in json.loads(Path(sys.argv[1]).read_bytes()):
            print(send(client, request).model_dump_json(include={"usage", "timings"}))
