"""What was stored under a clock that has since been set back waits no longer than it should."""

import pytest

from pdx.domain.times import epoch, stamp
from pdx.domain.timing import Timing
from pdx.scheduling import monitors, schedules, wakeups
from pdx.store.records import runs
from pdx.store.scheduling import timetable, watcher_cursors
from pdx.store.scheduling.timetable import MONITORS
from tests.support.scheduling import ScheduledBox

HOUR, YEAR = 3600, 365 * 86400


@pytest.fixture
def cli(box):
    return ScheduledBox(box)


def set_back(cli, seconds):
    cli.clock.advance(-seconds)
    with cli.store.write() as tx:
        schedules.bring_forward(tx)
        monitors.bring_forward(tx)


def working(cli):
    cli.run("pdx", "add", "Watch the build")
    run = cli.register("toil")
    cli.claim(run)
    return run


@pytest.mark.parametrize(
    ("cron", "stored", "now", "expected"),
    [
        ("30 9 * * *", "03-02 09:30", "03-01 09:31", "03-02 09:30"),
        ("30 9 * * *", "03-02 09:30", "03-01 09:00", "03-02 09:30"),
        ("30 9 * * *", "03-02 09:30", "02-28 12:00", "03-01 09:30"),
        ("30 9 * * *", "03-02 09:30", "01-05 09:00", "01-05 09:30"),
        ("*/5 * * * *", "03-01 10:00", "03-01 09:01", "03-01 09:05"),
    ],
)
def test_cron_goes_by_the_new_clock_but_repeats_no_turn_just_taken(cron, stored, now, expected):
    stored, now, expected = (epoch(f"2027-{each}") for each in (stored, now, expected))
    assert Timing("UTC", cron=cron).no_later_than_due(stored, now) == expected


def test_a_span_is_kept_and_a_date_stays_a_date(cli):
    cli.run("pdx", "schedule", "add", "hourly", "--every", "1h", "--title", "Hourly")
    date = f"{stamp(cli.clock.now + YEAR)[:10]} 09:00"
    cli.run("pdx", "schedule", "add", "once", "--at", date, "--title", "Once")
    cli.run("pithos", "wakeup", "add", "--after", "1h", "--title", "Look", "--run", working(cli))

    set_back(cli, YEAR)

    cli.tick(HOUR - 1)
    assert cli.tasks("schedule") == cli.tasks("agent") == []
    cli.tick(2)
    assert [task["title"] for task in cli.tasks("schedule")] == ["Hourly"]
    assert [task["title"] for task in cli.tasks("agent")] == ["Wakeup: Look"]


def test_a_monitor_runs_at_once_and_keeps_its_hours(cli):
    run = working(cli)
    cli.run("pithos", "monitor", "add", "--title", "It moved", "--run", run, "--", "date")

    set_back(cli, YEAR)

    with cli.store.read() as tx:
        [monitor] = MONITORS.due(tx)
        assert monitor.expires_at - tx.now == pytest.approx(24 * HOUR)
        account = wakeups.sleeper_of(tx, runs.get(tx, run)).account
        assert timetable.added_since(tx, account, tx.now - 24 * HOUR) == 0


def test_a_new_watcher_hears_only_what_came_after_it(cli):
    with cli.store.write() as tx:
        tx.event("before")
    cli.clock.advance(-YEAR)
    with cli.store.write() as tx:
        tx.event("after")
        cursor = watcher_cursors.align(tx, ["key"], tx.now - 1)["key"]
        assert watcher_cursors.next_event(tx, ["*"], cursor)[1]["type"] == "after"
