from datetime import datetime

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.timing import Timing, exact_span, parse_cron, parse_moment, parse_span, show

NEW_YORK = "America/New_York"


def at(text):
    return datetime.fromisoformat(text).timestamp()


def turns(timing, start, count):
    moments = [at(start)]
    for _ in range(count):
        moments.append(timing.following(moments[-1], moments[-1]))
    return [show(moment, timing.zone)[9:] for moment in moments[1:]]


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * *", "2027-03-13T00:00Z", ["03-13 09:00 EST", "03-14 09:00 EDT"]),
        ("0 9 * * *", "2027-11-06T00:00Z", ["11-06 09:00 EDT", "11-07 09:00 EST"]),
        # A time that the change skips, and one that it repeats.
        ("30 2 * * *", "2027-03-14T00:00Z", ["03-14 03:00 EDT", "03-15 02:30 EDT"]),
        ("0,30 2,3 * * *", "2027-03-14T00:00Z", ["03-14 03:00 EDT", "03-14 03:30 EDT"]),
        ("30 1 * * *", "2027-11-07T00:00Z", ["11-07 01:30 EDT", "11-08 01:30 EST"]),
        ("30 1 * * *", "2027-11-07T01:10-05:00", ["11-08 01:30 EST"]),
        ("@hourly", "2027-11-07T00:30-04:00", ["11-07 01:00 EDT", "11-07 01:00 EST"]),
        ("@hourly", "2027-03-14T00:30-05:00", ["03-14 01:00 EST", "03-14 03:00 EDT"]),
    ],
)
def test_cron_follows_the_wall_clock_through_both_changes(cron, start, expected):
    assert turns(parse_cron(cron, NEW_YORK, at(start)), start, len(expected)) == expected


def test_an_interval_is_elapsed_time_and_keeps_its_beat():
    assert turns(Timing(NEW_YORK, every=86400), "2027-03-13T09:00-05:00", 1) == ["03-14 10:00 EDT"]
    assert Timing("UTC", every=600).following(1000, 1000 + 7 * 86400 + 5) == 1600 + 7 * 86400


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
    "text", ["", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "0 0 * * 1#2/2", "@reboot"]
)
def test_a_bad_cron_is_refused(text):
    with pytest.raises(Invalid, match="--cron cannot use"):
        parse_cron(text, NEW_YORK, 0)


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
    assert parse_moment(text, NEW_YORK, at("2027-03-13T12:00-05:00")) == at(expected)


@pytest.mark.parametrize("text", ["9", "25:00", "13pm", "01/02/2028", "today 9am", "9999-01-01"])
def test_a_bad_or_past_moment_is_refused(text):
    with pytest.raises(Invalid, match="--at"):
        parse_moment(text, NEW_YORK, at("2027-03-13T12:00-05:00"))


def test_a_month_is_never_taken_for_a_minute():
    with pytest.raises(Invalid, match="minutes or months"):
        parse_span("1M", "--every")
    assert parse_span("1 Minute", "--every") == 60
