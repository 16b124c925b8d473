"""A message is stored, and delivered only when it has been read."""

import sys

from tests.support import fagent
from tests.support.fagent import do, on

# Loses the first line typed at it, as a busy terminal program may.
FORGETFUL = """
import subprocess, sys
print("ready", flush=True)
sys.stdin.readline()
print("dropped", flush=True)
for _ in sys.stdin:
    with open(sys.argv[1], "a") as log:
        subprocess.run(["pithos", "inbox"], stdout=log)
"""


def unread(box):
    return [row["text"] for row in box.sql("SELECT text FROM messages WHERE state = 'unread'")]


def test_messages_stay_pending_through_a_dropped_wake_and_are_read_once(box):
    log = box.root / "inbox.jsonl"
    harness = {"kind": "command", "argv": [sys.executable, "-c", FORGETFUL, str(log)]}
    box.write_config("agents.toml", {"agents": {"pandora": {"harness": harness}}})
    box.open()

    box.run("pdx", "tell", "pandora", "first\nof two; $(lines)")
    box.wait(lambda: "dropped" in box.screen(), "the first wake to be lost")
    assert unread(box) == ["first\nof two; $(lines)"]
    box.run("pdx", "tell", "pandora", "second")

    box.wait(lambda: log.exists() and "second" in log.read_text(), "both to be read")
    assert log.read_text().count(r'"text":"first\nof two; $(lines)"') == 1
    assert unread(box) == []


def test_every_escalation_is_announced_even_while_another_waits(box):
    agents = fagent.install(box)
    box.open()
    for count in (1, 2):
        task = box.add(f"Question {count}", "--to", "escalate")
        assert task in agents.wait_for("message", count=count, role="pandora")["text"]


def test_a_retry_inherits_what_its_task_was_told(box):
    go = box.root / "go"
    agents = fagent.install(
        box, on("triage", do("wait", path=go), do("exit", code=1, first=1), do("inbox"))
    )
    box.open()
    task = box.add("Work")
    first = agents.wait_for("claim")["run_id"]

    box.run("pdx", "tell", task, "Use the v2 API.")
    go.touch()

    read = agents.wait_for("message", role="toil")
    assert (read["text"], read["run_id"] != first) == ("Use the v2 API.", True)


def test_a_message_that_its_run_never_read_goes_to_pandora(box):
    agents = fagent.install(box, on("triage", do("wait", path=box.root / "go")))
    box.open()
    box.add("Work")
    run = agents.wait_for("claim")["run_id"]

    box.run("pdx", "tell", run, "Too late.")
    (box.root / "go").touch()

    assert "Too late." in agents.wait_for("message", role="pandora")["text"]
    assert "pdx tell toil" in box.error("pdx", "tell", run, "Hello?")["message"]
    assert "'pandora'" in box.error("pdx", "tell", "pandorra", "Hello?")["message"]


def test_an_agents_message_to_an_idle_role_reaches_pandora_and_a_person_is_warned(box):
    tell = do("run", argv=["pdx", "tell", "war", "The API has moved."])
    agents = fagent.install(box, on("triage", tell))
    box.open()

    box.add("Work")

    assert "The API has moved." in agents.wait_for("message", role="pandora")["text"]
    assert "no run and no work" in box.run("pdx", "tell", "war", "Mine.").stdout
    assert "Unread messages: 1 for war" in box.run("pdx", "status").stdout
