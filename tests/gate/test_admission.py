"""Asks, from the agent's call to the person's answer, with no daemon."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from pdx.config.load import load
from pdx.domain.errors import Invalid
from pdx.gate.admission import admit
from pdx.gate.dry_run import check_argv
from pdx.store.records import runs, scopes
from pdx.store.supervision import approvals, endings, launches
from tests.support.store import StoreDriver
from tests.support.waiting import wait_until


class AdmissionDriver:
    """War at work in a repo, in a store that the box's commands share."""

    def __init__(self, box, pool):
        self.box, self.pool, self.repo = box, pool, box.repo()
        self.driver = StoreDriver(box.paths.data)
        self.do = self.driver.do
        self.scope = self.do(scopes.upsert, "repo", self.repo).id
        self.driver.add("execute", scope_id=self.scope, title="Ship it")
        self.run_id, self.task_id, _ = self.driver.claim("execute", self.scope)
        self.run = self.do(runs.get, self.run_id)
        self.do(launches.intend, self.run, capability="execute", name="war", for_task_id=None)

    def admit(self, command="git push", tool="Bash", cwd=None, seconds=200, run=None, **arguments):
        arguments = {"command": command, **arguments} if tool == "Bash" else arguments
        config, cwd = load(self.box.paths), str(cwd or self.repo)
        return admit(self.driver.store, config, run or self.run, tool, arguments, cwd, seconds)

    def ask(self, *args, **options):
        """Start a call that must wait. Returns its future and its request."""
        before = len(self.do(approvals.pending))
        call = self.pool.submit(self.admit, *args, **options)
        return call, wait_until(lambda: self.do(approvals.pending)[before:])[0]

    def events(self, prefix):
        rows = self.driver.sql("SELECT * FROM events WHERE type LIKE ? ORDER BY seq", f"{prefix}%")
        return [{**row, **json.loads(row["payload_json"])} for row in rows]


@pytest.fixture
def admission(box):
    with ThreadPoolExecutor(8) as pool:
        made = AdmissionDriver(box, pool)
        yield made
        made.do(endings.cleanup, made.run_id, "The test is over.")


def test_an_allowed_call_stores_nothing_and_a_denied_one_is_an_event(admission):
    before = admission.driver.dump()
    assert admission.admit("git status").allowed
    assert admission.driver.dump() == before

    refusal = admission.admit("pdx approve x")
    assert not refusal.allowed
    assert "only a person" in refusal.reason
    assert [(e["rule"], e["task_id"]) for e in admission.events("gate.")] == [
        ("person-only", admission.task_id)
    ]
    assert admission.do(approvals.pending) == []


def test_an_ask_waits_and_is_approved_once(admission):
    call, request = admission.ask()
    assert (request.role, request.task_id, request.rule) == ("war", admission.task_id, "push")
    assert (request.detail, request.cwd) == ("git push", str(admission.repo))
    assert admission.do(launches.get, admission.run_id).activity == "waiting"
    assert not call.done()

    admission.do(approvals.decide, request.id, approve=True, by="web")
    assert call.result().allowed
    assert admission.do(launches.get, admission.run_id).activity == "working"
    steps = [(e["type"], e["approval_id"], e["decided_by"]) for e in admission.events("approval.")]
    assert steps == [
        ("approval.requested", request.id, None),
        ("approval.approved", request.id, "web"),
    ]
    assert not admission.admit(seconds=0).allowed
    with pytest.raises(Invalid, match="it is approved"):
        admission.do(approvals.decide, request.id, approve=False)


def test_always_covers_that_exact_call_in_that_scope_until_revoked(admission):
    call, request = admission.ask(description="Push")
    admission.do(approvals.decide, request.id, approve=True, always=True)
    assert call.result().allowed
    assert admission.admit(description="Other words", seconds=0).allowed

    elsewhere = admission.do(runs.get, admission.driver.run("toil"))
    assert not admission.admit("git push origin x", seconds=0).allowed
    assert not admission.admit(cwd=admission.repo / "sub", seconds=0).allowed
    assert not admission.admit(run=elsewhere, seconds=0).allowed

    admission.do(approvals.revoke, request.id)
    assert not admission.admit(seconds=0).allowed


def test_a_later_deny_rule_beats_a_standing_approval(admission):
    call, request = admission.ask()
    admission.do(approvals.decide, request.id, approve=True, always=True)
    call.result()
    admission.box.write_config(
        "supervisor.toml", '[[gate.rules]]\ndecision = "deny"\nrule = "push"\n'
    )
    assert "gate.rules[1]" in admission.admit().reason


