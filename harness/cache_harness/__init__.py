"""An offline benchmark and scenario suite for the prompt caches of LLM agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cache_harness.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The public API loads on first use, so that importing the package costs nothing."""
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    return getattr(import_module("cache_harness.api"), name)
