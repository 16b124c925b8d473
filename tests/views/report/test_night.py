"""A night of thirty tasks in three repos, with real git and Hope, and the report that follows."""

import math
import re
from datetime import datetime, timedelta

import pytest
from rich.cells import cell_len

from pdx.store import claims, repair
from pdx.store.records import runs
from pdx.store.supervision import approvals, endings, launches, spending
from pdx.views.overview import screen as status_screen
from pdx.views.overview.source import Source
from tests.support.cli import InProcess
from tests.support.repos.team import Team
from tests.support.store import Clock
from tests.workspace.conftest import driver, gh_calls, inside  # noqa: F401

CHECK = ["sh", "-c", "test ! -e broken"]


class Night:
    """It plays the agents, and keeps its own account of what they spend."""

    def __init__(self, workspace, start):
        self.workspace, self.clock, self.spent = workspace, Clock(start), {}
        workspace.store.clock = self.clock

    def do(self, function, *args, **options):
        with self.workspace.store.write() as tx:
            return function(tx, *args, **options)

    def launched(self, run_id, task=None):
        run = self.do(runs.get, run_id)
        given = {"capability": task.capability if task else "escalate", "name": run_id}
        self.do(launches.intend, run, for_task_id=task and task.id, **given)
        return run_id

    def spend(self, run_id, total):
        totals = dict.fromkeys(spending.COUNTS) | {"cost_usd": total}
        self.do(spending.record, self.do(launches.get, run_id), totals, "model")

    def attempt(self, task, usd):
        run_id = self.launched(self.workspace.claim(task), task)
        self.spend(run_id, usd / 2)
        self.clock.advance(600)
        self.spend(run_id, usd)
        self.spent[task.title] = self.spent.get(task.title, 0) + usd
        return run_id

    def work(self, number, repo):
        workspace = self.workspace
        queued = workspace.add(
            f"Change {number:02} to 界{repo.name}" + " and more" * 9, repo, land=True
        )
        task = queued.task
        for _ in range(2 * (number == 4)):
            self.do(endings.cleanup, self.attempt(task, 0.5), "It crashed.")
        run_id = self.attempt(task, 0.1 * number + 0.06)
        if number in (7, 8):
            ask = approvals.Ask("Bash", "make deploy", "", "/", "unclear", "Why.", str(number))
            asked = self.do(approvals.request, self.do(runs.get, run_id), ask, 60)
            self.clock.advance(60)
            self.do(approvals.close, asked.id, "expired", "Nobody answered in time.")
        if number in (10, 13, 16):
            self.do(claims.fail, run_id, task.id, 1, f"Test {number} cannot pass.")
            self.do(endings.cleanup, run_id, "done")
            if number == 16:
                self.do(repair.cancel, "run_pdx_system", task.id, "Not wanted.")
            return
        name = "broken" if number == 21 else f"{number}.txt"
        workspace.commit(workspace.worktree(task).path, {name: "x\n"})
        workspace.complete(task, run_id)
        hope = workspace.start("hope", queued.land.scope_id)
        self.launched(hope, queued.land)
        self.spend(hope, None)
        self.do(endings.cleanup, hope, "done")
        workspace.land(queued.land)
        self.clock.advance(300)


def test_the_report_of_a_night_fits_a_screen_and_agrees_with_git(box, driver, gh_calls):  # noqa: F811
    shop, docs, api = driver.repo, box.repo("docs"), box.repo("api")
    origin = Team(box, api)
    repos = {str(shop): {"check": CHECK}, str(api): {"check": CHECK, "mode": "pr"}}
    driver.configure(repos=repos)
    evening = datetime.now().replace(hour=21, minute=0, second=0, microsecond=0)  # noqa: DTZ005
    start = (evening - timedelta(days=2)).timestamp()
    night = Night(driver, start - 3600)
    pandora = night.launched(driver.start("pandora", "global"))
    night.spend(pandora, 7.0)
    night.clock.advance(3601)
    for number in range(30):
        night.work(number, api if number == 29 else (shop, docs, shop)[number % 3])
    night.spend(pandora, 8.25)
    assert spending.local_day(night.clock.now) != spending.local_day(start)

    since = ("--since", str(math.floor(start)))
    report = InProcess(box).json("pdx", "report", *since, "--json")
    shown = InProcess(box).run("pdx", "report", *since).stdout

    for repo, checked in ((shop, True), (docs, False)):
        in_git = box.git(repo, "rev-list", "--first-parent", "--reverse", "main").split()[1:]
        landed = [each for each in report["landed"] if each["repo"] == str(repo)]
        assert [(each["commit"], each["checked"]) for each in landed] == [
            (c, checked) for c in in_git
        ]
        word = "checked" if checked else "unchecked"
        assert all(re.search(f"{repo.name} +{commit[:8]} {word} ", shown) for commit in in_git)
    assert len(report["landed"]) == 25
    (proposed,) = report["proposed"]
    assert proposed["commit"] == origin.git("rev-parse", proposed["branch"])
    assert proposed["url"].endswith("/pull/7")
    assert [each["cause"][:16] for each in report["failed"]] == [
        *("Test 10 cannot p", "Test 13 cannot p", "The check failed")
    ]
    assert [each["target_task_id"] for each in report["waiting"]] == [
        each["task_id"] for each in report["failed"]
    ]
    assert [each["summary"] for each in report["unanswered"]] == ["make deploy"] * 2

    (stored,) = box.sql("SELECT sum(cost_usd) AS usd, count(DISTINCT day) AS days FROM spending")
    assert stored["days"] == 2
    total = sum(night.spent.values()) + 1.25
    assert report["cost"]["usd"] == pytest.approx(total) == stored["usd"] - 7.0
    assert report["cost"]["unpriced_runs"] == 0
    assert f"${total:.2f}" in shown.splitlines()[0]
    for each in (*report["landed"], proposed, *report["failed"][:2]):
        assert each["cost"]["usd"] == pytest.approx(night.spent[each["title"]])
    assert report["failed"][2]["cost"]["usd"] == 0

    assert len(shown.splitlines()) < 40
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert "not shown" not in shown
    assert all(each["command"] in shown for each in report["waiting"])
    view = Source(box.paths, driver.store).overview()
    assert f"${stored['usd']:.2f} in 24h" in status_screen.draw(view, 120, 40)[0].plain
