import time
from datetime import datetime

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.moments import exact_span, parse_future, parse_past, parse_since, parse_span
from pdx.domain.times import epoch, stamp

NOW = epoch("2026-03-10 23:30:00")
NEW_YORK = "America/New_York"


def at(text):
    return datetime.fromisoformat(text).timestamp()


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


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("10m", 600), (" 1H 30M ", 5400), ("1h30m", 5400), ("2 days", 172800), ("1.5s", 1.5)],
)
def test_spans(text, seconds):
    assert parse_span(text, "--every") == seconds == parse_span(exact_span(seconds), "--every")


@pytest.mark.parametrize("text", ["", "10", "0s", "-5m", "1 month", "500ms", "1,5h", "9999999w"])
def test_a_bad_span_is_refused(text):
    with pytest.raises(Invalid, match="--every"):
        parse_span(text, "--every")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("17:30", "2027-03-13T17:30-05:00"),
        ("9am", "2027-03-14T09:00-04:00"),
        ("Tomorrow 12:15 pm", "2027-03-14T12:15-04:00"),
        ("2027-07-01 09:00", "2027-07-01T09:00-04:00"),
        ("2027-07-01 09:00 UTC", "2027-07-01T09:00Z"),
        ("2027-03-14 02:30", "2027-03-14T03:30-04:00"),
        ("2027-11-07 01:30", "2027-11-07T01:30-04:00"),
    ],
)
def test_moments(text, expected):
    assert parse_future(text, NEW_YORK, at("2027-03-13T12:00-05:00")) == at(expected)


@pytest.mark.parametrize("text", ["9", "25:00", "13pm", "01/02/2028", "today 9am", "9999-01-01"])
def test_a_bad_or_past_moment_is_refused(text):
    with pytest.raises(Invalid, match="--at"):
        parse_future(text, NEW_YORK, at("2027-03-13T12:00-05:00"))


def test_a_month_is_never_taken_for_a_minute():
    with pytest.raises(Invalid, match="minutes or months"):
        parse_span("1M", "--every")
    assert parse_span("1 Minute", "--every") == 60


@pytest.mark.parametrize("text", ["90m", "1h30m", "1.5 Hours"])
def test_a_span_means_the_same_to_every_flag(text):
    assert parse_since(text, NOW) == parse_past(text, NOW) == NOW - parse_span(text, "--every")


def test_a_past_time_of_day_is_what_the_clock_showed_before_it_changed(monkeypatch):
    monkeypatch.setenv("TZ", NEW_YORK)
    time.tzset()
    assert parse_past("23:00", at("2027-03-14T09:00-04:00")) == at("2027-03-13T23:00-05:00")
