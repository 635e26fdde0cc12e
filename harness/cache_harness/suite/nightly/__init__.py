"""The nightly job: it measures, judges each figure by its own past, and keeps a history."""
