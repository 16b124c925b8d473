"""The replayed view at each moment equals the live view that was recorded at that moment."""

import random
from contextlib import suppress

import pytest

from pdx.config.sections.budgets import Budgets
from pdx.domain.errors import PdxError
from pdx.domain.launches import Verdict
from pdx.domain.records import SYSTEM_RUN
from pdx.store import (
    approvals,
    artifacts,
    branches,
    budgets,
    claims,
    endings,
    events,
    launches,
    messages,
    pauses,
    queue,
    repair,
    runs,
    setbacks,
    spending,
    strays,
    supersede,
    worktrees,
)
from pdx.views.overview import lanes
from pdx.views.overview.words import notes
from tests.support.office import Office

CONTRACT = """
[[artifacts]]
capability = "execute"
kind = "report"
required = true
title = "Report"
body = "What was done."
"""


class History:
    """Random steps through the store's own transitions. A refused step changes nothing."""

    def __init__(self, office, seed):
        self.office, self.random = office, random.Random(seed)
        self.repos = [office.repo("api"), office.repo("shop")]
        self.spent = {}

    def step(self):
        steps = {
            self.add: 8,
            self.add_landing: 2,
            self.start: 10,
            self.launch: 1,
            self.finish: 8,
            self.work: 12,
            self.end: 4,
            self.mend: 5,
            self.answer: 1,
            self.stop: 3,
            self.keep: 1,
        }
        with suppress(PdxError, IndexError):
            self.random.choices(list(steps), list(steps.values()))[0]()

    def pick(self, sql):
        return self.random.choice([next(iter(row.values())) for row in self.office.sql(sql)])

    def task(self, where="1"):
        return self.pick(f"SELECT id FROM tasks WHERE {where} ORDER BY seq")

    def live_run(self):
        return self.pick("SELECT id FROM runs JOIN launches ON run_id = id WHERE status = 'live'")

    def held(self):
        task = self.office.task(self.task("status IN ('claimed', 'running')"))
        return self.office.do(runs.holder, task.id).id, task.id, task.fencing_token

    def add(self):
        capability = self.random.choice(["triage", "execute", "review", "design", "escalate"])
        scope = "global" if capability == "escalate" else self.random.choice(self.repos)
        edge = self.random.choice([None, "after", "after", "gate_on"])
        links = {edge: [self.task()]} if edge else {}
        self.office.add(capability, scope_id=scope, title=f"T{self.random.random():.4f}", **links)

    def add_landing(self):
        self.office.add_landing(self.random.choice(self.repos), f"L{self.random.random():.4f}")

    def ready(self):
        return self.random.choice(self.office.do(queue.ready))

    def start(self):
        ready = self.ready()
        self.office.start(ready.capability, ready.scope_id, self.random.choice(["pi", "command"]))

    def launch(self):
        ready = self.ready()
        self.office.launch(ready.capability, ready.scope_id, task_id=ready.task_id)

    def finish(self):
        office, held = self.office, self.held()
        if office.task(held[1]).capability == "land":
            office.event("land.checked", task_id=held[1], passed=self.random.random() < 0.7)
            office.event("land.landed", task_id=held[1], commit="a" * 40, trunk="main")
        if self.random.random() < 0.7:
            office.do(claims.complete, *held, {})
        else:
            office.do(claims.fail, *held, "It broke.")

    def work(self):
        office, held = self.office, self.held()
        run, task, token = held
        match self.random.randrange(8):
            case 0:
                office.do(claims.heartbeat, *held)
            case 1:
                office.report(run, self.random.choice(["idle", "working", "waiting"]))
            case 2:
                office.wrote(run, self.random.choice(["a.py", "src/b.py"]))
            case 3:
                self.spent[run] = self.spent.get(run, 0) + self.random.randrange(1, 99)
                office.spend(run, self.spent[run] / 100, self.spent[run] * 10)
            case 4:
                office.do(artifacts.add, *held, "report", "Report", "Done.")
            case 5:
                made = self.random.choice(office.do(artifacts.listing, task))
                office.do(artifacts.reject, run, made.id, token, "Wrong.")
            case 6:
                office.ask(run, seconds=self.random.choice([30, 90_000]))
            case 7:
                office.do(messages.send, text="Hello.", sender="person", run_id=run)

    def end(self):
        office, run = self.office, self.live_run()
        if run not in self.spent and self.random.random() < 0.5:
            office.spend(run, None, None)
        office.do(self.random.choice([endings.cleanup, endings.interrupt]), run, "It ended.")
        office.do(launches.gone, run, 0)
        office.do(strays.forward)

    def mend(self):
        do, task = self.office.do, self.task("status NOT IN ('done', 'claimed', 'running')")
        match self.random.randrange(5):
            case 0:
                do(repair.cancel, SYSTEM_RUN, task, "No.")
            case 1:
                do(repair.replay_by_person, task, "Again.")
            case 2:
                why = {"reason": "Better.", "body": "New.", "origin": "person"}
                do(supersede.supersede, run_id=SYSTEM_RUN, task_id=task, **why)
            case 3:
                do(branches.add_gate, task, self.task(), SYSTEM_RUN)
            case 4:
                run, held, _ = self.held()
                moved = self.office.task(held)
                do(endings.hand_over, run, self.office.launch(moved.capability, moved.scope_id))

    def answer(self):
        do = self.office.do
        do(messages.read, do(runs.get, self.live_run()))
        asked = self.random.choice(do(approvals.pending))
        do(approvals.decide, asked.id, approve=self.random.random() < 0.5)

    def stop(self):
        do = self.office.do
        match self.random.randrange(7):
            case 0:
                do(pauses.pause, pauses.BOX, "Paused by hand")
            case 1 | 2:
                do(pauses.resume_matching, "")
            case 3:
                scope = self.random.choice(self.repos)
                limits = {"first_wait": 20, "tries": 1, "began": self.office.clock.now}
                do(setbacks.launch_failed, "war", scope, "No.", **limits)
            case 4:
                kind = self.random.choice(["login", "limit"])
                do(setbacks.harness_refused, "pi", Verdict(kind, "No."), 600)
            case 5:
                task = self.office.task(self.task())
                today = spending.local_day(self.office.clock.now)
                on_chain = budgets.Hold("chain_usd", task.chain_id, 9.5, task.chain_id)
                hold = self.random.choice([on_chain, budgets.Hold("day_usd", today, 99.0)])
                do(budgets.place, Budgets(), hold, task.id)
            case 6:
                do(budgets.lift, self.random.choice(do(budgets.holds)))

    def keep(self):
        scope = self.pick("SELECT scope_id FROM worktrees ORDER BY rowid")
        self.office.do(worktrees.move, scope, self.random.choice(["ready", "removed"]))
        self.office.do(worktrees.keep, scope, "It has uncommitted files.")


