import pytest

from cache_harness import UserError
from cache_harness.providers.counts import count


@pytest.mark.parametrize("value", [1700, 1700.0, "1700"])
def test_a_count_reads_the_same_however_it_was_exported(value):
    assert count({"tokens": value}, "tokens") == 1700


@pytest.mark.parametrize("value", [10**400, -1, 1.7, "1.700", True])
def test_what_is_no_count_is_refused(value):
    with pytest.raises(UserError, match="not a whole number"):
        count({"tokens": value}, "tokens")
