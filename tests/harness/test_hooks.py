import json

import pytest

from pdx.harness.hooks.waiter import NOTICE, WANTED
from pdx.store.messaging import messages
from pdx.store.records import runs
from pdx.store.supervision import launches
from pdx.system.files import private_dir
from tests.support.cli import InProcess
from tests.support.store import StoreDriver


class Session:
    """A launched run of Toil, whose harness is played by the test."""

    def __init__(self, box, mode):
        self.driver, self.cli = StoreDriver(box.paths.data), InProcess(box)
        self.id = self.driver.run(mode=mode, harness_kind="claude", cwd=str(box.root))
        self.files = box.paths.run_files(self.id)
        private_dir(self.files.dir)
        run = self.driver.do(runs.get, self.id)
        self.driver.do(launches.intend, run, capability="triage", name="toil", for_task_id=None)

    def hook(self, event, **facts):
        printed = self.cli.run("pdx", "hook", "--run", self.id, event, stdin=json.dumps(facts))
        return json.loads(printed.stdout or "{}")

    def tell(self):
        self.driver.do(messages.send, text="Hello", sender="person", run_id=self.id)

    @property
    def launch(self):
        return self.driver.do(launches.get, self.id)


@pytest.fixture
def headless(box):
    return Session(box, "afk")


@pytest.fixture
def interactive(box):
    return Session(box, "hitl")


def test_events_move_the_activity_and_a_new_session_is_recorded(interactive):
    seen = []
    for event, facts in [
        ("SessionStart", {"source": "startup", "session_id": "one", "transcript_path": "/one"}),
        ("SessionStart", {"source": "compact", "session_id": "one", "transcript_path": "/one"}),
        ("PermissionRequest", {}),
        ("Interrupt", {}),
        ("UserPromptSubmit", {}),
        ("Stop", {}),
        ("SessionStart", {"source": "clear", "session_id": "two", "transcript_path": "/two"}),
    ]:
        assert interactive.hook(event, **facts) == {}
        seen.append(interactive.launch.activity)

    assert seen == ["working", "working", "waiting", "idle", "working", "idle", "idle"]
    run = interactive.launch.run
    assert (run.session_id, run.session_log_path) == ("two", "/two")


def test_a_written_file_is_recorded_once_by_its_absolute_path(headless):
    for event, tool, arguments in [
        ("PostToolUse", "Write", {"file_path": "/repo/a.py"}),
        ("PostToolUse", "edit", {"path": "src/../a.py"}),
        ("PostToolUse", "write", {"path": "@b.py"}),
        ("PostToolUse", "Read", {"file_path": "/repo/read.py"}),
        ("PostToolUseFailure", "Write", {"file_path": "/repo/failed.py"}),
    ]:
        headless.hook(event, tool_name=tool, tool_input=arguments, cwd="/repo")

    wrote = headless.driver.sql("SELECT payload_json FROM events WHERE type = 'run.wrote'")
    paths = [json.loads(row["payload_json"])["path"] for row in wrote]
    assert paths == ["/repo/a.py", "/repo/b.py"]


def test_a_subagent_is_not_told_of_its_parents_messages(headless):
    headless.tell()
    assert headless.hook("PostToolUse", agent_id="helper") == {}
    assert headless.hook("PostToolUse")["hookSpecificOutput"]["additionalContext"] == NOTICE


def test_a_headless_run_is_held_once_for_each_new_message(headless):
    assert headless.hook("Stop") == {}
    for _ in range(2):
        headless.tell()
        assert headless.hook("Stop") == {"decision": "block", "reason": NOTICE}
        assert headless.hook("Stop") == {}


def test_an_interactive_turn_that_ends_with_unread_messages_asks_for_a_wake(interactive):
    interactive.tell()
    assert interactive.hook("Stop") == {}
    assert (interactive.files.dir / WANTED).exists()


def test_an_interactive_login_failure_reaches_a_person(interactive):
    said = "Not logged in · Please run /login"
    interactive.hook("StopFailure", error="authentication_failed", last_assistant_message=said)

    (alert,) = interactive.driver.alerts()
    assert alert["kind"] == "login_failure"
    assert said in alert["body"]


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"tool_name": "Bash", "tool_input": "ls"}'])
def test_a_call_that_cannot_be_read_is_denied_outright(headless, stdin):
    answer = headless.cli.json("pdx", "hook", "--run", headless.id, "PreToolUse", stdin=stdin)
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_with_no_store_a_call_is_denied_and_other_events_never_exit_2(box):
    cli, call = InProcess(box), json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}})

    answer = cli.json("pdx", "hook", "--run", "run_a", "PreToolUse", stdin=call)

    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert cli.run("pdx", "hook", "--run", "run_a", "Stop", check=False).returncode == 1


def test_a_paused_box_denies_the_call_and_ends_the_turn(headless):
    headless.cli.run("pdx", "pause")
    answer = headless.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert (answer["hookSpecificOutput"]["permissionDecision"], answer["continue"]) == (
        "deny",
        False,
    )
