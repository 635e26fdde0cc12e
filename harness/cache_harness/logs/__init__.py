"""From the logs that people have to calls, and on to events."""

from cache_harness.logs.reading import ReadOptions, read_calls
from cache_harness.logs.replaying import replay_logs, replay_whole

__all__ = ["ReadOptions", "read_calls", "replay_logs", "replay_whole"]
