"""Scenarios for an agent that is not ours: real commands, talking to the simulated provider."""
