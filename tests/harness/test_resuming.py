import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdx.harness.resuming import is_cheaper

MINUTE, HOUR = 60, 3600


@pytest.mark.parametrize(
    ("tokens", "responses", "idle", "resumes"),
    [
        (60_000, 30, MINUTE, True),
        (60_000, 30, HOUR, False),
        (5_000, 8, HOUR, True),
        (150_000, 80, MINUTE, False),
        (500, 0, MINUTE, False),
        # The clock was set back, so nothing says that the cache still holds it.
        (60_000, 30, -HOUR, False),
    ],
)
def test_it_weighs_the_size_against_the_age_of_the_cache(tokens, responses, idle, resumes):
    assert is_cheaper(tokens, responses, idle) == resumes


@given(st.integers(0, 300_000), st.integers(0, 300_000), st.integers(1, 99), st.integers(0, HOUR))
def test_a_conversation_that_is_too_long_stays_so_as_it_grows(tokens, more, responses, idle):
    assert is_cheaper(tokens, responses, idle) or not is_cheaper(tokens + more, responses, idle)
