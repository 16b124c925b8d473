import shlex
import shutil
from datetime import datetime
from unittest.mock import patch

import pytest

from pdx.config.load import load
from pdx.domain.moments import show
from pdx.domain.timing import Timing
from pdx.scheduling import schedules
from pdx.store.scheduling.timetable import SCHEDULES, Job, Schedule
from tests.support.scheduling import ScheduledBox

HOUR, DAY = 3600, 86400
BERLIN = "Europe/Berlin"


@pytest.fixture
def cli(box):
    return ScheduledBox(box)


def add(cli, line, **options):
    return cli.json("pdx", "schedule", "add", *shlex.split(line), "--json", **options)["schedule"]


def nightly(cli, start):
    cli.clock.now = now = datetime.fromisoformat(start).timestamp()
    timing = Timing(BERLIN, cron="30 2 * * *")
    schedule = Schedule("n", timing, Job("Tidy", "Tidy.", "triage"), timing.following(now, now))
    with cli.store.write() as tx:
        schedules.add(tx, load(cli.box.paths), schedule)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-27T00:00Z", ["03-27 02:30 CET", "03-28 03:00 CEST", "03-29 02:30 CEST"]),
        ("2027-10-30T00:00Z", ["10-30 02:30 CEST", "10-31 02:30 CEST", "11-01 02:30 CET"]),
    ],
)
def test_one_task_a_night_across_a_clock_change(cli, start, expected):
    nightly(cli, start)
    fired = []
    for _ in range(2 * 54):
        cli.tick(HOUR / 2)
        if len(cli.tasks("schedule")) > len(fired):
            fired.append(show(cli.clock.now, BERLIN)[9:])
            cli.finish(cli.register("toil"))
    assert fired == expected


def test_a_week_of_downtime_fires_once(cli):
    nightly(cli, "2027-03-24T12:00Z")
    cli.tick(7 * DAY)
    cli.finish(cli.register("toil"))
    cli.tick(HOUR)
    assert len(cli.tasks("schedule")) == 1
    assert cli.listed("schedule")[0]["next_at"] == "2027-04-01T00:30:00Z"


def test_it_waits_for_its_whole_chain(cli):
    add(cli, "tidy --every 1h --title Tidy")
    cli.tick(1.5 * HOUR)
    toil = cli.register("toil")
    first = cli.claim(toil)
    child = cli.enqueue(toil, "Look it over", to="review")
    cli.run("pithos", "task", "complete", first["id"], "--run", toil, "--token", first["token"])
    for _ in range(3):
        cli.tick(HOUR)
    assert len(cli.tasks("schedule")) == 1
    assert f"waits for {child} to finish. Turns skipped: 3" in (
        cli.run("pdx", "schedule", "list").stdout
    )
    cli.finish(cli.register("greed"), capability="review")
    cli.tick(HOUR)
    assert len(cli.tasks("schedule")) == 2


def test_one_time_fires_late_and_is_then_gone(cli):
    made = add(cli, "once --at 'tomorrow 9am' --title Once --stdin", stdin="Body")
    assert made["kind"] == "at"
    cli.tick(30 * DAY)
    cli.tick(DAY)
    assert [(task["title"], task["body"]) for task in cli.tasks("schedule")] == [("Once", "Body")]
    assert cli.listed("schedule") == []


def test_the_zone_is_that_of_whoever_adds_it(cli):
    made = add(cli, "n --cron '0 9 * * *' --title T", env={"TZ": "Asia/Kolkata"})
    assert made["next_at"].endswith("T03:30:00Z")


def test_a_firing_that_cannot_be_recorded_queues_nothing(cli):
    add(cli, "tidy --every 1h --title Tidy")
    with patch.object(SCHEDULES, "save", side_effect=SystemExit), pytest.raises(SystemExit):
        cli.tick(1.5 * HOUR)
    assert cli.tasks("schedule") == []
    cli.tick(1)
    assert len(cli.tasks("schedule")) == 1


def test_a_recipe_is_queued_whole(cli, box):
    add(cli, f"fix --every 1h --recipe bugfix --set bug=Crash --in {box.repo()}")
    assert box.sql("SELECT * FROM tasks") == []
    cli.tick(1.5 * HOUR)
    queued = cli.tasks("schedule")
    assert {"execute", "land"} <= {task["capability"] for task in queued}
    cli.tick(HOUR)
    assert cli.tasks("schedule") == queued


def test_a_failure_is_one_alert_that_holds_up_no_other_schedule(cli, box):
    repo = box.repo()
    add(cli, f"broken --every 1h --title Broken --in {repo}")
    add(cli, "sound --every 1h --title Sound")
    shutil.rmtree(repo)
    cli.tick(1.5 * HOUR)
    cli.tick(HOUR)
    [alert] = box.alerts("schedule_failed")
    assert str(repo) in alert["body"]
    assert [task["title"] for task in cli.tasks("schedule")] == ["Sound"]
    repo.mkdir()
    cli.tick(HOUR)
    assert box.task(alert["id"])["status"] == "done"


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("x --title T", "exactly one of"),
        ("x --every 1h --at 9am --title T", "exactly one of"),
        ("x --every 1h", "--title"),
        ("x --every 1h --title ' '", "title"),
        ("x --every 1h --title T --to exeute", "execute"),
        ("x --every 1h --title T --to execute", "--in DIR"),
        ("x --every 1h --title T --in nowhere", "nowhere"),
        ("x --every 1h --recipe bugfix --in .", "needs a value for bug"),
        ("x --every 1h --recipe bugfix --title T", "its own tasks"),
        ("x --cron @daily --tz Mars --title T", "no time zone"),
        ("'a;b' --every 1h --title T", "cannot name"),
        ("taken --every 1h --title T", "already a schedule"),
    ],
)
def test_a_refusal_stores_nothing(cli, box, line, says):
    add(cli, "taken --every 1d --title First")
    before = box.sql("SELECT * FROM events"), box.sql("SELECT * FROM scopes")
    assert says in cli.error("pdx", "schedule", "add", *shlex.split(line))["message"]
    assert (box.sql("SELECT * FROM events"), box.sql("SELECT * FROM scopes")) == before


def test_remove(cli):
    add(cli, "tidy --every 1h --title Tidy")
    assert "Did you mean 'tidy'" in cli.error("pdx", "schedule", "remove", "tdy")["message"]
    cli.run("pdx", "schedule", "remove", "tidy")
    cli.tick(DAY)
    assert cli.tasks("schedule") == []
