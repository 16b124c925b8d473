"""What the report counts, and what it does when there is too much for a screen."""

import time

import pytest
from rich.cells import cell_len

from pdx.store import claims, repair, suggestions
from pdx.store.records import events, runs
from pdx.store.supervision import spending
from pdx.views.overview import phrases, screen
from pdx.views.report import reading
from pdx.views.report import screen as report_screen
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox

HOUR = 3600


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


def report(recorded, since=None):
    return recorded.do(reading.report, recorded.source.config, since)


def land(recorded, title, **result):
    """Returns the land task."""
    repo = recorded.repo("shop")
    work, _ = recorded.add_landing(repo, title)
    recorded.do(claims.complete, *recorded.start("execute", work.scope_id), {})
    held = recorded.start("land", repo, "command")
    recorded.spend(held[0], None, None)
    usual = {"landed": True, "commit": f"{hash(title) % 10**12:040}", "trunk": "main"}
    recorded.do(claims.complete, *held, usual | {"checked": True} | result)
    recorded.end(held[0])
    return held[1]


def test_a_task_costs_the_sum_of_its_runs_and_a_landing_nothing(recorded):
    task = recorded.add()
    for usd in (1.0, 2.0, 4.0):
        run, *_ = recorded.start("triage")
        recorded.spend(run, usd)
        recorded.end(run)
    landing = land(recorded, "Add a")

    assert recorded.row(task)["cost"] == {"usd": 7, "tokens": 3000, "runs": 3, "unpriced_runs": 0}
    assert recorded.row(landing)["cost"]["usd"] == recorded.row(landing)["run"]["usd"] == 0
    assert phrases.lately(recorded.view()) == "$7.00 today"


def test_hope_does_not_make_an_unknown_cost_look_like_nothing(recorded):
    land(recorded, "Add a")
    assert phrases.spent(report(recorded)["cost"]) == "$0.00"
    recorded.add()
    recorded.spend(recorded.start("triage", kind="command")[0], None, None)
    assert phrases.spent(report(recorded)["cost"]) == "cost unknown"
    assert phrases.lately(recorded.view()) == "cost today unknown"


def test_a_cost_is_counted_from_the_moment_and_survives_midnight_and_pruning(recorded):
    midnight = time.mktime((2027, 1, 15, 0, 0, 0, 0, 0, -1))
    recorded.clock.now = midnight - 30 * HOUR
    run = recorded.launch("escalate")
    for hours, total in ((-30, 1.0), (-5, 3.0), (-1, 7.0)):
        recorded.clock.now = midnight + hours * HOUR
        recorded.spend(run, total)
    recorded.clock.now = midnight + HOUR

    def since(hours):
        return recorded.do(spending.after, midnight + hours * HOUR).usd

    assert [since(hours) for hours in (-31, -29, -4, -0.5)] == [7, 6, 4, None]
    assert phrases.lately(recorded.view()) == "$6.00 in 24h"
    recorded.do(events.prune, 0.01)
    assert since(-23) == 6


def test_it_covers_its_period_and_leaves_out_what_was_repaired(recorded):
    land(recorded, "Old")
    recorded.clock.advance(25 * HOUR)
    land(recorded, "New", commit="a" * 40)
    land(recorded, "New again", commit="a" * 40)
    recorded.add()
    recorded.do(repair.replay_by_person, recorded.fail(), "Again.")

    assert [each["title"] for each in report(recorded)["landed"]] == ["New"]
    assert [each["title"] for each in report(recorded, 0)["landed"]] == ["Old", "New"]
    assert report(recorded)["failed"] == []


def test_the_same_unanswered_call_is_one_line(recorded):
    recorded.add()
    run, *_ = recorded.start("triage")
    for _ in range(3):
        recorded.ask(run, seconds=60)
        recorded.clock.advance(61)
    recorded.ask(run, "npm publish", seconds=60)
    (call,) = report(recorded)["unanswered"]
    assert (call["summary"], call["count"]) == ("git push", 3)


def test_too_much_still_fits_and_says_where_the_rest_is(recorded):
    for number in range(45):
        land(recorded, f"\x1b[2J[bold]界 {number} " * 9, checked=number != 44)
        recorded.add(title=f"Task {number}")
        recorded.fail(reason=f"Cause {number % 25 * (number % 2)}")
    found = report(recorded)

    for width, height in ((80, 39), (60, 20), (200, 12)):
        lines = [line.plain for line in report_screen.draw(found, width, height)]
        assert sum(-(-cell_len(line) // width) for line in lines) <= height
        assert "not shown: pdx report --all" in "\n".join(lines)
        assert "unchecked" in lines[lines.index(next(x for x in lines if "Landed (" in x)) + 1]
    whole = "\n".join(line.plain for line in report_screen.draw(found, 80, None))
    assert "not shown" not in whole
    assert "\x1b" not in whole
    assert all(each["command"] in whole for each in found["waiting"])
    assert whole.count("[bold]界") == 45 * 9


def test_the_lamps_are_said_in_words_where_there_is_room(recorded):
    landing = land(recorded, "Add a")
    recorded.event("land.checked", task_id=landing, passed=True)
    recorded.event("land.landed", task_id=landing, commit="a" * 40, trunk="main", checked=True)
    assert recorded.row(landing)["progress"] == "landed, check passed"
    assert recorded.row(recorded.add())["progress"] == "not started"

    for width, words in ((80, ", landed"), (120, "landed, check passed"), (160, "passed, gated")):
        assert words in "\n".join(line.plain for line in screen.draw(recorded.view(), width, 40))


def test_a_new_box_has_a_report_and_a_bad_time_is_explained(box):
    cli = InProcess(box)
    assert "Nothing landed, nothing waits on you" in cli.run("pdx", "report").stdout
    assert "Cannot read the time" in cli.error("pdx", "report", "--since", "dusk")["message"]


@pytest.mark.parametrize(("landed", "listed"), [(0, 36), (20, 15), (40, 0)])
def test_suggestions_get_only_the_lines_that_nothing_else_needs(recorded, landed, listed):
    for number in range(landed):
        land(recorded, f"Change {number}")
    war = recorded.do(runs.get, recorded.run("war", recorded.repo("界" * 20)))
    for number in range(50):
        recorded.do(suggestions.suggest, war, f"Bug {number}\n\x1b[2J" + "界" * 99, "", 50)

    view = report(recorded)
    lines = [line.plain for line in report_screen.draw(view, 80, 39)]

    assert len(lines) == 39
    assert max(map(cell_len, lines)) <= 80
    assert sum("Change" in line for line in lines) == min(landed, 35)
    assert lines[-1 - listed].startswith(f"Suggested by agents (50)  {50 - listed} not shown")
    assert "\x1b" not in "".join(lines)
    assert lines[1].endswith("nothing waits on you")
    assert sum("界" * 99 in line.plain for line in report_screen.draw(view, 80, None)) == 50
