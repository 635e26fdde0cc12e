"""Scenarios, the agents that play them, checks and baselines."""
