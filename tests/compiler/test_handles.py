from dataclasses import dataclass, field

from cache_harness import Compiler, Conversation, Handles
from cache_harness.core.messages import Message, Text


@dataclass
class Store:
    now: float = 0
    done: list = field(default_factory=list)

    def create(self, body):
        self.done.append("create")
        return f"cachedContents/{len(self.done)}"

    def renew(self, name, ttl_seconds):
        self.done.append("renew")

    def delete(self, name):
        self.done.append("delete")


def talking(store, words=3000, model=None):
    compiler = Compiler(provider="gemini", model=model, system="word " * words)
    conversation = Conversation(compiler, handles=Handles(store, 600, lambda: store.now))

    def turn(seconds=0, words=1):
        store.now, store.done = store.now + seconds, []
        conversation.user("more " * words)
        body = conversation.body()
        assert conversation.body() == body
        conversation.receive(Message("assistant", (Text("Done."),)))
        return body

    return conversation, turn


def test_a_handle_is_created_reused_renewed_and_replaced():
    store = Store()
    conversation, turn = talking(store)
    first = turn()
    assert store.done == ["create"] and "systemInstruction" not in first
    assert turn(10)["cachedContent"] == first["cachedContent"] and store.done == []
    assert turn(400)["cachedContent"] == first["cachedContent"] and store.done == ["renew"]
    assert len(turn(700)["contents"]) == 1 and store.done == ["create"]  # the old one had expired
    actions = [turn(words=1000) and store.done for _ in range(6)]
    assert actions.count(["delete", "create"]) == 1 and actions[:2] == [[], []]
    conversation.compact()
    assert turn() and store.done == ["delete", "create"]
    conversation.close()
    assert store.done[-1] == "delete"


def test_a_short_prompt_and_a_model_without_handles_use_implicit_caching():
    store = Store()
    for options in ({"words": 10}, {"model": "gemini-4-argon"}):
        assert "cachedContent" not in talking(store, **options)[1]() and store.done == []
