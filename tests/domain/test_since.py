import time

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.since import parse_since
from pdx.domain.times import epoch, stamp

NOW = epoch("2026-03-10 23:30:00")


@pytest.fixture(autouse=True)
def _two_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("45m", "2026-03-10 22:45:00"),
        ("6h", "2026-03-10 17:30:00"),
        ("2d", "2026-03-08 23:30:00"),
        ("1w", "2026-03-03 23:30:00"),
        ("999999999w", "1970-01-01 00:00:00"),
        ("Today", "2026-03-10 22:00:00"),
        ("yesterday", "2026-03-09 22:00:00"),
        ("2026-03-01", "2026-02-28 22:00:00"),
        ("2026-03-01T09:30:00Z", "2026-03-01 09:30:00"),
        ("2026-03-01 09:30-05:00", "2026-03-01 14:30:00"),
    ],
)
def test_what_a_spelling_means(text, utc):
    assert stamp(parse_since(text, NOW)) == utc


@pytest.mark.parametrize("text", ["", "5", "-5m", "1M", "01/02/2026", "2026-03-01T09:30"])
def test_a_doubtful_spelling_is_refused(text):
    with pytest.raises(Invalid, match="--since"):
        parse_since(text, NOW)
