"""`python -m cache_harness` is the `cache-harness` command."""

from cache_harness.cli import main

if __name__ == "__main__":
    main(prog_name="cache-harness")
