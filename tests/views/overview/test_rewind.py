"""The rewound view at each moment equals the live view that was recorded at that moment."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from pdx.config.sections.budgets import Budgets
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.domain.launches import Verdict
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, repair, supersede
from pdx.store.graph import artifacts, branches, queue
from pdx.store.landing import waits
from pdx.store.messaging import forwarding, messages
from pdx.store.records import events, runs, worktrees
from pdx.store.supervision import approvals, budgets, endings, launches, pauses, setbacks, spending
from pdx.views.overview import lanes
from pdx.views.overview.phrases import notes
from pdx.workspace.landing import parking
from pdx.workspace.landing_errors import MustWait
from tests.support.recorded_box import RecordedBox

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

    def __init__(self, recorded, seed):
        self.recorded, self.random = recorded, random.Random(seed)
        self.repos = [recorded.repo("api"), recorded.repo("shop")]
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
            self.repair_one: 5,
            self.answer: 1,
            self.stop: 3,
            self.keep: 1,
            self.delay_landings: 2,
        }
        with suppress(PdxError, IndexError):
            self.random.choices(list(steps), list(steps.values()))[0]()

    def pick(self, sql):
        return self.random.choice([next(iter(row.values())) for row in self.recorded.sql(sql)])

    def task(self, where="1"):
        return self.pick(f"SELECT id FROM tasks WHERE {where} ORDER BY seq")

    def live_run(self):
        return self.pick("SELECT id FROM runs JOIN launches ON run_id = id WHERE status = 'live'")

    def held(self):
        task = self.recorded.task(self.task("status IN ('claimed', 'running')"))
        return self.recorded.do(runs.holder, task.id).id, task.id, task.fencing_token

    def add(self):
        capability = self.random.choice(["triage", "execute", "review", "design", "escalate"])
        scope = "global" if capability == "escalate" else self.random.choice(self.repos)
        edge = self.random.choice([None, "after", "after", "gate_on"])
        links = {edge: [self.task()]} if edge else {}
        self.recorded.add(capability, scope_id=scope, title=f"T{self.random.random():.4f}", **links)

    def add_landing(self):
        self.recorded.add_landing(self.random.choice(self.repos), f"L{self.random.random():.4f}")

    def ready(self):
        return self.random.choice(self.recorded.do(queue.ready))

    def start(self):
        ready = self.ready()
        self.recorded.start(ready.capability, ready.scope_id, self.random.choice(["pi", "command"]))

    def launch(self):
        ready = self.ready()
        self.recorded.launch(ready.capability, ready.scope_id, task_id=ready.task_id)

    def finish(self):
        recorded, held = self.recorded, self.held()
        if recorded.task(held[1]).capability == "land":
            recorded.event("land.checked", task_id=held[1], passed=self.random.random() < 0.7)
            recorded.event("land.landed", task_id=held[1], commit="a" * 40, trunk="main")
        if self.random.random() < 0.7:
            recorded.do(claims.complete, *held, {})
        else:
            recorded.do(claims.fail, *held, "It broke.")

    def work(self):
        recorded, held = self.recorded, self.held()
        run, task, token = held
        match self.random.randrange(8):
            case 0:
                recorded.do(claims.heartbeat, *held)
            case 1:
                recorded.report(run, self.random.choice(["idle", "working", "waiting"]))
            case 2:
                recorded.wrote(run, self.random.choice(["a.py", "src/b.py"]))
            case 3:
                self.spent[run] = self.spent.get(run, 0) + self.random.randrange(1, 99)
                recorded.spend(run, self.spent[run] / 100, self.spent[run] * 10)
            case 4:
                recorded.do(artifacts.add, *held, "report", "Report", "Done.")
            case 5:
                made = self.random.choice(recorded.do(artifacts.listing, task))
                recorded.do(artifacts.reject, run, made.id, token, "Wrong.")
            case 6:
                recorded.ask(run, seconds=self.random.choice([30, 90_000]))
            case 7:
                recorded.do(messages.send, text="Hello.", sender="person", run_id=run)

    def end(self):
        recorded, run = self.recorded, self.live_run()
        if run not in self.spent and self.random.random() < 0.5:
            recorded.spend(run, None, None)
        recorded.do(self.random.choice([endings.cleanup, endings.interrupt]), run, "It ended.")
        recorded.do(launches.gone, run, 0)
        recorded.do(forwarding.forward)

    def repair_one(self):
        do, task = self.recorded.do, self.task("status NOT IN ('done', 'claimed', 'running')")
        match self.random.randrange(5):
            case 0:
                do(repair.cancel, SYSTEM_RUN, task, "No.")
            case 1:
                do(repair.replay_by_person, task, "Again.")
            case 2:
                why = {"reason": "Better.", "body": "New.", "origin": "person"}
                do(supersede.supersede, run_id=SYSTEM_RUN, task_id=task, **why)
            case 3:
                do(branches.add_gate_edge, task, self.task(), SYSTEM_RUN)
            case 4:
                run, held, _ = self.held()
                moved = self.recorded.task(held)
                do(endings.hand_over, run, self.recorded.launch(moved.capability, moved.scope_id))

    def answer(self):
        do = self.recorded.do
        do(messages.read, do(runs.get, self.live_run()))
        asked = self.random.choice(do(approvals.pending))
        do(approvals.decide, asked.id, approve=self.random.random() < 0.5)

    def stop(self):
        do = self.recorded.do
        match self.random.randrange(7):
            case 0:
                do(pauses.pause, pauses.BOX, "Paused by hand")
            case 1 | 2:
                do(pauses.resume_matching, "")
            case 3:
                scope = self.random.choice(self.repos)
                limits = {"first_wait": 20, "tries": 1, "began": self.recorded.clock.now}
                do(setbacks.launch_failed, "war", scope, "No.", **limits)
            case 4:
                kind = self.random.choice(["login", "limit"])
                do(setbacks.harness_refused, "pi", Verdict(kind, "No."), 600)
            case 5:
                task = self.recorded.task(self.task())
                today = spending.local_day(self.recorded.clock.now)
                on_chain = budgets.BudgetStop("chain_usd", task.chain_id, 9.5, task.chain_id)
                hold = self.random.choice([on_chain, budgets.BudgetStop("day_usd", today, 99.0)])
                do(budgets.place, Budgets(), hold, task.id)
            case 6:
                do(budgets.lift, self.random.choice(do(budgets.stops)))

    def delay_landings(self):
        do, scope = self.recorded.do, self.random.choice(self.repos)
        if self.random.random() < 0.3:
            return do(waits.end, self.random.choice(do(waits.listing)).key)
        cause = self.random.choice(["checkout", "red_trunk", "behind"])
        why = MustWait(cause, "Busy", f"{self.random.random()}", needs_person=cause == "red_trunk")
        return do(parking.begin, scope, Path(scope), RepoSettings(), why)

    def keep(self):
        scope = self.pick("SELECT scope_id FROM worktrees ORDER BY rowid")
        self.recorded.do(worktrees.move, scope, self.random.choice(["ready", "removed"]))
        self.recorded.do(worktrees.keep, scope, "It has uncommitted files.")


def look(recorded, at=None):
    view = recorded.view(at, limit=12)
    view = {name: view[name] for name in view.keys() - {"open", "replay"}}
    with recorded.source.read(at) as tx:
        first = tx.value("SELECT id FROM tasks ORDER BY seq")
    return view, first and recorded.source.chain(first, at)["tasks"]


@pytest.mark.parametrize("seed", range(4))
def test_a_rewind_equals_the_live_view_of_its_moment(tmp_path, seed):
    recorded = RecordedBox(tmp_path / "data")
    recorded.paths.user.mkdir(exist_ok=True)
    (recorded.paths.user / "artifacts.toml").write_text(CONTRACT)
    assert recorded.source.config.artifact_rules
    history, seen = History(recorded, seed), []
    for _ in range(50):
        for _ in range(3):
            # Several steps may share a second, and a history may cross midnight.
            recorded.clock.advance(history.random.choice([0.01, 0.3, 0.3, 5, 40, 4000]))
            history.step()
        recorded.clock.advance(history.random.choice([0, 0.2, 45]))
        seen.append((recorded.clock.now, look(recorded)))
    before = recorded.dump()

    for moment, live in seen:
        assert look(recorded, moment) == live

    assert recorded.dump() == before
    assert all(any(view[name] for _, (view, _) in seen) for name in ("waiting", "moving"))


def test_a_rewind_says_where_events_were_pruned(tmp_path):
    recorded = RecordedBox(tmp_path / "data")
    task = recorded.add()
    then = recorded.clock.now + 1
    recorded.clock.advance(3 * events.DAY)
    recorded.finish()
    recorded.do(events.prune, keep_days=1)

    past = recorded.view(then)

    assert [row["id"] for row in past["planned"]] == [task]
    assert "were pruned" in notes(past)[0]
    assert notes(recorded.view()) == []
    drawn = [line.plain for line in lanes.draw(recorded.source.chain(task, then), 120)]
    assert (drawn[1][:6], drawn[2]) == ("As of ", notes(past)[0])
    assert not any("pruned" in line.plain for line in lanes.draw(recorded.source.chain(task), 120))
