"""What changed between a call and its parent, in prompt order."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from cache_harness.analysis.threads import Turn, has_reply
from cache_harness.core.prompt import Block, Prompt, digests_of, shared_digests
from cache_harness.core.usage import Volatile
from cache_harness.core.volatile import volatile_change

Blocks = Sequence[Block]

_MOST_NOTE_TOKENS = 256


class Change(Struct, frozen=True):
    cause: str
    position: int = 0  # how many of the new prompt's blocks come before it
    path: str | None = None
    name: str | None = None
    volatile: Volatile | None = None


def find_changes(parent: Turn, turn: Turn) -> list[Change]:
    before, after = parent.prompt, turn.prompt
    changes: list[Change | None] = list(_setting_changes(before, after))
    if parent.tools != turn.tools:
        changes.append(_tools_change(before.blocks[: before.tools_end], after.blocks[: after.tools_end]))
    if parent.system != turn.system:
        changes.append(_system_change(before, after))
    if not (turn.extends(parent) or turn.is_sibling or _drops_a_passing_note(parent, turn)):
        changes.append(_history_change(before.history, after.history, after.system_end))
    return sorted(filter(None, changes), key=lambda change: change.position)


def _drops_a_passing_note(parent: Turn, turn: Turn) -> bool:
    """The parent's newest words, such as the time, stood past its last marker: they were never meant to be cached."""
    prompt, kept = parent.prompt, shared_digests(parent.history, turn.history)
    if prompt.model.cache not in ("anthropic", "openai") or not kept or not prompt.history[kept - 1].markers:
        return False
    note = prompt.history[kept:]  # a marker that the provider adds does cover it, so its size counts
    if any(block.markers for block in note) or has_reply(prompt, kept):
        return False
    return all(block.kind == "text" for block in note) and sum(block.tokens for block in note) <= _MOST_NOTE_TOKENS


def _setting_changes(parent: Prompt, prompt: Prompt) -> Iterator[Change]:
    if parent.model.cache_name != prompt.model.cache_name:
        yield Change("model_changed", 0, "model", prompt.model.name)
    if parent.settings == prompt.settings:
        return
    before, after = ({setting.path: setting for setting in side.settings} for side in (parent, prompt))
    changed_fields = set()  # one finding a field; a setting with no path is the provider's own doing
    for path, setting in {**before, **after}.items():
        old, new, field = before.get(path), after.get(path), path.partition(".")[0]
        if (old and new and old.digest == new.digest) or field in changed_fields or not path:
            continue
        changed_fields.add(field)
        start = setting.start if new else _same_boundary(setting.start, parent, prompt)
        volatile = volatile_change(old.sketch, new.sketch) if old and new else None
        cause = "scope_changed" if setting.is_scope else "key_order" if setting.is_key_order else "params_changed"
        yield Change(cause, start, path, None, volatile)


def _same_boundary(start: int, parent: Prompt, prompt: Prompt) -> int:
    return {parent.system_end: prompt.system_end, parent.tools_end: prompt.tools_end, 0: 0}.get(start, 0)


def _tools_change(before: Blocks, after: Blocks) -> Change | None:
    at = _first_difference(before, after)
    if at is None:
        return None
    change = _block_change("tools_changed", before, after, at, 0)
    if Counter(block.unordered_digest for block in before) != Counter(block.unordered_digest for block in after):
        return change
    if change.cause == "key_order":
        return change
    return Change("tools_reordered", at, after[at].path, after[at].name)


def _system_change(parent: Prompt, prompt: Prompt) -> Change | None:
    before = parent.blocks[parent.tools_end : parent.system_end]
    after = prompt.blocks[prompt.tools_end : prompt.system_end]
    at = _first_difference(before, after)
    return None if at is None else _block_change("system_changed", before, after, at, prompt.tools_end)


def _history_change(before: Blocks, after: Blocks, start: int) -> Change | None:
    at = _first_difference(before, after)
    if at is None or at == len(before) or at == len(after):  # it only grew, or was rewound
        return None
    if _lost_leading_messages(before, after, at):
        return Change("history_truncated", start + at, before[at].message)
    if _is_fork(before[at:], after[at:]):
        return None
    return _block_change("history_edited", before, after, at, start)


