from datetime import datetime

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.moments import show
from pdx.domain.timing import Timing, parse_cron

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
    "text", ["", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "0 0 * * 1#2/2", "@reboot"]
)
def test_a_bad_cron_is_refused(text):
    with pytest.raises(Invalid, match="--cron cannot use"):
        parse_cron(text, NEW_YORK, 0)
