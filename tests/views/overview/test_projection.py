import pytest

from pdx.config.sections.budgets import Budgets
from pdx.domain.launches import Verdict
from pdx.store import claims, repair
from pdx.store.graph import alerts, artifacts
from pdx.store.messaging import messages
from pdx.store.records import runs, worktrees
from pdx.store.supervision import approvals, budgets, pauses, setbacks
from pdx.views.overview import agents, phrases
from tests.support.recorded_box import RecordedBox


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


def waiting(recorded):
    return [(item["kind"], item["command"]) for item in recorded.view()["waiting"]]


def test_a_failure_waits_with_the_command_that_repairs_it(recorded):
    task = recorded.add()
    later = recorded.add(after=[task])
    recorded.fail()
    recorded.clock.advance(90)

    (item,) = recorded.view()["waiting"]

    assert (item["alert_kind"], item["age_seconds"]) == ("task_failed", 90)
    assert item["command"] == f"pdx task replay {task}"
    assert recorded.row(later)["why"] == "stuck behind failed: A task"
    recorded.do(repair.replay_by_person, task, "retry")
    assert waiting(recorded) == []


def test_an_alert_with_nothing_to_replay_can_be_dismissed(recorded):
    alert = recorded.do(alerts.raise_alert, "run_stalled", "No progress", "Look at it.")
    assert waiting(recorded) == [("alert", f"pdx dismiss {alert.id}")]


def test_an_escalation_keeps_its_key_when_pandora_takes_it_up(recorded):
    recorded.add("escalate")
    (before,) = recorded.view()["waiting"]
    held = recorded.start("escalate")
    view = recorded.view()
    assert ([item["key"] for item in view["waiting"]], view["moving"]) == ([before["key"]], [])
    recorded.do(claims.complete, *held, {})
    recorded.report(held[0], "idle")
    assert waiting(recorded) == []


def test_an_approval_waits_once_and_until_it_lapses(recorded):
    recorded.add("design")
    run, task, _ = recorded.start("design")
    asked = recorded.ask(run, seconds=60)
    assert waiting(recorded) == [("approval", f"pdx approve {asked}")]
    assert recorded.row(task)["run"]["state"] == "waiting"
    recorded.clock.advance(61)
    assert recorded.do(approvals.pending) == []
    assert "approval" not in dict(waiting(recorded))


def test_a_review_falls_due_when_its_work_is_done(recorded):
    recorded.add("review", after=[recorded.add()])
    recorded.clock.advance(500)
    assert waiting(recorded) == []
    recorded.finish()
    recorded.clock.advance(20)
    (item,) = recorded.view()["waiting"]
    assert (item["kind"], item["age_seconds"]) == ("review", 20)
    run, *_ = recorded.start("review")
    recorded.report(run, "idle")
    assert waiting(recorded) == [("review", f"pdx attach {run}")]


def test_the_end_of_a_turn_is_not_the_end_of_a_run(recorded):
    task = recorded.add("design")
    run = recorded.launch("design", task_id=task)
    assert waiting(recorded) == [("dialog", f"pdx attach {run}")]
    recorded.report(run, "working")
    token = recorded.do(claims.claim, run, "global", "design").fencing_token
    assert (waiting(recorded), recorded.row(task)["run"]["state"]) == ([], "working")
    recorded.report(run, "idle")
    assert waiting(recorded) == [("input", f"pdx attach {run}")]
    assert recorded.row(task)["run"]["state"] == "idle"
    recorded.do(claims.complete, run, task, token, {})
    recorded.end(run)
    assert (waiting(recorded), recorded.row(task)["run"]["state"]) == ([], "ended")


def test_a_pause_outlasts_its_alert_under_the_same_key(recorded):
    recorded.launch("triage")
    task = recorded.add("execute", scope_id=(repo := recorded.repo("shop")))
    recorded.end(recorded.launch("execute", repo))
    recorded.do(setbacks.harness_refused, "claude", Verdict("login", "No key."), 60)
    (alert,) = recorded.view()["waiting"]
    recorded.finish("escalate")
    (pause,) = recorded.view()["waiting"]
    assert (alert["kind"], pause["kind"], pause["key"]) == ("alert", "pause", alert["key"])
    assert alert["command"] == pause["command"] == "pdx resume"
    assert recorded.row(task)["why"] == "claude is paused"


def test_a_budget_names_the_command_that_raises_it(recorded):
    task = recorded.add()
    recorded.do(budgets.place, Budgets(), budgets.BudgetStop("chain_usd", task, 5.0, task), task)
    assert waiting(recorded) == [("alert", "pdx budget raise chain_usd 10")]
    assert recorded.row(task)["why"] == "held by a budget"


def test_a_planned_task_says_why_it_waits(recorded):
    first, second = recorded.add(title="First"), recorded.add()
    after, gated = recorded.add(after=[first]), recorded.add(gate_on=[first])
    whys = [recorded.row(task)["why"] for task in (first, second, after, gated)]
    assert whys == ["next in line", "in line", "after First", "gated on First"]
    recorded.launch("triage", task_id=first)
    assert [recorded.row(t)["why"] for t in (first, second)] == [
        "toil is starting",
        "toil is busy here",
    ]
    recorded.do(pauses.pause, pauses.BOX, "Paused by hand")
    assert recorded.row(second)["why"] == "the box is paused"
    assert waiting(recorded) == [("pause", "pdx resume")]


