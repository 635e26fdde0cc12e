import base64
import io

import pytest
from PIL import Image

import wire
from providers.bodies import chat, converse, gemini


def encoded(size, kind="PNG", **options):
    file = io.BytesIO()
    Image.new("RGB", size).save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def claude(data, kind="image", model="claude-sonnet-5"):
    part = {"type": kind, "source": {"type": "base64", "data": data}}
    return wire.parse(wire.anthropic([wire.message("user", "See", part)], model=model)).blocks[-1]


def openai(**image):
    return chat(wire.message("user", "See", {"type": "image_url", "image_url": image})).blocks[-1]


def test_an_image_is_counted_by_each_providers_rule():
    data, see = encoded((1400, 700), "JPEG"), {"text": "See"}
    assert claude(data).tokens == 50 * 25
    assert converse(see, {"image": {"format": "jpeg", "source": {"bytes": data}}}).blocks[-1].tokens == 50 * 25
    assert gemini(see, {"inline_data": {"mime_type": "image/jpeg", "data": data}}).blocks[-1].tokens == 2 * 258
    assert openai(url=f"data:image/jpeg;base64,{data}").tokens == 85 + 6 * 170
    assert openai(url=f"data:image/jpeg;base64,{data}", detail="low").tokens == 85
    part = {"type": "input_image", "image_url": f"data:image/jpeg;base64,{data}"}
    assert wire.parse(wire.responses([wire.message("user", "See", part)])).blocks[-1].tokens == 85 + 6 * 170


def test_claude_caps_a_large_image():
    data = encoded((2100, 2100))
    assert (claude(data).tokens, claude(data, model="claude-haiku-4-5").tokens) == (4784, 1568)


def test_a_sliver_of_an_image_is_one_row_of_tiles():
    assert openai(url=f"data:image/png;base64,{encoded((8192, 1))}").tokens == 85 + 4 * 170


@pytest.mark.parametrize("data", ["https://example.com/a.png", "[redacted]", "é", "AAAA" * 5000, None])
def test_an_image_of_unknown_size_gets_the_default(data):
    assert claude(data).tokens == 37 * 28


def test_another_image_of_the_same_size_is_other_content():
    assert claude(encoded((28, 28))).digest != claude(encoded((28, 28), "GIF")).digest


def test_documents_count_by_page_and_audio_by_length():
    pdf = encoded((9, 9), "PDF", save_all=True, append_images=[Image.new("RGB", (9, 9))] * 2)
    assert claude(pdf, "document").tokens == 3 * 1500
    audio = {"type": "input_audio", "input_audio": {"data": base64.b64encode(bytes(32_000)).decode()}}
    assert chat(wire.message("user", "Hear", audio)).blocks[-1].tokens == 2 * 32
