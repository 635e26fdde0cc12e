"""Picks what a step needs (a skill, a note, a tool or a file) from whatever workspace is given."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from cache_harness.compiler import AgentTool, Note, Workspace
from cache_harness.compiler.source_files import source_files
from cache_harness.compiler.tools import argument_problem
from cache_harness.core.examples import example_of
from cache_harness.suite.output_folder import is_bench_output
from cache_harness.suite.scenario import Step

LOAD_KINDS = ("tool", "skill", "memory")

_SOURCE_ENDINGS = (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".c", ".cpp", ".cs", ".rb", ".php")
_PROSE_ENDINGS = (".md", ".txt")
_FILES_USED = 100
_CHARACTERS_SHOWN = 4000


class Material:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def pick(self, step: Step, loaded: list[tuple[str, str]]) -> tuple[str, Note | AgentTool] | None:
        """The kind and the item that a `load` step gets: the first that fits and is not yet `loaded`."""
        turn = len(loaded) % len(LOAD_KINDS)
        kinds = LOAD_KINDS[turn:] + LOAD_KINDS[:turn] if step.load == "any" else (step.load or "",)
        for kind in kinds:
            for item in self._items(kind, step):
                if step.name in (item.name, key_of(item)) or not (step.name or (kind, key_of(item)) in loaded):
                    return kind, item
        return None

    def names(self, step: Step) -> list[str]:
        """Of the items that a `load` step could name."""
        kinds = LOAD_KINDS if step.load == "any" else (step.load or "",)
        return [item.name for kind in kinds for item in self._items(kind, step)]

    @cached_property
    def files(self) -> dict[str, str]:
        """The opening of each source file, by path. A workspace without code lends its prose."""
        return self._read(_SOURCE_ENDINGS) or self._read(_PROSE_ENDINGS)

    def opening(self, path: str, redact: Callable[[str], str]) -> str:
        """What `read_file` shows. It is redacted before the cut, since half a secret is not recognised."""
        text = self.files.get(path, "No such file.")
        return redact(text)[:_CHARACTERS_SHOWN] if len(text) > _CHARACTERS_SHOWN else text

    def _items(self, kind: str, step: Step) -> Iterator[Note | AgentTool]:
        if kind != "tool":
            yield from self.workspace.skills if kind == "skill" else self.workspace.memories
            return
        # Tools that only read come first, since every mode lets them run.
        for tool in sorted(self.workspace.mcp_tools, key=lambda tool: (not tool.read_only, tool.full_name)):
            arguments = example_of(tool.schema) if step.arguments is None else step.arguments
            if step.writes in (None, not tool.read_only) and not argument_problem(tool.schema, arguments):
                yield tool

    def _read(self, endings: tuple[str, ...]) -> dict[str, str]:
        root, texts = self.workspace.root, {}
        for file in islice(source_files(root, endings), _FILES_USED) if root else ():
            path = file.relative_to(root or "").as_posix()
            if not path.isprintable():  # a name in another encoding cannot go into JSON
                continue
            if file.name == "report.md" and is_bench_output(file.parent):
                continue
            with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
                texts[path] = stream.read(2 * _CHARACTERS_SHOWN)
        return {path: text for path, text in texts.items() if text.strip()}


def key_of(item: Note | AgentTool) -> str:
    return item.full_name if isinstance(item, AgentTool) else item.name