def look(office, at=None):
    view = office.view(at, limit=12)
    view = {name: view[name] for name in view.keys() - {"open", "replay"}}
    with office.source.read(at) as tx:
        first = tx.value("SELECT id FROM tasks ORDER BY seq")
    return view, first and office.source.chain(first, at)["tasks"]


@pytest.mark.parametrize("seed", range(4))
def test_a_replay_equals_the_live_view_of_its_moment(tmp_path, seed):
    office = Office(tmp_path / "data")
    office.paths.user.mkdir(exist_ok=True)
    (office.paths.user / "artifacts.toml").write_text(CONTRACT)
    assert office.source.config.artifact_rules
    history, recorded = History(office, seed), []
    for _ in range(50):
        for _ in range(3):
            # Several steps may share a second, and a history may cross midnight.
            office.clock.advance(history.random.choice([0.01, 0.3, 0.3, 5, 40, 4000]))
            history.step()
        office.clock.advance(history.random.choice([0, 0.2, 45]))
        recorded.append((office.clock.now, look(office)))
    before = office.dump()

    for moment, live in recorded:
        assert look(office, moment) == live

    assert office.dump() == before
    assert all(any(view[name] for _, (view, _) in recorded) for name in ("waiting", "moving"))


def test_a_replay_says_where_events_were_pruned(tmp_path):
    office = Office(tmp_path / "data")
    task = office.add()
    then = office.clock.now + 1
    office.clock.advance(3 * events.DAY)
    office.finish()
    office.do(events.prune, keep_days=1)

    past = office.view(then)

    assert [row["id"] for row in past["planned"]] == [task]
    assert "were pruned" in notes(past)[0]
    assert notes(office.view()) == []
    drawn = [line.plain for line in lanes.draw(office.source.chain(task, then), 120)]
    assert (drawn[1][:6], drawn[2]) == ("As of ", notes(past)[0])
    assert not any("pruned" in line.plain for line in lanes.draw(office.source.chain(task), 120))
