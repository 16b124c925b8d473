import pytest

from pdx.config.load import load
from pdx.domain.errors import Invalid, ProcessError
from pdx.scheduling import monitors
from pdx.store.scheduling.timetable import MONITORS
from tests.support.scheduling import ScheduledBox

DOWN = ProcessError("It exited with 7.")
ADD = ("pdx", "monitor", "add", "site", "--")


@pytest.fixture
def cli(box):
    return ScheduledBox(box)


def test_only_a_change_raises_an_event(cli):
    cli.run(*ADD, "cat", "state")
    cli.sees("", "", DOWN, "")
    assert cli.tasks("intake") == []
    cli.sees("up\x1b[2J\n", "up\x1b[2J\n", "")
    rose, fell = cli.tasks("intake")
    assert (rose["capability"], rose["title"]) == ("intake", "site has changed")
    assert "    +up\ufffd[2J\n" in rose["body"]
    assert "    -up" in fell["body"]


def test_a_run_of_failures_is_one_alert_that_recovery_settles(cli, box):
    cli.run(*ADD, "cat", "state")
    cli.sees("a", DOWN, DOWN)
    assert box.alerts() == []
    cli.sees(DOWN, DOWN, DOWN)
    [alert] = box.alerts("monitor_failed")
    assert "exited with 7" in alert["body"]
    cli.sees("a")
    assert [each["status"] for each in box.alerts()] == ["done"]


def test_one_that_never_worked_is_reported_at_once(cli, box):
    cli.run(*ADD, "cat", "state")
    cli.sees(DOWN)
    cli.run("pdx", "monitor", "remove", "site")
    assert [each["status"] for each in box.alerts("monitor_failed")] == ["done"]


def test_a_change_that_intake_has_no_room_for_is_raised_later(cli):
    cli.configure(limits={"queued_intake": 1})
    cli.run(*ADD, "cat", "state")
    cli.sees("a", "b", "c")
    cli.finish(cli.register("envy"), capability="intake")
    cli.sees("c")
    assert "+c" in cli.tasks("intake")[1]["body"]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["no-such-program"], "no program"),
        (["pdx", "approve", "x"], "denies"),
        (["git", "push"], "would ask"),
        # An ask that a person's own command is spared must not hide one that it is not.
        (["touch ~/x; git reset --hard"], "would ask"),
    ],
)
def test_a_command_is_checked_when_it_is_set(cli, box, words, says):
    assert says in cli.error(*ADD, *words, cwd=box.repo())["message"]
    assert cli.listed("monitor") == []


def test_a_command_is_checked_again_before_it_runs(cli, box):
    cli.run(*ADD, "date | cut -c1-3")
    cli.configure(gate={"rules": [{"decision": "deny", "command": "date *"}]})
    with cli.store.read() as tx, pytest.raises(Invalid, match="denies"):
        monitors.check(load(box.paths), MONITORS.get(tx, "site").watch)


def test_one_that_keeps_changing_does_not_flood_the_queue(cli):
    cli.run("pdx", "intake", "Not of this monitor")
    cli.run(*ADD, "date")
    cli.sees(*"abcdefgh")
    assert len(cli.tasks("intake")) == 1 + 3
    envy = cli.register("envy")
    for _ in range(2):
        cli.finish(envy, capability="intake")
    cli.sees("h", "h")
    *_, last = events = cli.tasks("intake")
    assert len(events) == 1 + 4
    assert "    -d\n    +h" in last["body"]