def test_no_answer_in_time_is_a_denial_that_says_why(admission):
    admission.box.write_config("supervisor.toml", {"gate": {"approval_seconds": 0.2}})
    refusal = admission.admit()
    assert not refusal.allowed
    assert "nobody answered" in refusal.reason
    assert admission.events("approval.")[-1]["type"] == "approval.expired"


def test_an_answer_that_comes_too_late_is_refused(admission):
    admission.box.write_config("supervisor.toml", {"gate": {"approval_seconds": 0.2}})
    assert not admission.admit().allowed
    [request] = admission.do(approvals.recent, 1)
    with pytest.raises(Invalid, match="no longer waits"):
        admission.do(approvals.decide, request.id, approve=True)


@pytest.mark.parametrize("jump", [86400, -86400])
def test_a_jump_of_the_clock_leaves_a_request_the_time_that_it_had(admission, jump):
    call, request = admission.ask()
    admission.driver.clock.advance(jump)
    admission.do(approvals.settle_lapsed)

    def left():
        return admission.do(approvals.get, request.id).expires_at - admission.driver.clock.now

    wait_until(lambda: 100 < left() <= 200)
    admission.do(approvals.decide, request.id, approve=True)
    assert call.result().allowed


def test_the_end_of_the_run_is_a_denial(admission):
    call, request = admission.ask()
    admission.do(endings.cleanup, admission.run_id, "It died.")
    assert admission.do(approvals.pending) == []
    assert not call.result().allowed
    assert admission.do(approvals.get, request.id).status == "abandoned"


def test_parallel_asks_are_answered_apart_and_the_run_waits_for_the_last(admission):
    (first, one), (second, two) = admission.ask("git push a"), admission.ask("git push b")
    admission.do(approvals.decide, two.id, approve=True)
    assert second.result().allowed
    assert admission.do(launches.get, admission.run_id).activity == "waiting"
    admission.do(approvals.decide, one.id, approve=False)
    assert not first.result().allowed


def test_an_edit_is_shown_as_a_diff(admission):
    _, request = admission.ask(
        tool="edit", path="/etc/x", edits=[{"oldText": "a\nb", "newText": "a\nc"}]
    )
    assert request.detail.splitlines()[-3:] == [" a", "-b", "+c"]


def test_a_person_reads_and_denies_from_the_command_line(admission, box):
    call, request = admission.ask("git push # \x1b[2J\udcff\n  rule   ordinary")
    shown = box.run("pdx", "approvals").stdout
    assert all(
        text in shown for text in ("war", "Ship it", str(admission.repo), "  |   rule   ordinary")
    )
    assert "\x1b" not in shown
    assert request.id in box.error("pdx", "deny")["message"]

    inside = box.error("pdx", "approve", request.id, env={"PITHOS_RUN_ID": admission.run_id})
    assert "Only a person" in inside["message"]
    box.run("pdx", "deny", request.id.removeprefix("approval_")[:4], "--reason", "Open a PR.")
    assert not call.result().allowed
    assert "Open a PR." in call.result().reason


def test_a_standing_approval_from_the_command_line(admission, box):
    def check():
        return box.json("pdx", "gate", "check", "--cwd", admission.repo, "git push", "--json")[
            "decision"
        ]

    call, request = admission.ask()
    box.run("pdx", "approve", request.id, "--always")
    assert call.result().allowed
    assert check() == "allow"
    listed = box.json("pdx", "approvals", "--standing", "--json")["approvals"]
    assert [each["id"] for each in listed] == [request.id]
    box.run("pdx", "approvals", "--revoke", request.id)
    assert check() == "ask"


def test_gate_check_needs_no_box_and_runs_nothing(box):
    said = box.json("pdx", "gate", "check", "--cwd", box.repo(), "touch marker", "--json")
    assert (said["decision"], said["rule"]) == ("allow", "ordinary")
    assert not list(box.root.rglob("marker"))
    assert not box.paths.data.exists()
    assert "not a directory" in box.error("pdx", "gate", "check", "--cwd", "nope", "ls")["message"]


def test_the_tools_of_a_server_that_the_role_was_given_run_unasked(admission):
    assert not admission.admit(tool="mcp__docs__ping", seconds=0).allowed
    admission.box.write_config(
        "agents.toml", '[mcp_servers.docs]\ncommand = "docs"\n[agents.war]\nmcp.add = ["docs"]\n'
    )
    assert admission.admit(tool="mcp__docs__ping", seconds=0).allowed


def test_a_literal_argv_is_judged_for_a_role_and_a_directory(admission):
    def rule(role, *argv):
        return check_argv(load(admission.box.paths), role, argv, str(admission.repo)).rule

    assert rule("war", "tee", "events.log") == "ordinary"
    assert rule("war", "pdx", "add", "x") == "operator"
    assert rule("pandora", "pdx", "add", "x") == "ordinary"


