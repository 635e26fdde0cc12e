import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cache_harness.core.sections import BUILT_IN_MARKERS, SectionTable
from cache_harness.logs import ReadOptions, replay_logs

TABLE = SectionTable()
PLANTED = {"INSTR": "instructions", "SKILLDESC": "skills", "SKILLBODY": "skills", "MEM": "memory", "MCPINSTR": "mcp"}


def test_an_open_marker_runs_up_to_the_next():
    text = "Be brief.\nInstructions from: AGENTS.md\nTabs.\n<mcp_instructions>\nIds.\n</mcp_instructions>\nBye."
    assert list(TABLE.marked(text)) == [
        ("instructions", "Instructions from: AGENTS.md\nTabs.\n"),
        ("mcp", "<mcp_instructions>\nIds.\n</mcp_instructions>"),
    ]


def test_a_tag_mentioned_in_a_sentence_opens_nothing():
    text = "Skills are in `<available_skills>`.\nMore rules.\n<available_skills>a</available_skills>"
    assert list(TABLE.marked(text)) == [("skills", "<available_skills>a</available_skills>")]


@given(st.lists(st.sampled_from(["\n", " ", "x", *(marker.start for marker in BUILT_IN_MARKERS)]), max_size=4))
def test_the_quick_search_agrees_with_the_full_one(parts):
    text = "".join(parts)
    assert TABLE.marks(text) == bool(list(TABLE.marked(text)))


@pytest.mark.parametrize(
    "name", ["claude-code-basic", "codex-basic", "gemini-plan", "opencode-basic", "pydantic-ai-haiku-skill"]
)
def test_real_agents_sources_land_in_their_sections(corpus, name):
    replay = replay_logs([corpus / "agents" / f"{name}.jsonl"], ReadOptions(keep_text=True))
    blocks = [block for record in replay.records for block in record.prompt.blocks if block.kind == "text"]
    planted = re.compile(f"({'|'.join(PLANTED)})MARK")
    sources = {source for block in blocks for source in planted.findall(block.text)}
    found = {(s, section) for b in blocks for section, part in TABLE.marked(b.text) for s in planted.findall(part)}
    assert sources
    assert found == {(source, PLANTED[source]) for source in sources}
