import pytest

from cache_harness.core.counting import TextCounter
from cache_harness.core.sections import SectionTable
from cache_harness.core.tokens import load_tokenizer
from cache_harness.core.volatile import volatile_change


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("2027-01-02T10:00:00.120Z", "2027-01-02T10:00:07.981Z", "timestamp"),
        ("2027-01-02", "2027-01-03", "timestamp"),
        ("20270102T100000Z", "20270102T100007Z", "timestamp"),
        ("1/2/2027", "1/3/2027", "timestamp"),
        ("02.01.2027", "03.01.2027", "timestamp"),
        ("9:59 AM", "10:00 AM", "timestamp"),
        ("Saturday, January 2, 2027.", "Sunday, January 3, 2027.", "timestamp"),
        ("2nd January 2027", "3rd January 2027", "timestamp"),
        ("Sat Jan  9 17:02:28 UTC 2027", "Sun Jan 10 09:00:00 UTC 2027", "timestamp"),
        ("Today is Saturday.", "Today is Sunday.", "timestamp"),
        ("9 AM", "10 AM", "timestamp"),
        ("9am", "10am", "timestamp"),
        ("20270102", "20270103", "timestamp"),
        ("02-Jan-2027", "03-Jan-2027", "timestamp"),
        ("1/2/27", "1/3/27", "timestamp"),
        ("1798900000123456", "1798900042456789", "timestamp"),
        ("1798900000", "1798900042", "timestamp"),
        ("1798900000123", "1798900042456", "timestamp"),
        ("123e4567-e89b-42d3-a456-426614174000", "f47ac10b-58cc-4372-a567-0e02b2c3d479", "id"),
        ("sum=7c2d0;", "sum=e19ab;", "id"),
        ("sum=ab123;", "sum=ab124;", "id"),
        ("step 9 of 40.", "step 10 of 40.", "counter"),
        ("12,400 tokens left", "11,950 tokens left", "counter"),
        ("12k tokens used in 20s.", "14k tokens used in 40s.", "counter"),
        ("your 2nd turn", "your 3rd turn", "counter"),
        ("Use tabs.", "Use spaces.", None),
        ("Retry 3 times.", "Never retry more than 5 times.", None),
    ],
)
def test_the_kind_of_change(before, after, kind):
    counter = TextCounter(load_tokenizer("o200k"), SectionTable())
    rules = "Policy 4 has held since 2024-01-15.\n" * 40
    sketches = [counter.measure(f"{rules}Note: {text}\n{rules}").sketch for text in (before, after)]
    assert volatile_change(*sketches) == kind
