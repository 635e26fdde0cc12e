from hypothesis import given
from hypothesis import strategies as st

from cache_harness.caches.tree import PrefixTree
from cache_harness.core.prompt import DIGEST_BYTES

words = st.text("abc", min_size=1, max_size=7)


def digests(word):
    return b"".join(letter.encode().rjust(DIGEST_BYTES) for letter in word)


@given(st.lists(st.tuples(words, st.integers(1, 7)), max_size=40))
def test_the_tree_agrees_with_a_plain_set(claims):
    tree, stored = PrefixTree(), set()
    for word, end in claims:
        run = tree.claim(digests(word))
        expected = [word[:size] for size in range(len(word) + 1) if word[:size] in stored]
        assert (run.ends, run.entries) == (list(map(len, expected)), expected)
        run.setdefault(len(word[:end]), word[:end])
        stored.add(word[:end])
