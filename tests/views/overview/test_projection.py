import pytest

from pdx.config.sections.budgets import Budgets
from pdx.domain.launches import Verdict
from pdx.store import (
    alerts,
    approvals,
    artifacts,
    budgets,
    claims,
    messages,
    pauses,
    repair,
    runs,
    setbacks,
    worktrees,
)
from pdx.views.overview import agents, words
from tests.support.office import Office


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "data")


def waiting(office):
    return [(item["kind"], item["command"]) for item in office.view()["waiting"]]


def test_a_failure_waits_with_the_command_that_repairs_it(office):
    task = office.add()
    later = office.add(after=[task])
    office.fail()
    office.clock.advance(90)

    (item,) = office.view()["waiting"]

    assert (item["alert_kind"], item["age_seconds"]) == ("task_failed", 90)
    assert item["command"] == f"pdx task replay {task} --reason retry"
    assert office.row(later)["why"] == "stuck behind failed: A task"
    office.do(repair.replay_by_person, task, "retry")
    assert waiting(office) == []


def test_an_alert_with_nothing_to_replay_says_how_to_read_it(office):
    alert = office.do(alerts.raise_alert, "run_stalled", "No progress", "Look at it.")
    assert waiting(office) == [("alert", f"pithos task inspect {alert.id}")]


def test_an_escalation_keeps_its_key_when_pandora_takes_it_up(office):
    office.add("escalate")
    (before,) = office.view()["waiting"]
    held = office.start("escalate")
    view = office.view()
    assert ([item["key"] for item in view["waiting"]], view["moving"]) == ([before["key"]], [])
    office.do(claims.complete, *held, {})
    office.report(held[0], "idle")
    assert waiting(office) == []


def test_an_approval_waits_once_and_until_it_lapses(office):
    office.add("design")
    run, task, _ = office.start("design")
    asked = office.ask(run, seconds=60)
    assert waiting(office) == [("approval", f"pdx approve {asked}")]
    assert office.row(task)["run"]["state"] == "waiting"
    office.clock.advance(61)
    assert office.do(approvals.pending) == []
    assert "approval" not in dict(waiting(office))


def test_a_review_falls_due_when_its_work_is_done(office):
    office.add("review", after=[office.add()])
    office.clock.advance(500)
    assert waiting(office) == []
    office.finish()
    office.clock.advance(20)
    (item,) = office.view()["waiting"]
    assert (item["kind"], item["age_seconds"]) == ("review", 20)
    run, *_ = office.start("review")
    office.report(run, "idle")
    assert waiting(office) == [("review", f"pdx attach {run}")]


def test_the_end_of_a_turn_is_not_the_end_of_a_run(office):
    task = office.add("design")
    run = office.launch("design", task_id=task)
    assert waiting(office) == [("dialog", f"pdx attach {run}")]
    office.report(run, "working")
    token = office.do(claims.claim, run, "global", "design").fencing_token
    assert (waiting(office), office.row(task)["run"]["state"]) == ([], "working")
    office.report(run, "idle")
    assert waiting(office) == [("input", f"pdx attach {run}")]
    assert office.row(task)["run"]["state"] == "idle"
    office.do(claims.complete, run, task, token, {})
    office.end(run)
    assert (waiting(office), office.row(task)["run"]["state"]) == ([], "ended")


def test_a_pause_outlasts_its_alert_under_the_same_key(office):
    office.launch("triage")
    task = office.add("execute", scope_id=(repo := office.repo("shop")))
    office.end(office.launch("execute", repo))
    office.do(setbacks.harness_refused, "claude", Verdict("login", "No key."), 60)
    (alert,) = office.view()["waiting"]
    office.finish("escalate")
    (pause,) = office.view()["waiting"]
    assert (alert["kind"], pause["kind"], pause["key"]) == ("alert", "pause", alert["key"])
    assert alert["command"] == pause["command"] == "pdx resume"
    assert office.row(task)["why"] == "claude is paused"


def test_a_budget_names_the_command_that_raises_it(office):
    task = office.add()
    office.do(budgets.place, Budgets(), budgets.Hold("chain_usd", task, 5.0, task), task)
    assert waiting(office) == [("alert", "pdx budget raise chain_usd 10")]
    assert office.row(task)["why"] == "held by a budget"


def test_a_planned_task_says_why_it_waits(office):
    first, second = office.add(title="First"), office.add()
    after, gated = office.add(after=[first]), office.add(gate_on=[first])
    whys = [office.row(task)["why"] for task in (first, second, after, gated)]
    assert whys == ["next in line", "in line", "after First", "gated on First"]
    office.launch("triage", task_id=first)
    assert [office.row(t)["why"] for t in (first, second)] == [
        "toil is starting",
        "toil is busy here",
    ]
    office.do(pauses.pause, pauses.BOX, "Paused by hand")
    assert office.row(second)["why"] == "the box is paused"
    assert waiting(office) == [("pause", "pdx resume")]