def test_lamps_are_lit_or_dark_only_on_evidence(recorded):
    recorded.paths.user.mkdir(exist_ok=True)
    rule = 'capability = "execute"\nkind = "report"\nrequired = true\ntitle = "T"\nbody = "B"'
    (recorded.paths.user / "artifacts.toml").write_text(f"[[artifacts]]\n{rule}")
    build, land = recorded.add_landing(recorded.repo("shop"), "Build")

    def lamps(task):
        marks = {"lit": "+", "dark": "-", "unobserved": "?"}
        return "".join(marks[state] for state in recorded.row(task.id)["lamps"].values())

    assert lamps(build) == "-?-?-"
    held = recorded.start("execute", build.scope_id)
    assert lamps(build) == "++-?-"
    recorded.do(artifacts.add, *held, "report", "Report", "Done.")
    recorded.do(claims.complete, *held, {})
    recorded.start("land", land.scope_id, kind="command")
    recorded.event("land.checked", task_id=land.id, passed=False)
    assert (lamps(build), lamps(land)) == ("+++--", "+??--")
    recorded.event("land.checked", task_id=land.id, passed=True)
    recorded.event("land.landed", task_id=land.id, commit="abc", trunk="main")
    assert (lamps(build), lamps(land)) == ("+++++", "+??++")
    # An earlier landing says nothing about work that came after it.
    recorded.add("execute", scope_id=build.scope_id)
    late = recorded.task(recorded.start("execute", build.scope_id)[1])
    assert lamps(late)[-2:] == "?-"


def test_two_live_runs_on_one_file_of_one_repo_are_marked(recorded):
    shop, api = recorded.repo("shop"), recorded.repo("api")
    scopes = [recorded.add_landing(shop, "One")[0].scope_id, shop, api]
    for scope in scopes[1:]:
        recorded.add("execute", scope_id=scope)
    started = [recorded.start("execute", scope) for scope in scopes]
    for number, (run, *_) in enumerate(started):
        recorded.wrote(run, "src/a.py", f"src/own{number}.py")

    assert [recorded.row(task)["run"]["clashes"] for _, task, _ in started] == [
        ["src/a.py"],
        ["src/a.py"],
        [],
    ]
    (clash,) = recorded.view()["clashes"]
    first = recorded.do(runs.get, started[0][0])
    (src,) = recorded.do(agents.tree, first, {clash["path"]: clash["run_ids"]})
    assert [(leaf["name"], leaf["also_written_by"]) for leaf in src["children"]] == [
        ("a.py", [started[1][0]]),
        ("own0.py", []),
    ]
    recorded.end(first.id)
    assert recorded.view()["clashes"] == []


def test_an_unknown_cost_is_not_zero(recorded):
    recorded.spend(recorded.launch("triage"), None)
    assert phrases.today(recorded.view()["today"]) == "cost today unknown"
    recorded.spend(recorded.launch("triage"), 1.5)
    assert phrases.today(recorded.view()["today"]) == "$1.50 + 1 unpriced run today"


def test_kept_worktrees_and_unread_messages_are_noted(recorded):
    build, _ = recorded.add_landing(recorded.repo("shop"), "Build")
    recorded.do(claims.fail, *(held := recorded.start("execute", build.scope_id)), "No.")
    recorded.end(held[0])
    recorded.do(worktrees.keep, build.scope_id, "it has uncommitted files")
    recorded.do(messages.send, text="Hello.", sender="person", role="pandora")
    kept, unread = phrases.notes(recorded.view())
    assert kept.endswith(f"{build.scope_id.rpartition('/')[2]}: it has uncommitted files")
    assert unread == "Unread messages: 1 for pandora"


def test_a_flood_hides_no_other_queue_and_is_counted(recorded):
    for _ in range(8):
        recorded.add("intake")
        recorded.add("escalate")
    late = recorded.add("execute", scope_id=recorded.repo("shop"), title="Straße")
    view = recorded.view(limit=3)
    assert late in [row["id"] for row in view["planned"]]
    assert (len(view["planned"]), view["counts"]["planned"]) == (3, 9)
    assert (len(view["waiting"]), view["counts"]["waiting"]) == (3, 8)
    for wanted in ({"search": "STRASSE"}, {"scope": str(recorded.repos / "shop")}):
        assert [row["id"] for row in recorded.view(**wanted)["planned"]] == [late]


def test_finished_history_costs_nothing(recorded):
    """Counted in SQLite's own steps, which load does not change."""

    def steps_with(finished):
        with recorded.store.write() as tx:
            tx.run(
                """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :many)
                   INSERT INTO tasks (id, scope_id, capability, status, fencing_token, attempts,
                       claim_sequence, max_attempts, chain_id, depth, origin, blockers, title, body,
                       created_by_run_id, created_at, updated_at, completed_at, result_json)
                   SELECT :many || '-' || i, 'global', 'escalate', 'done', 1, 1, 1, 3, :chain, 0,
                       'person', 0, 'Old', '', 'run_pdx_system', :now, :now, :now, '{}' FROM n""",
                {"many": finished, "now": tx.stamp, "chain": chain},
            )
        steps = []
        tx.db.set_progress_handler(lambda: steps.append(1), 20)
        recorded.view()
        tx.db.set_progress_handler(None, 0)
        return len(steps)

    recorded.add(after=[chain := recorded.add()])
    recorded.start("triage")
    assert steps_with(1000) * 1.1 > steps_with(10_000)
