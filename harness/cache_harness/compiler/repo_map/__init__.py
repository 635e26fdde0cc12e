"""An outline of a repository's most used symbols, cut to a token budget."""

from cache_harness.compiler.repo_map.repository import RepoMap

__all__ = ["RepoMap"]
