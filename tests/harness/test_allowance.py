"""Past the day's budget, Pandora answers a person but cannot keep herself going."""

import json
import time

import pytest

from pdx.harness.hooks.waiter import NOTICE
from pdx.harness.usage.spending import RESIDENT_CALLS
from pdx.store.messaging import messages
from pdx.store.records import runs
from pdx.store.supervision import launches, spending
from pdx.system.files import private_dir
from tests.support.cli import InProcess
from tests.support.store import StoreDriver


class Overspent:
    def __init__(self, box):
        self.driver, self.cli = StoreDriver(box.paths.data), InProcess(box)
        self.id = self.driver.run("pandora", mode="hitl", harness_kind="claude", cwd=str(box.root))
        private_dir(box.paths.run_files(self.id).dir)
        self.driver.clock.now, do = time.time(), self.driver.do
        do(
            launches.intend,
            do(runs.get, self.id),
            capability="escalate",
            name="p",
            for_task_id=None,
        )
        do(spending.record, do(launches.get, self.id), dict.fromkeys(spending.COUNTS, 100), "m")

    def hook(self, event, **facts):
        printed = self.cli.run("pdx", "hook", "--run", self.id, event, stdin=json.dumps(facts))
        return json.loads(printed.stdout or "{}")

    def may_call(self):
        answer = self.hook("PreToolUse", tool_name="Bash", tool_input={"command": "pithos inbox"})
        return answer["hookSpecificOutput"]["permissionDecision"] == "allow"

    def tell(self, sender):
        self.driver.do(messages.send, text="Hello", sender=sender, role="pandora")


@pytest.fixture
def her(box):
    return Overspent(box)


def test_turns_that_no_person_began_share_one_allowance(her):
    allowed = 0
    for prompt in [NOTICE, "", "<task-notification>done</task-notification>"] * 8:
        her.tell(f"pandora ({her.id})")
        her.hook("UserPromptSubmit", prompt=prompt)
        allowed += her.may_call()
        her.hook("Stop")
    assert allowed == RESIDENT_CALLS


@pytest.mark.parametrize("how", ["types", "sends"])
def test_a_person_is_answered_after_the_allowance_has_run_out(her, how):
    assert [her.may_call() for _ in range(RESIDENT_CALLS + 1)][-2:] == [True, False]
    if how == "types":
        her.hook("UserPromptSubmit", prompt="What happened?")
    else:
        her.tell("person")
    assert her.may_call()
