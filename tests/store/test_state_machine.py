"""Random operations on a real store. The model predicts each outcome, refusals included."""

import json
import shutil
import tempfile
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from pdx.domain.errors import Invalid, NoClaimableWork, StaleToken
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, dropping, repair, supersede
from pdx.store.graph import artifacts, editing, gate_edges
from pdx.store.records import tasks
from pdx.store.supervision import endings
from tests.support.graph_model import BROKEN, Item, Model
from tests.support.store import StoreDriver

pytestmark = pytest.mark.slow

NEW = "the new task"
PICK = st.integers(0, 60)
LINKS = st.lists(st.tuples(st.sampled_from(["after", "after", "gate", "about"]), PICK), max_size=3)
PRIORITY = st.integers(-2, 3)
ROLES = {"triage": "toil", "escalate": "pandora"}

has_tasks = precondition(lambda self: self.model.tasks)
has_held = precondition(lambda self: self.held())


def choose(choices, pick):
    return list(choices)[-1 - pick % len(choices)]


@seed(20_251)
class Pithos(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.driver = StoreDriver(self.folder)
        self.driver.skip_fsync()
        self.model = Model()
        # Every (run, task, token) that a claim ever gave out.
        self.grants = []

    def teardown(self):
        self.driver.store.close()
        shutil.rmtree(self.folder)

    def held(self):
        return [id for id, item in self.model.tasks.items() if item.holder]

    def grant(self, pick):
        id = choose(self.held(), pick)
        return self.model.tasks[id].holder, id, self.model.tasks[id].token

    def refused(self, error, act):
        before = self.driver.dump()
        with pytest.raises(error):
            act()
        assert self.driver.dump() == before

    def attempt(self, after, allowed, act):
        """`after` is the model if the operation goes through. Returns the store's answer."""
        if not allowed or after.has_cycle():
            return self.refused(Invalid, act)
        self.model = after
        return act()

    def expect_alert(self, id):
        alert = self.driver.alerts()[-1]["id"]
        assert alert not in self.model.tasks
        self.model.tasks[alert] = Item("escalate", title=self.driver.task(alert).title)
        self.model.edges.add((alert, "repair", id))

    @rule(links=LINKS, priority=st.none() | PRIORITY)
    def enqueue(self, links, priority=None):
        known = self.model.tasks
        kinds = {choose(known, pick): kind for kind, pick in links} if known else {}
        named = {k: [id for id in kinds if kinds[id] == k] for k in ("after", "gate", "about")}
        for extra in named["about"][1:]:
            del kinds[extra]
        after = self.model.copy()
        after.tasks[NEW] = Item("triage", own_priority=priority or 0)
        after.edges |= {(NEW, kind, id) for id, kind in kinds.items()}
        allowed = not any(
            id in self.model.replaced_by or (kind != "gate" and self.model.is_late(id))
            for id, kind in kinds.items()
        )
        flags = {"after": named["after"], "gate_on": named["gate"], "priority": priority}
        about = next(iter(named["about"]), None)
        if id := self.attempt(after, allowed, lambda: self.driver.add(about=about, **flags)):
            self.model.rename(NEW, id)

    @has_held
    @rule(pick=PICK, priority=st.none() | PRIORITY)
    def enqueue_as_an_agent(self, pick, priority):
        run, held, _ = self.grant(pick)
        if self.model.tasks[held].capability != "triage":
            return
        after = self.model.copy()
        inherited = after.tasks[held].own_priority
        after.tasks[NEW] = Item("triage", own_priority=inherited if priority is None else priority)
        after.edges.add((NEW, "after", held))
        after.causes.add((NEW, held))
        allowed = not self.model.is_late(held)
        if id := self.attempt(after, allowed, lambda: self.driver.add(by=run, priority=priority)):
            self.model.rename(NEW, id)

    @has_tasks
    @rule(pick=PICK, parts=st.integers(1, 2))
    def split_under_a_gate_then_drop_a_part(self, pick, parts):
        self.enqueue([], priority=3)
        self.enqueue_behind_a_gate(0)
        self.claim("triage", finish=False)
        for _ in range(parts if self.held() else 0):
            self.enqueue_as_an_agent(0, None)
        self.drop(pick % 2)

    @has_tasks
    @rule(pick=PICK, priority=PRIORITY)
    def prioritise(self, pick, priority):
        id, after = choose(self.model.tasks, pick), self.model.copy()
        piece = after.piece(id)
        for member in piece:
            after.tasks[member].own_priority = priority
        change = partial(self.driver.do, editing.prioritise, id, priority, SYSTEM_RUN)
        self.attempt(after, any(map(after.is_unfinished, piece)), change)

    @has_tasks
    @rule(pick=PICK, title=st.sampled_from(["Walrus", "Heron", " "]))
    def reword(self, pick, title):
        id, after = self.model.latest(choose(self.model.tasks, pick)), self.model.copy()
        item = after.tasks[id]
        if item.status == "done" and any(map(after.is_unfinished, after.piece(id))):
            return
        item.title = title
        allowed = item.status in ("queued", *BROKEN) and title.strip() and after.subject(id) == id
        change = partial(self.driver.do, editing.reword, id, title, None, SYSTEM_RUN)
        if item.capability == "triage" or (item.status == "queued" and after.subject(id) != id):
            self.attempt(after, allowed, change)

    @has_tasks
    @rule(pick=PICK)
    def drop(self, pick):
        model = self.model
        work = [id for id, item in model.tasks.items() if item.capability == "triage"]
        id = choose(work, pick)
        piece = model.piece(id)
        [stopped] = self.driver.do(dropping.drop, SYSTEM_RUN, [id], "why")
        assert set(stopped.piece.ids) == piece
        for member in filter(model.is_unfinished, piece):
            item = model.tasks[member]
            if model.subject(member) != member and item.status not in BROKEN:
                model.move(member, "done", "completed")
            else:
                model.move(member, "cancelled", "cancelled", new_token=bool(item.holder))
        whole = model.piece(model.request(id))
        goes_on = any(model.is_unfinished(each) for each in whole if each in work)
        reach = piece if goes_on else whole | piece
        model.left |= {
            (root, member)
            for root in self.roots() - reach
            for member in piece & model.branch(root)
            if model.tasks[member].status == "cancelled"
        }
        for each in stopped.blocked:
            assert each.id not in piece
            assert not model.claimable(each.id)

    def roots(self):
        return {self.model.latest(target) for _, kind, target in self.model.edges if kind == "gate"}

    @has_tasks
    @rule(pick=PICK)
    def enqueue_behind_a_gate(self, pick):
        """Gates and the cycles through them are too rare among random edges."""
        self.enqueue([("gate", pick)])

    @has_tasks
    @rule(pick=PICK)
    def enqueue_across_a_gate(self, pick):
        order = list(reversed(self.model.tasks))
        found = [(a, b) for a in order for b in order if (a, "gate", b) in self.model.edges]
        if found:
            self.enqueue([("after", order.index(id)) for id in choose(found, pick)])

    @has_tasks
    @rule(capability=st.sampled_from(["triage", "triage", "escalate"]), finish=st.booleans())
    def claim(self, capability, finish):
        run = self.driver.run(ROLES[capability])
        queue = (id for id, item in self.model.tasks.items() if item.capability == capability)
        id = max(filter(self.model.claimable, queue), key=self.model.priority, default=None)
        if id is None:
            self.refused(NoClaimableWork, lambda: self.driver.claim(capability, run=run))
            return
        self.model.move(id, "claimed", "claimed", new_token=True)
        item = self.model.tasks[id]
        item.attempts, item.holder = item.attempts + 1, run
        for target in self.model.targets(id, "gate"):
            self.model.released.add((id, target))
            item.events.append("gate_released")
        self.grants.append(self.driver.claim(capability, run=run))
        assert self.grants[-1] == (run, id, item.token)
        self.refused(Invalid, lambda: self.driver.claim(capability, run=run))
        self.write_with_a_stale_token(0, len(self.grants) % 4)
        if finish:
            self.complete(self.held()[::-1].index(id))

    @has_tasks
    @rule(picks=st.tuples(PICK, PICK))
    def pass_a_gate_then_grow_its_branch(self, picks):
        self.enqueue_behind_a_gate(picks[0])
        for _ in range(3):
            self.claim("triage", finish=True)
        self.claim("triage", finish=False)
        order = list(reversed(self.model.tasks))
        if roots := [id for id in order if any(id == root for _, root in self.model.released)]:
            self.enqueue([("after", order.index(choose(roots, picks[1])))])

    @has_tasks
    @rule(pick=PICK)
    def reopen_a_clear_gate(self, pick):
        self.claim("triage", finish=True)
        newest_first = enumerate(reversed(self.model.tasks.values()))
        if done := [place for place, item in newest_first if item.status == "done"]:
            count = len(self.model.tasks)
            self.enqueue([("gate", choose(done, pick))])
            self.enqueue([("after", choose(done, pick) + len(self.model.tasks) - count)])

    @has_tasks
    @rule()
    def crash_until_out_of_attempts(self):
        for _ in range(3):
            self.claim("triage", finish=False)
            if self.held():
                self.clean_up(0, spend=True)

    @has_held
    @rule(pick=PICK)
    def heartbeat(self, pick):
        grant = self.grant(pick)
        self.driver.do(claims.heartbeat, *grant)
        self.model.move(grant[1], "running", "heartbeat")

    @has_held
    @rule(pick=PICK)
    def complete(self, pick):
        grant = self.grant(pick)
        self.driver.do(claims.complete, *grant, {})
        self.model.move(grant[1], "done", "completed")

    @has_held
    @rule(pick=PICK, by_agent=st.booleans())
    def fail(self, pick, by_agent):
        run, id, token = self.grant(pick)
        if by_agent:
            self.driver.do(claims.fail, run, id, token, "why")
        else:
            self.driver.do(endings.interrupt, run, "why")
        self.model.move(id, "failed", "failed" if by_agent else "interrupted", not by_agent)
        self.expect_alert(id)

    @has_held
    @rule(pick=PICK, spend=st.sampled_from([True, True, False]))
    def clean_up(self, pick, spend):
        run, id, _ = self.grant(pick)
        self.driver.do(endings.cleanup, run, "gone", spend_attempt=spend)
        self.model.tasks[id].attempts -= not spend
        if self.model.tasks[id].attempts < 3:
            self.model.move(id, "queued", "reclaimed", new_token=True)
        else:
            self.model.move(id, "dead_letter", "dead_lettered", new_token=True)
            self.expect_alert(id)

    @has_held
    @rule(pick=PICK)
    def hand_over(self, pick):
        run, id, _ = self.grant(pick)
        item = self.model.tasks[id]
        item.holder = self.driver.run(ROLES[item.capability])
        self.driver.do(endings.hand_over, run, item.holder)
        self.model.move(id, "claimed", "handed_over", new_token=True)
        self.grants.append((item.holder, id, item.token))

    @precondition(lambda self: self.grants)
    @rule(pick=PICK, write=st.integers(0, 3))
    def write_with_a_stale_token(self, pick, write):
        run, id, token = choose(self.grants, pick)
        token -= self.model.tasks[id].holder == run
        function, *rest = [
            (claims.heartbeat,),
            (claims.complete, {}),
            (claims.fail, "why"),
            (artifacts.add, "note", "A note", ""),
        ][write]
        self.refused(StaleToken, lambda: self.driver.do(function, run, id, token, *rest))

    @has_tasks
    @rule(pick=PICK)
    def cancel(self, pick):
        id, after = choose(self.model.tasks, pick), self.model.copy()
        allowed = after.tasks[id].status in ("queued", "failed", "dead_letter")
        after.move(id, "cancelled", "cancelled")
        after.retire_alerts(id)
        self.attempt(after, allowed, lambda: self.driver.do(repair.cancel, SYSTEM_RUN, id, "why"))

    @has_tasks
    @rule(pick=PICK, anything=st.booleans())
    def replay(self, pick, anything):
        broken = [id for id, item in self.model.tasks.items() if item.status in BROKEN]
        id = choose(self.model.tasks if anything or not broken else broken, pick)
        after = self.model.copy()
        after.move(id, "queued", "replayed", new_token=True)
        after.tasks[id].attempts = 0
        after.left = {each for each in after.left if each[1] != id}
        after.retarget(id)
        for alert, item in after.tasks.items():
            if (alert, "repair", id) in after.edges and item.status not in ("done", *BROKEN):
                after.move(alert, "done", "completed")
        allowed = id in broken and id not in after.replaced_by
        self.attempt(after, allowed, lambda: self.driver.do(repair.replay_by_person, id, "why"))

    @has_tasks
    @rule(pick=PICK)
    def supersede(self, pick):
        id, after = choose(self.model.tasks, pick), self.model.copy()
        old = after.tasks[id]
        waiting = [other for other in after.tasks if id in after.targets(other, "after", "gate")]
        allowed = (
            old.status in ("queued", *BROKEN)
            and id not in after.replaced_by
            and all(after.tasks[other].status in ("queued", "cancelled") for other in waiting)
            and not after.is_late(id)
        )
        after.tasks[NEW] = Item(old.capability, title=old.title, own_priority=old.own_priority)
        after.replaced_by[id] = NEW
        after.edges |= {
            (NEW, k, b) for a, k, b in after.edges if a == id and k in ("after", "gate")
        }
        for other in [NEW, *(other for other in waiting if after.tasks[other].status == "queued")]:
            after.retarget(other)
        if old.status == "queued":
            after.move(id, "cancelled", "cancelled")
        old.events.append("superseded")
        after.retire_alerts(id)
        given = {"run_id": SYSTEM_RUN, "origin": "person", "reason": "why", "body": "Again."}
        if done := self.attempt(
            after, allowed, lambda: self.driver.do(supersede.supersede, task_id=id, **given)
        ):
            self.model.rename(NEW, done.task.id)

    @invariant()
    def tasks_agree(self):
        rows = self.driver.sql("SELECT id, status, fencing_token, attempts FROM tasks ORDER BY seq")
        assert [tuple(row.values()) for row in rows] == [
            (id, item.status, item.token, item.attempts) for id, item in self.model.tasks.items()
        ]

    @invariant()
    def priorities_and_titles_agree(self):
        for row in self.driver.sql("SELECT id, title, priority, own_priority FROM tasks"):
            item = self.model.tasks[row["id"]]
            assert (row["title"], row["own_priority"]) == (item.title, item.own_priority)
            if item.status != "done" and row["id"] not in self.model.replaced_by:
                assert row["priority"] == self.model.priority(row["id"])

    @invariant()
    def a_held_task_has_one_holder_and_no_other_task_has_any(self):
        rows = self.driver.sql("SELECT task_id, id FROM runs WHERE task_id IS NOT NULL")
        assert sorted(tuple(row.values()) for row in rows) == sorted(
            (id, self.model.tasks[id].holder) for id in self.held()
        )

    @invariant()
    def just_the_unblocked_are_claimable(self):
        with self.driver.store.read() as tx:
            for id in self.model.tasks:
                assert tasks.get(tx, id).claimable == self.model.claimable(id)

    @invariant()
    def the_graph_agrees_and_has_no_cycle(self):
        rows = self.driver.sql("SELECT task_id, kind, target_task_id FROM task_edges")
        assert {tuple(row.values()) for row in rows} == self.model.edges
        assert not self.model.has_cycle()
        for root in {target for _, kind, target in self.model.edges if kind == "gate"}:
            members = self.driver.do(gate_edges.to, root).members
            assert {member.canonical_task_id for member in members} == self.model.present(root)

    @invariant()
    def each_transition_has_its_event(self):
        logged = {id: [] for id in self.model.tasks}
        for event in self.driver.sql("SELECT * FROM events WHERE type LIKE 'task.%' ORDER BY seq"):
            logged[event["task_id"]].append(event)
        for id, item in self.model.tasks.items():
            assert [event["type"].removeprefix("task.") for event in logged[id]] == item.events
            last = json.loads(logged[id][-1]["payload_json"])
            assert (last["status"], last["attempts"]) == (item.status, item.attempts)


TestPithos = Pithos.TestCase
TestPithos.settings = settings(
    max_examples=40,
    stateful_step_count=50,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
