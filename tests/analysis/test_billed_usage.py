"""What replay makes of the usage in a log, and of prompts that the provider holds."""

import wire
from cache_harness.core.call import Call


def usage(fresh, read=0, written=0):
    return {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}


def step(number, billed=None, time=None, **fields):
    return wire.call(wire.anthropic(wire.history(number), **fields), usage=billed, time=time)


def unseen(time, billed, model="claude-sonnet-5"):
    return Call(body=None, model=model, session="s", time=time, usage=billed)


def test_a_prediction_never_uses_its_own_bill_but_uses_earlier_ones():
    first, second = wire.events(step(0, usage(3, written=9000)), step(1, usage(3, 9000, 77_777)))
    plain_first, plain_second = wire.events(step(0), step(1))
    added = plain_second.predicted.input_tokens - plain_first.predicted.input_tokens
    assert first.predicted == plain_first.predicted
    assert second.predicted.input_tokens == 9003 + added
    assert abs(second.predicted.cache_read_tokens - 9000) <= 3


def test_a_sound_request_that_the_provider_missed():
    _, event = wire.events(step(0, usage(3, written=9000)), step(1, usage(3, written=9300)))
    assert wire.causes(event) == [("provider_miss", None)]
    assert abs(event.findings[0].lost_tokens - 9000) <= 3


def test_an_expiry_that_the_bill_disproves_is_not_reported():
    _, event = wire.events(step(0, usage(3, written=9000), 0), step(1, usage(3, 8990, 300), 400))
    assert event.predicted.cache_read_tokens == 0 and not event.findings


def test_calls_without_bodies_show_where_reads_fell():
    events = wire.events(
        unseen(0, usage(3, written=9000)),
        unseen(10, usage(3, 9000, 500)),
        unseen(20, usage(3, written=9600)),
        unseen(900, usage(3, written=9700)),
        unseen(910, usage(3, written=9800), "claude-opus-5"),
    )
    causes = [[finding.cause for finding in event.findings] for event in events]
    assert causes == [[], [], ["unexplained"], ["expired"], ["model_changed"]]
    assert {(event.predicted, event.thread) for event in events} == {(None, "t1")}


def test_a_chain_of_responses_is_the_same_as_sending_the_history():
    developer, question, reply, follow_up = wire.dialogue(1)
    output = [{"type": "message", "role": "assistant", "content": [{**reply["content"][0], "type": "output_text"}]}]
    first = wire.call(wire.responses([developer, question]), response={"id": "r1", "output": output})
    _, chained = wire.events(first, wire.responses([follow_up], previous_response_id="r1"))
    _, whole = wire.events(first, wire.responses(wire.dialogue(1)))
    assert chained == whole and chained.predicted.cache_read_tokens > 1024


def test_a_chain_still_shows_changed_instructions():
    first = wire.call(wire.responses("Hi", instructions="Be kind."), response_id="r1")
    _, event = wire.events(first, wire.responses("Bye", instructions="Be brief.", previous_response_id="r1"))
    assert wire.causes(event) == [("system_changed", "instructions")]


def test_a_chain_that_the_log_cannot_resolve_has_no_prediction():
    (event,) = wire.events(wire.responses("Hi", previous_response_id="elsewhere"))
    assert (event.predicted, event.cost_usd, event.findings) == (None, None, ())


def gemini(path, body, time, **fields):
    return wire.call(body, url=f"http://localhost/v1beta/{path}", time=time, **fields)


def test_a_gemini_cache_object_is_read_whole_until_it_expires():
    held = {"model": "models/gemini-3.8-flash", "systemInstruction": {"parts": [{"text": wire.prose("Rules", 5000)}]}}
    ask = {"cachedContent": "cachedContents/a", "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    created, used, late = wire.events(
        gemini("cachedContents", {**held, "ttl": "600s"}, 0, response={"name": "cachedContents/a"}),
        gemini("models/gemini-3.8-flash:generateContent", ask, 10),
        gemini("models/gemini-3.8-flash:generateContent", ask, 700),
    )
    assert used.predicted.cache_read_tokens > 4096 and not used.findings
    assert created.cost_usd > used.cost_usd
    assert wire.causes(late) == [("expired", None)]


def test_a_bill_without_lifetimes_takes_them_from_the_markers():
    def long_write(billed, last, **fields):
        system = [wire.text(wire.SYSTEM, wire.LONG)]
        return wire.events(step(1, billed | fields, system=system, cache_control=last))[0].reported.long_write_tokens

    billed = usage(3, written=9000)
    assert long_write(billed, wire.LONG) == 9000
    assert long_write(billed, wire.SHORT) == wire.tokens_through(wire.anthropic(wire.history(1)), 3)
    assert long_write(billed, wire.LONG, cache_creation={"ephemeral_5m_input_tokens": 9000}) == 0


def test_a_compaction_round_is_paid_for():
    rounds = [{"type": "compaction", **usage(100_000)}, {"type": "message", **usage(1000)}]
    [event] = wire.events(step(0, usage(1000) | {"iterations": rounds}))
    assert (event.reported.input_tokens, event.cost_usd) == (1000, 0.202)


def test_a_bill_for_server_tools_corrects_no_estimate():
    searched = usage(60_000, written=2000) | {"server_tool_use": {"web_search_requests": 3}}
    assert wire.events(step(0, searched), step(1))[1].predicted == wire.events(step(0), step(1))[1].predicted


def test_no_more_is_lost_than_was_sent():
    _, event = wire.events(step(0, usage(3, written=60_000)), step(1, usage(3, written=9000)))
    assert [(finding.cause, finding.lost_tokens) for finding in event.findings] == [("provider_miss", 9003)]


def test_a_changed_setting_that_the_bill_disproves_is_not_reported():
    def causes(billed):
        return wire.causes(wire.events(step(9, usage(3, written=9000)), step(10, billed, speed="fast"))[1])

    assert causes(usage(3, 9000, 300)) == []
    assert causes(usage(3, written=9300)) == [("params_changed", "speed")]
