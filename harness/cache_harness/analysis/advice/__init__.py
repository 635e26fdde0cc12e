"""What each change would save: the user's own traffic, rewritten and replayed through the same caches."""