def _is_fork(left: Blocks, taken: Blocks) -> bool:
    """The call went back before a reply and took another way. Had it edited the history, something would be left."""
    if left[0].role != taken[0].role or left[0].role == "tool" or all(block.role != "assistant" for block in left):
        return False
    roles_left, roles_taken = ({block.role for block in blocks} for blocks in (left, taken))
    if "user" not in roles_left and "tool" not in roles_taken:  # a finished turn's tool calls were dropped
        return False
    return _contents(left).isdisjoint(_contents(taken))


def _contents(blocks: Blocks) -> set[bytes]:
    """Their digests, less the ids of tool calls, which a client may make anew."""
    return {block.fields[-1][1] if block.call_id else block.digest for block in blocks}


def _lost_leading_messages(before: Blocks, after: Blocks, at: int) -> bool:
    """Whole messages are gone from the front, more of them than a summary put in their place."""
    if any(block.role == "assistant" for block in before[:at]):
        return False
    resumed, resumed_after = _where_history_resumes(before, after, at)
    kept = {block.message for block in (*before[:at], *before[resumed:])}
    # Responses gives reasoning an item of its own, but it is part of a reply.
    gone = {block.message for block in before[at:resumed] if block.kind != "thinking"} - kept
    return len(gone) > len({block.message for block in after[at:resumed_after]})


def _where_history_resumes(before: Blocks, after: Blocks, at: int) -> tuple[int, int]:
    """The start, in each, of the first stretch from `at` on that both have. Their ends if there is none."""
    positions = {block.digest: index for index, block in reversed(list(enumerate(after))) if index >= at}
    counts = Counter(block.digest for block in before[at:])
    # What came before the first reply proves nothing: a compaction may keep the reminders, or move them on.
    first_reply = next((index for index, block in enumerate(before) if block.role == "assistant"), len(before))
    shared = [index for index in range(first_reply, len(before)) if before[index].digest in positions]
    if not shared:
        return len(before), len(after)
    # A stock phrase ("Done.") occurs all along the history, so it does not say where.
    old = next((index for index in shared if counts[before[index].digest] == 1), shared[0])
    new = positions[before[old].digest]
    while min(old, new) > at and before[old - 1].digest == after[new - 1].digest:
        old, new = old - 1, new - 1
    return old, new


def _first_difference(before: Blocks, after: Blocks) -> int | None:
    at = shared_digests(digests_of(before), digests_of(after))
    return None if at == len(before) == len(after) else at


def _block_change(cause: str, before: Blocks, after: Blocks, at: int, start: int) -> Change:
    """Tell a block that was removed, inserted or rewritten. Removed content has its path in the parent."""
    old = before[at] if at < len(before) else None
    new = after[at] if at < len(after) else None
    old_stays = old is not None and any(_is_same(old, block) for block in after[at + 1 :])
    new_was_there = new is not None and any(_is_same(new, block) for block in before[at + 1 :])
    if old and new and old.unordered_digest == new.unordered_digest:
        return Change("key_order", start + at, _deepest_path(old, new), _name(new))
    # A reminder that moved on to the newest message still left the one that it was in.
    left_its_message = old is not None and at > 0 and before[at - 1].message == old.message
    if old and (
        new is None
        or (new_was_there and not old_stays)
        or (old.role != new.role and (left_its_message or not old_stays))
    ):
        return Change(cause, start + at, old.path, _name(old))
    assert new is not None
    if old is None or old_stays or (old.kind, old.name) != (new.kind, new.name):
        return Change(cause, start + at, new.path, _name(new))
    volatile = volatile_change(old.sketch, new.sketch)
    return Change(cause, start + at, _deepest_path(old, new), _name(new, old), volatile)


def _is_same(first: Block, second: Block) -> bool:
    return first.name == second.name if first.kind == second.kind == "tool" else first.digest == second.digest


def _deepest_path(old: Block, new: Block) -> str:
    leaves = (leaf for (leaf, digest), (_, was) in zip(new.fields, old.fields, strict=False) if digest != was)
    return new.path + next(leaves, "")


def _name(block: Block, earlier: Block | None = None) -> str:
    """A tool's name, or else the block's section: the first that differs, if it has several."""
    if block.kind in ("tool", "tool_call"):
        return block.name
    changed = [span for span in block.spans if earlier and span not in earlier.spans]
    return (changed or [max(block.spans, key=lambda span: span.bytes)])[0].section