def test_lamps_are_lit_or_dark_only_on_evidence(office):
    office.paths.user.mkdir(exist_ok=True)
    rule = 'capability = "execute"\nkind = "report"\nrequired = true\ntitle = "T"\nbody = "B"'
    (office.paths.user / "artifacts.toml").write_text(f"[[artifacts]]\n{rule}")
    build, land = office.add_landing(office.repo("shop"), "Build")

    def lamps(task):
        marks = {"lit": "+", "dark": "-", "unobserved": "?"}
        return "".join(marks[state] for state in office.row(task.id)["lamps"].values())

    assert lamps(build) == "-?-?-"
    held = office.start("execute", build.scope_id)
    assert lamps(build) == "++-?-"
    office.do(artifacts.add, *held, "report", "Report", "Done.")
    office.do(claims.complete, *held, {})
    office.start("land", land.scope_id, kind="command")
    office.event("land.checked", task_id=land.id, passed=False)
    assert (lamps(build), lamps(land)) == ("+++--", "+??--")
    office.event("land.checked", task_id=land.id, passed=True)
    office.event("land.landed", task_id=land.id, commit="abc", trunk="main")
    assert (lamps(build), lamps(land)) == ("+++++", "+??++")
    # An earlier landing says nothing about work that came after it.
    office.add("execute", scope_id=build.scope_id)
    late = office.task(office.start("execute", build.scope_id)[1])
    assert lamps(late)[-2:] == "?-"


def test_two_live_runs_on_one_file_of_one_repo_are_marked(office):
    shop, api = office.repo("shop"), office.repo("api")
    scopes = [office.add_landing(shop, "One")[0].scope_id, shop, api]
    for scope in scopes[1:]:
        office.add("execute", scope_id=scope)
    started = [office.start("execute", scope) for scope in scopes]
    for number, (run, *_) in enumerate(started):
        office.wrote(run, "src/a.py", f"src/own{number}.py")

    assert [office.row(task)["run"]["clashes"] for _, task, _ in started] == [
        ["src/a.py"],
        ["src/a.py"],
        [],
    ]
    (clash,) = office.view()["clashes"]
    first = office.do(runs.get, started[0][0])
    (src,) = office.do(agents.tree, first, {clash["path"]: clash["run_ids"]})
    assert [(leaf["name"], leaf["also_written_by"]) for leaf in src["children"]] == [
        ("a.py", [started[1][0]]),
        ("own0.py", []),
    ]
    office.end(first.id)
    assert office.view()["clashes"] == []


def test_an_unknown_cost_is_not_zero(office):
    office.spend(office.launch("triage"), None)
    assert words.today(office.view()["today"]) == "cost today unknown"
    office.spend(office.launch("triage"), 1.5)
    assert words.today(office.view()["today"]) == "$1.50 + 1 unpriced run today"


def test_kept_worktrees_and_unread_messages_are_noted(office):
    build, _ = office.add_landing(office.repo("shop"), "Build")
    office.do(claims.fail, *(held := office.start("execute", build.scope_id)), "No.")
    office.end(held[0])
    office.do(worktrees.keep, build.scope_id, "it has uncommitted files")
    office.do(messages.send, text="Hello.", sender="person", role="pandora")
    kept, unread = words.notes(office.view())
    assert kept.endswith(f"{build.scope_id.rpartition('/')[2]}: it has uncommitted files")
    assert unread == "Unread messages: 1 for pandora"


def test_a_flood_hides_no_other_queue_and_is_counted(office):
    for _ in range(8):
        office.add("intake")
        office.add("escalate")
    late = office.add("execute", scope_id=office.repo("shop"), title="Straße")
    view = office.view(limit=3)
    assert late in [row["id"] for row in view["planned"]]
    assert (len(view["planned"]), view["counts"]["planned"]) == (3, 9)
    assert (len(view["waiting"]), view["counts"]["waiting"]) == (3, 8)
    for wanted in ({"search": "STRASSE"}, {"scope": str(office.repos / "shop")}):
        assert [row["id"] for row in office.view(**wanted)["planned"]] == [late]


def test_finished_history_costs_nothing(office):
    """Counted in SQLite's own steps, which load does not change."""

    def steps_with(finished):
        with office.store.write() as tx:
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
        office.view()
        tx.db.set_progress_handler(None, 0)
        return len(steps)

    office.add(after=[chain := office.add()])
    office.start("triage")
    assert steps_with(1000) * 1.1 > steps_with(10_000)
