"""Reads the corpus of real requests, each with the usage that its provider reported."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from cache_harness.core.call import Call, split_body
from cache_harness.core.messages import Json
from cache_harness.core.models import Model, canonical_name, family_of
from cache_harness.core.usage import Usage
from cache_harness.providers.parser import identify


@dataclass(frozen=True)
class Sample:
    project: str
    file: str
    call: Call  # without its usage
    model: Model
    billed: Usage

    @property
    def family(self) -> str:
        """Whose model this is, whichever API or gateway served it."""
        family = family_of(canonical_name(self.model.name)) or "other"
        return "gpt" if family.startswith("gpt") else family


def corpus_folder() -> Path:
    if not (folder := os.environ.get("CACHE_HARNESS_CORPUS")):
        raise SystemExit("Set CACHE_HARNESS_CORPUS to the folder that holds recordings/.")
    return Path(folder)


def read_conversations(corpus: Path) -> list[list[Sample]]:
    """Every conversation whose input can be seen in its requests."""
    folder = corpus / "recordings"
    return [
        [_sample(row, entry["source"], entry["file"]) for row in _rows(folder / entry["file"])]
        for entry in _rows(folder / "index.jsonl")
        if entry["file"].startswith("conversations/") and "large_hidden_overhead" not in entry["flags"]
    ]


def read_single_requests(corpus: Path) -> list[Sample]:
    return [_sample(row, row["source"], row["path"]) for row in _rows(corpus / "recordings" / "counts.jsonl")]


def _rows(path: Path) -> list[Json]:
    return msgspec.json.Decoder(Json).decode_lines(path.read_bytes())


def _sample(row: Json, project: str, file: str) -> Sample:
    time = datetime.fromisoformat(row["ts"]).timestamp() if row.get("ts") else None
    call = Call(body=split_body(row["request"]), url=row["url"], time=time, headers=row.get("headers") or {})
    api, model = identify(call)
    return Sample(project, file, call, model, api.read_usage(row["usage"]) or Usage())