def in_a_worktree(admission, name, repo=None):
    """The `run` and `cwd` of a second War."""
    path, repo = admission.box.root / name, repo or admission.repo
    admission.box.git(repo, "worktree", "add", "-q", path)
    scope = admission.do(scopes.upsert, "worktree", path, repo).id
    return {"run": admission.do(runs.get, admission.driver.run("war", scope)), "cwd": path}


def test_always_holds_in_every_worktree_and_releases_the_same_call(admission, box):
    one, two, later = (in_a_worktree(admission, name) for name in ("one", "two", "later"))
    stranger = in_a_worktree(admission, "stranger", box.repo("other"))
    line = "cd {cwd} && make deploy"
    first, request = admission.ask(line.format(**one), **one)
    same = [
        admission.ask(line.format(**two), **two),
        admission.ask(line.format(cwd=admission.repo)),
    ]
    others = [
        admission.ask("make deploy x", **two),
        admission.ask(line.format(**stranger), **stranger),
    ]

    answer = box.json("pdx", "approve", request.id, "--always", "--json")

    assert all(call.result().allowed for call in (first, *(call for call, _ in same)))
    assert (answer["approval"]["id"], answer["approval"]["standing"]) == (request.id, True)
    assert [each["id"] for each in answer["approvals"][1:]] == [each.id for _, each in same]
    assert [each.id for each in admission.do(approvals.pending)] == [it.id for _, it in others]
    assert admission.admit(line.format(**later), seconds=0, **later).allowed
    box.run("pdx", "deny", *(each.id for _, each in others))
    box.run("pdx", "approvals", "--revoke", request.id)
    assert not admission.admit(line.format(**later), seconds=0, **later).allowed


def test_always_in_a_worktree_opens_neither_the_persons_checkout_nor_another_place(admission):
    one, deeper = in_a_worktree(admission, "one"), in_a_worktree(admission, "far/away")
    admission.box.write_config(
        "supervisor.toml", '[[gate.rules]]\ndecision = "ask"\ntool = "Write"'
    )

    def write(path, **place):
        return {"tool": "Write", "file_path": str(path), "content": "x", **place}

    for path in (one["cwd"] / "a.txt", "../a.txt"):
        _, request = admission.ask(**write(path, **one))
        admission.do(approvals.decide, request.id, approve=True, always=True)

    assert admission.admit(seconds=0, **write(deeper["cwd"] / "a.txt", **deeper)).allowed
    assert admission.admit(seconds=0, **write("../a.txt", **one)).allowed
    for path in (admission.repo / "a.txt", one["cwd"] / "a.txt", "../a.txt"):
        assert not admission.admit(seconds=0, **write(path, **deeper)).allowed


def test_a_standing_approval_from_the_first_release_still_holds(admission):
    call, request = admission.ask()
    admission.do(approvals.decide, request.id, approve=True, always=True)
    call.result()
    old = json.dumps([{"input": {"command": "git push"}, "tool": "bash"}, str(admission.repo)])
    admission.driver.sql("UPDATE approvals SET fingerprint = ?", sha256(old.encode()).hexdigest())
    assert admission.admit(seconds=0).allowed


@pytest.mark.parametrize(("decision", "status"), [("allow", "approved"), ("deny", "denied")])
def test_a_new_rule_answers_the_requests_that_it_fits(admission, decision, status):
    (call, request), (_, other) = admission.ask("git push"), admission.ask("make deploy")
    admission.box.write_config("supervisor.toml", "not toml")
    rule = {"decision": decision, "command": "git push *"}
    admission.box.write_config("supervisor.toml", {"gate": {"rules": [rule]}})

    assert call.result().allowed == (decision == "allow")
    assert "gate.rules[1]" in call.result().reason
    answered = admission.do(approvals.get, request.id)
    assert (answered.status, answered.decided_by) == (status, "rule")
    assert [each.id for each in admission.do(approvals.pending)] == [other.id]


def test_several_are_answered_at_once_or_none_is(admission, box):
    (first, one), (second, two) = admission.ask("git push a"), admission.ask("git push b")
    assert "nonesuch" in box.error("pdx", "approve", one.id, "nonesuch")["message"]
    assert len(admission.do(approvals.pending)) == 2

    box.run("pdx", "approve", one.id, two.id, one.id, "--reason", "Tag it too.")

    assert first.result().allowed
    assert second.result().allowed
    told = admission.driver.sql("SELECT run_id, text FROM messages")
    assert [(e["run_id"], "Tag it too." in e["text"]) for e in told] == [
        (admission.run_id, True)
    ] * 2
