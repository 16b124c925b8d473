"""Claiming and finishing with the run's own defaults."""

import json

import pytest

from pdx.store import claims
from pdx.store.supervision import endings
from tests.support.cli import InProcess
from tests.support.store import StoreDriver

REPORT = "Rounded once.\n\n$ make test\n214 passed; it's green\n"
WANTS_A_PLAN = {"capability": "triage", "kind": "plan", "required": True, "title": "P", "body": "B"}


class Agent:
    """A run of Toil, with the variables that a launch gives."""

    def __init__(self, box, driver):
        self.cli, self.id = InProcess(box), driver.run()
        self.env = {"PITHOS_RUN_ID": self.id, "PITHOS_SCOPE_ID": "global"}
        self.env["PITHOS_CAPABILITY"] = "triage"

    def __call__(self, *words, stdin=None):
        done = self.cli.run("pithos", "task", *words, stdin=stdin, env=self.env, check=False)
        return json.loads(done.stderr)["error"] if done.returncode else json.loads(done.stdout)


@pytest.fixture
def driver(box):
    return StoreDriver(box.paths.data)


@pytest.fixture
def toil(box, driver):
    return Agent(box, driver)


def test_a_claim_needs_no_flags_and_gives_the_title_and_the_body(driver, toil):
    task = driver.add(title="Plan it", body="All of it.")
    claimed = toil("claim")["task"]
    assert (claimed["id"], claimed["title"], claimed["body"]) == (task, "Plan it", "All of it.")
    assert toil("inspect", "--json")["task"]["id"] == task
    assert "already holds" in toil("claim")["message"]


def test_a_script_that_claims_gets_the_task_that_the_box_claimed_for_it(driver, toil):
    first, second = driver.add(), driver.add()
    given = driver.do(claims.claim, toil.id, "global", "triage", at_launch=True)

    claimed = toil("claim", "--scope", "global", "--capability", "triage")["task"]

    assert (claimed["id"], claimed["token"]) == (first, given.fencing_token)
    assert (driver.task(first).attempts, driver.task(second).status) == (1, "queued")
    assert "already holds" in toil("claim", "--task", second)["message"]
    assert toil("complete", first, "--token", claimed["token"])["task"]["status"] == "done"
    assert toil("claim")["task"]["id"] == second


def test_a_claim_by_name_takes_only_what_could_be_claimed(driver, toil):
    first, second = driver.add(), driver.add()
    for other in (driver.add(after=[first]), driver.add("clarify")):
        assert toil("claim", "--task", other)["code"] == "NO_CLAIMABLE_WORK"
    assert toil("claim", "--task", second)["task"]["id"] == second


@pytest.mark.parametrize("how", [(REPORT, None), ("-", REPORT)], ids=["as text", "piped"])
def test_one_call_completes_and_keeps_the_report(driver, toil, how):
    task = driver.add()
    toil("claim")

    assert toil("complete", "--report", how[0], stdin=how[1])["task"]["status"] == "done"

    shown = toil("inspect", task, "--json")
    (report,) = shown["artifacts"]
    assert (report["kind"], report["title"], report["body"]) == ("report", "Rounded once.", REPORT)
    assert shown["task"]["result"] == {"summary": "Rounded once.", "report_id": report["id"]}


def test_a_refused_ending_keeps_no_report_and_its_kind_can_meet_the_contract(box, driver, toil):
    box.write_config("artifacts.toml", {"artifacts": [WANTS_A_PLAN]})
    driver.add()
    toil("claim")
    assert "missing required" in toil("complete", "--report", REPORT)["message"]
    assert driver.sql("SELECT * FROM artifacts") == []
    assert toil("complete", "--kind", "plan", "--report", REPORT)["ok"]


def test_artifacts_and_failing_take_the_same_defaults(driver, toil):
    task = driver.add()
    toil("claim")
    draft = toil("artifact", "add", "--kind", "plan", "--title", "Draft")["artifact"]["id"]
    assert toil("artifact", "reject", draft, "--reason", "Wrong")["ok"]
    assert toil("fail", "--reason", "Which repo?", "--report", REPORT)["task"]["status"] == "failed"
    assert [each["body"] for each in toil("inspect", task, "--json")["artifacts"]] == [REPORT]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["complete", "--report", " "], "empty"),
        (["complete", "--report", "-"], "--report - was given"),
        (["complete", "--report", "-", "--stdin"], "both read stdin"),
        (["complete", "--kind", "plan"], "Add --report"),
        (["fail"], "--reason"),
        (["artifact", "add", "--kind", "plan"], "--title"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(driver, toil, words, cause):
    task = driver.add()
    toil("claim")
    assert cause in toil(*words)["message"]
    assert driver.task(task).status == "claimed"


class TestFencing:
    def test_a_run_that_lost_its_task_cannot_finish_it(self, box, driver, toil):
        task = driver.add()
        toil("claim")
        driver.do(endings.cleanup, toil.id, "It was taken for dead.")
        Agent(box, driver)("claim")

        assert toil("complete", "--report", REPORT)["code"] == "STALE_TOKEN"
        assert toil("fail", task, "--reason", "No")["code"] == "STALE_TOKEN"
        assert driver.task(task).status == "claimed"

    def test_a_late_call_cannot_pass_for_a_second_claim_of_the_same_task(self, driver, toil):
        task = driver.add()
        old = toil("claim")["task"]["token"]
        driver.do(claims.give_back, toil.id, task, old, "No space")
        new = toil("claim")["task"]["token"]

        assert "name the task" in toil("complete")["message"]
        assert "Add --token" in toil("complete", task)["message"]
        assert toil("complete", task, "--token", old)["code"] == "STALE_TOKEN"
        assert toil("complete", task, "--token", new)["ok"]

    def test_a_repeated_call_cannot_finish_the_next_task(self, driver, toil):
        driver.add()
        second = driver.add()
        toil("claim")
        toil("complete")
        assert toil("complete")["code"] == "STALE_TOKEN"
        toil("claim")

        assert "name the task" in toil("complete")["message"]
        assert toil("complete", second)["ok"]

    def test_a_wrong_token_or_task_is_not_made_right(self, driver, toil):
        driver.add()
        other = driver.add()
        assert "holds no task" in toil("complete")["message"]
        toil("claim")
        assert toil("complete", "--token", 7)["code"] == "STALE_TOKEN"
        assert toil("complete", other)["code"] == "STALE_TOKEN"

    def test_a_caller_outside_the_run_must_know_the_token(self, driver, toil):
        task = driver.add()
        toil("claim")
        toil.env = {}
        assert "--token" in toil("complete", task, "--run", toil.id)["message"]
