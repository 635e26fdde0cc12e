import argparse
import hashlib
import inspect
import json
import re
import socket
from base64 import b64encode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiktoken_ext import openai_public

from cache_harness.core.counting import Memo
from cache_harness.core.tokens import TextWeights, Tokenizer, load_encoding, load_tokenizer, split_pieces

each_vocabulary = pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
FRAGMENTS = ["word", "It's", "É", "漢字", "🙂", "1234", " ", "  ", "\t", "\n", "\r\n", "\xa0", *'./":,{}']


@each_vocabulary
def test_encoding_loads_offline_and_is_tiktokens_own(name, monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("opened a socket"))
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    official = getattr(openai_public, name)()
    encoding = load_encoding.__wrapped__(name)
    file = b"".join(b"%s %d\n" % (b64encode(encoding.decode_bytes([n])), n) for n in range(encoding.n_vocab))
    assert hashlib.sha256(file).hexdigest() == official["mergeable_ranks"]
    ungrouped = re.sub(r"^\(\?:(.*)\)(?=\|\\s\+\(\?!)", r"\1", encoding._pat_str)
    assert ungrouped == official["pat_str"]


@each_vocabulary
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=30), st.integers(1, 60))
def test_pieces_add_up_to_the_whole(name, fragments, repeats):
    text = ("".join(fragments) + "a b") * repeats
    assert "".join(split_pieces(text)) == text
    assert Tokenizer("exact", name).count(text) == len(load_encoding(name).encode_ordinary(text))


@each_vocabulary
def test_pieces_add_up_on_source_and_dense_json(name):
    source = Path(argparse.__file__).read_text("utf-8")
    for text in (source, source.replace("\n", "\r\n"), json.dumps(source.split(), separators=(",", ":"))):
        assert Tokenizer("exact", name).count(text) == len(load_encoding(name).encode_ordinary(text))


def test_a_megabyte_of_blanks_is_counted():
    longest_token = 128
    assert load_tokenizer("o200k").count(" " * 2**20) == 2**20 // longest_token


def test_a_special_token_is_plain_text():
    assert load_tokenizer("o200k").count("<|endoftext|>") > 1


def test_a_full_memo_keeps_its_newer_half():
    memo = Memo(4)
    for key in range(5):
        memo.remember(key, key)
    assert list(memo) == [2, 3, 4]


def test_each_feature_of_a_text_has_its_own_weight():
    text = "AB 123.go\n漢字漢字!\n"
    counts = {"capital": 2, "digit": 3, "punctuation": 2, "newline": 2, "wide_character": 4}
    for feature, count in {**counts, "joined_word": 1, "joined_newline": 1}.items():
        assert TextWeights(token=0, **{feature: 1000}).estimate(text, 99) == count


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        (inspect.getdoc(argparse), 1.20, 1.47),
        (inspect.getsource(argparse), 1.13, 1.39),
        ("仓库里的每一件货物都有编号。" * 50, 0.9, 1.15),
    ],
    ids=["prose", "code", "chinese"],
)
def test_claudes_newer_vocabulary_costs_what_its_users_report(text, least, most):
    assert least <= load_tokenizer("claude-4.7").count(text) / load_tokenizer("claude").count(text) <= most
