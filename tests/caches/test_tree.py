from hypothesis import given
from hypothesis import strategies as st

from cache_harness.caches.tree import PrefixTree
from cache_harness.core.prompt import DIGEST_BYTES

words = st.text("abc", max_size=7)


def digests(word):
    return b"".join(letter.encode().rjust(DIGEST_BYTES) for letter in word)


@given(st.lists(st.tuples(words, words), max_size=25), words)
def test_the_tree_agrees_with_a_plain_set(insertions, other):
    tree, stored = PrefixTree(), {prefix for prefix, _ in insertions}
    for prefix, tail in insertions:
        tree.node_at(digests(prefix + tail), len(prefix)).entry = prefix
    for query in [other, *map("".join, insertions)]:
        prefixes = [query[:end] for end in range(len(query) + 1)]
        nodes = tree.path(digests(query))
        found = [(node.end, node.entry) for node in nodes if node.entry is not None]
        assert found == [(len(prefix), prefix) for prefix in prefixes if prefix in stored]
        shared = [len(prefix) for prefix in prefixes if any(word.startswith(prefix) for word in stored)]
        assert tree.partial_match(digests(query), nodes[-1])[1] == max(shared, default=0)
