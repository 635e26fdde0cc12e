"""Log formats: each reader turns a file into calls."""

from cache_harness.logs.reading import read_calls
from cache_harness.logs.replaying import ReadOptions, replay_logs, replay_whole

__all__ = ["ReadOptions", "read_calls", "replay_logs", "replay_whole"]
