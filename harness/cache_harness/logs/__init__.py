"""Log formats: each reader turns a file into calls."""
