"""Replay of calls through the caches, and what explains each miss."""
