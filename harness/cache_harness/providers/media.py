"""Images, documents and audio. They are billed by size, so their base64 is never counted as text."""

import io
import re
import warnings
from base64 import urlsafe_b64decode
from math import ceil, prod
from typing import Literal

from cache_harness.core.messages import Json
from cache_harness.core.prompt import Block, Marker, Role
from cache_harness.providers.blocks import BlockMaker

Medium = Literal["image", "document", "audio"]

# Assumed where the request does not show the size, as with a URL or a file id. None of these is measured.
DEFAULT_IMAGE_PIXELS = (1024, 768)
DEFAULT_PAGES = 1
DEFAULT_AUDIO_SECONDS = 10

_PAGE_TOKENS = 1500  # a page's text and its picture
_AUDIO_BYTES_PER_SECOND = 16_000
_AUDIO_TOKENS_PER_SECOND = 32
_GEMINI_TILE_TOKENS = 258  # also a page
_OPENAI_BASE_TOKENS, _OPENAI_TILE_TOKENS = 85, 170
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")


def media_block(
    maker: BlockMaker,
    path: str,
    role: Role,
    medium: Medium,
    content: Json,
    data: object,
    markers: tuple[Marker, ...] = (),
    low_detail: bool = False,
) -> Block:
    """`content` decides the digest. `data` is base64 or a data URL; anything else has the default size."""
    tokens = _tokens(maker.tokenizer.name, medium, _decoded(data), low_detail)
    return maker.block(path, role, "media", [("", content)], "", name=medium, markers=markers, frame=tokens)


def medium_of(mime_type: str) -> Medium:
    if mime_type.startswith("image/"):
        return "image"
    return "audio" if mime_type.startswith(("audio/", "video/")) else "document"


def _tokens(tokenizer: str, medium: Medium, data: bytes, low_detail: bool) -> int:
    is_gemini = tokenizer.startswith("gemini")
    if medium == "audio":
        return ceil((len(data) / _AUDIO_BYTES_PER_SECOND or DEFAULT_AUDIO_SECONDS) * _AUDIO_TOKENS_PER_SECOND)
    if medium == "document":
        return (len(_PDF_PAGE.findall(data)) or DEFAULT_PAGES) * (_GEMINI_TILE_TOKENS if is_gemini else _PAGE_TOKENS)
    width, height = _pixels(data)
    if tokenizer.startswith("claude"):
        return min(ceil(width / 28) * ceil(height / 28), 1568 if tokenizer == "claude" else 4784)
    if is_gemini:
        return ceil(width / 768) * ceil(height / 768) * _GEMINI_TILE_TOKENS
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    tiles = 0 if low_detail else prod(ceil(max(1, round(side * scale)) / 512) for side in (width, height))
    return _OPENAI_BASE_TOKENS + tiles * _OPENAI_TILE_TOKENS


def _decoded(data: object) -> bytes:
    if not isinstance(data, str) or "://" in data[:16]:
        return b""
    try:
        return urlsafe_b64decode(data.rpartition(",")[2] + "==")
    except ValueError:  # loggers often cut or replace the data
        return b""


def _pixels(data: bytes) -> tuple[int, int]:
    """Only the header is read, and only of the formats that providers take."""
    if not data:
        return DEFAULT_IMAGE_PIXELS
    from PIL import Image

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as image,
        ):
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return DEFAULT_IMAGE_PIXELS
