"""Runs that wait for an approval, in a whole box."""

import json

from tests.support import fagent
from tests.support.fagent import do, on

CALL = json.dumps({"tool_name": "Bash", "tool_input": {"command": "make deploy"}})
ASK = do(
    "run", argv=["pdx", "hook", "--run", "{run}", "--ask-seconds", "600", "PreToolUse"], stdin=CALL
)


def test_unanswered_approvals_hold_up_no_other_work_and_one_answer_frees_them_all(box):
    repo = box.repo()
    fagent.install(box, on("execute", ASK, title="Deploy"))
    box.open("--max-afk", "2")
    flags = ("--to", "execute", "--in", repo, "--worktree")
    asking = [box.add(f"Deploy {number}", *flags) for number in range(4)]
    box.wait(lambda: len(box.sql("SELECT 1 FROM approvals")) == 4, "four requests")

    box.wait_for_task(box.add("Other work", *flags), "done")

    (item,) = box.json("pdx", "status", "--json")["waiting"]
    assert len(item["also"]) == 3
    box.run("pdx", "approve", item["id"], "--always")
    for task in (*asking, box.add("Deploy later", *flags)):
        box.wait_for_task(task, "done")
    assert box.sql("SELECT status FROM approvals") == [{"status": "approved"}] * 4
    assert len(box.sql("SELECT 1 FROM events WHERE type = 'gate.allowed'")) == 1
