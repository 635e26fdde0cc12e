import functools
import json
import re
from pathlib import Path

import anthropic
import httpx2

from cache_harness.suite.loading import built_in

ROOT = Path(__file__).parents[1]


def test_the_agent_loop_runs(monkeypatch, capsys):
    sent = []
    replies = [
        {"type": "tool_use", "id": "toolu_1", "name": "skill", "input": {"name": "cut-release"}},
        {"type": "text", "text": "Tag it."},
    ]

    def answer(request):
        sent.append(json.loads(request.content))
        return httpx2.Response(200, json={"type": "message", "role": "assistant", "content": [replies.pop(0)]})

    client = httpx2.Client(transport=httpx2.MockTransport(answer))
    monkeypatch.setattr(anthropic, "Anthropic", functools.partial(anthropic.Anthropic, api_key="-", http_client=client))
    monkeypatch.chdir(built_in("scenarios") / "workspace")
    exec(re.search(r"```python\n(import anthropic.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out == "Tag it.\n"
    assert sent[1]["messages"][-1]["content"][0]["content"].startswith("<skill_context>")


def test_every_link_in_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
