"""Models of providers' prompt caches, and where to put markers. Nothing here reads JSON."""
