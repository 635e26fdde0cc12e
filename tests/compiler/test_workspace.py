import json

import pytest

from cache_harness import UserError, load_workspace

SKILL = "---\nname: release\ndescription: Cut a release.\n---\n\n# Release\n\nTag it.\n"
TOOLS = {"tools": [{"name": "get", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}]}


def workspace_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_workspace(root)


def test_every_part_is_found_where_people_keep_it(tmp_path):
    workspace = workspace_of(
        tmp_path,
        {
            "CLAUDE.md": "Be brief.\n",
            ".claude/skills/release/SKILL.md": SKILL,
            "skills/release/SKILL.md": SKILL,
            ".agents/skills/bare/SKILL.md": "# Bare\n\nNo front matter.",
            "memory/ports.md": "<!-- draft -->\n# Ports\n\nStaging is on 8443.",
            "mcp/one.json": json.dumps(TOOLS),
            "mcp/two.json": json.dumps({"jsonrpc": "2.0", "id": 1, "result": TOOLS}),
        },
    )
    assert workspace.instructions == "Be brief."
    assert [(skill.name, skill.description) for skill in workspace.skills] == [
        ("bare", "Bare: No front matter."),
        ("release", "Cut a release."),
    ]
    assert workspace.skills[1].body == "# Release\n\nTag it."
    assert workspace.memories[0].description == "Ports: Staging is on 8443."
    assert [(tool.full_name, tool.read_only) for tool in workspace.mcp_tools] == [
        ("mcp__one__get", True),
        ("mcp__two__get", True),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        *(opening + SKILL for opening in ("\ufeff", "\n", "%YAML 1.2\n", "<!-- Licence -->\n")),
        *(SKILL.replace("\n", ending) for ending in ("\r\n", "\r")),
        *(SKILL.replace("---", rule) for rule in ("--- ", "---\xa0", "----")),
        *(SKILL.replace(": ", colon) for colon in (":\t", ":\xa0", ":", ":\n  ", ": >-\n  ")),
        *(
            SKILL.replace("\n---", ending)
            for ending in ("\n...", " # why\n---", "\nglobs: *.py\nmore:\n\ta: b: c\n---")
        ),
        SKILL.replace("Cut a release.", '"Cut a\n  release."'),
        SKILL.replace("name", "  name").replace("description", "  description"),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(tmp_path, saved):
    clean = workspace_of(tmp_path / "clean", {"skills/a/SKILL.md": SKILL})
    assert workspace_of(tmp_path / "saved", {"skills/a/SKILL.md": saved}).skills == clean.skills


@pytest.mark.parametrize(
    "typed", ["Use when: it's Friday", "[beta] Ship", "Fix #12", "`git` tag", '"A" or "B"', "1.10"]
)
def test_a_description_is_read_as_it_was_typed(tmp_path, typed):
    skill = SKILL.replace("Cut a release.", typed)
    assert workspace_of(tmp_path, {"skills/a/SKILL.md": skill}).skills[0].description == typed


def test_names_in_any_case_and_a_bare_tool_list_are_found(tmp_path):
    files = {"agents.md": "Be brief.", "skills/a/skill.md": SKILL, "mcp/a.JSON": json.dumps(TOOLS["tools"])}
    workspace = workspace_of(tmp_path, files)
    assert (workspace.instructions, workspace.skills[0].name, workspace.mcp_tools[0].name) == (
        "Be brief.",
        "release",
        "get",
    )


def test_no_link_is_followed_out(tmp_path):
    outside = workspace_of(tmp_path / "outside", {"AGENTS.md": "private", "memory/a.md": "private"})
    (tmp_path / "inside").mkdir()
    for name in ("AGENTS.md", "memory"):
        (tmp_path / "inside" / name).symlink_to(outside.root / name)
    inside = load_workspace(tmp_path / "inside")
    assert (inside.instructions, inside.memories) == ("", ())


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("skills/a/SKILL.md", '---\nname: a\ndescription: "C:\\Users"\n---\n', 3, "escape"),
        ("skills/a/SKILL.md", "---\nname: a\nname: b\n---\n", 3, "duplicate key"),
        ("skills/a/SKILL.md", "---\nname: a\n\nBody", 1, "never closed"),
        ("mcp/a.json", '{"tools": [\n{"name": "a",}]}', 2, "not valid JSON"),
        ("mcp/a.json", '{"tools": [\n\n{"name": "a"}]}', 3, "inputSchema"),
        ("mcp/a.json", json.dumps({"tools": TOOLS["tools"] * 2}), 1, "two tools are named"),
        ("mcp/a.json", '{"mcpServers": {}}', 1, "no list of `tools`"),
        ("AGENTS.md", b"fine\ncaf\xe9", 2, "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, name, content, line, cause):
    with pytest.raises(UserError, match=cause) as caught:
        workspace_of(tmp_path, {name: content})
    assert (caught.value.file, caught.value.line) == (str(tmp_path / name), line)
    assert caught.value.fix


def test_a_description_is_never_cut_inside_a_word(tmp_path):
    workspace = workspace_of(tmp_path, {"memory/a.md": "word " * 36 + "key=" + "x1" * 30})
    assert workspace.memories[0].description == ("word " * 36).strip()


def test_utf_16_with_no_mark_is_refused(tmp_path):
    with pytest.raises(UserError, match="not UTF-8"):
        workspace_of(tmp_path, {"AGENTS.md": "Be brief.".encode("utf-16-le")})
