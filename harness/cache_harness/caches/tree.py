"""Every prefix that a cache has stored, as a radix tree over runs of digests."""

from typing import Generic, TypeVar

from cache_harness.core.prompt import DIGEST_BYTES, shared_digests

E = TypeVar("E")


class Node(Generic[E]):
    """The prefix of `end` digests that the edges from the root spell."""

    __slots__ = ("children", "edge", "end", "entry")

    def __init__(self, edge: bytes, end: int) -> None:
        self.edge = edge
        self.end = end
        self.entry: E | None = None
        self.children: dict[bytes, Node[E]] = {}


class PrefixTree(Generic[E]):
    def __init__(self) -> None:
        self._root: Node[E] = Node(b"", 0)

    def path(self, sequence: bytes) -> list[Node[E]]:
        """The nodes that are prefixes of `sequence`, shortest first, starting with the root."""
        node, nodes, at = self._root, [self._root], 0
        while (child := node.children.get(sequence[at : at + DIGEST_BYTES])) and sequence.startswith(child.edge, at):
            nodes.append(child)
            node, at = child, child.end * DIGEST_BYTES
        return nodes

    def partial_match(self, sequence: bytes, node: Node[E]) -> tuple[Node[E] | None, int]:
        """The child whose edge `sequence` enters after `node`, and how far `sequence` matches in all."""
        at = node.end * DIGEST_BYTES
        child = node.children.get(sequence[at : at + DIGEST_BYTES])
        if child is None:
            return None, node.end
        return child, node.end + shared_digests(child.edge, sequence[at : at + len(child.edge)])

    def node_at(self, sequence: bytes, end: int) -> Node[E]:
        """The node for the first `end` digests of `sequence`, made if it is new."""
        sequence = sequence[: end * DIGEST_BYTES]
        node = self.path(sequence)[-1]
        child, shared = self.partial_match(sequence, node)
        if child is not None:
            cut = (shared - node.end) * DIGEST_BYTES
            node = _attach(node, Node(child.edge[:cut], shared))
            child.edge = child.edge[cut:]
            _attach(node, child)
        return node if shared == end else _attach(node, Node(sequence[shared * DIGEST_BYTES :], end))


def _attach(parent: Node[E], child: Node[E]) -> Node[E]:
    parent.children[child.edge[:DIGEST_BYTES]] = child
    return child
