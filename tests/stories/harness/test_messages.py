"""Messages reach idle, busy and headless agents, and never through the keyboard."""

import json

import psutil
import pytest

from pdx.harness.hooks.waiter import NOTICE
from tests.support.cli import InProcess
from tests.support.harness import pinned
from tests.support.harness.model import say, shell
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness


def waiters(box):
    found = []
    for process in box.processes():
        try:
            if any(word.endswith("waiter.py") for word in process.cmdline()):
                found.append(process)
        except psutil.Error:
            continue
    return found


def test_fifty_messages_arrive_once_each_and_a_two_line_draft_survives(scripted, box):
    pandora, tell = scripted.open(), InProcess(box).run
    scripted.type("half a thought", "C-j", "and its second line")
    scripted.wait(lambda: "and its second line" in box.screen(), "the draft")

    sent = []
    # More single wakes in a row than Claude's limit, then bursts.
    for burst in [1] * 15 + [20, 15]:
        for _ in range(burst):
            sent.append(f"message {len(sent)}\nin two lines")
            tell("pdx", "tell", "pandora", sent[-1])
        scripted.wait(lambda: len(pandora.heard) >= len(sent), f"{len(sent)} messages")
        scripted.wait_for_activity(pandora, "idle")

    assert len(sent) == 50
    assert pandora.heard == sent
    read = [event["message_id"] for event in scripted.events("message.read")]
    assert len(read) == len(set(read)) == 50
    assert "half a thought" not in pandora.request.conversation
    scripted.wait(lambda: len(waiters(box)) == 1, "exactly one waiter")

    scripted.type("Enter")
    scripted.wait(lambda: "half a thought" in pandora.request.news, "the draft to be sent")
    assert "half a thought\nand its second line" in pandora.request.news


def test_a_wake_that_the_agent_ignores_leaves_the_message_pending(scripted, box):
    @scripted.part
    def pandora(me):
        yield from me.until_told()
        yield say("Not now.")

    her = scripted.open()
    box.run("pdx", "tell", "pandora", "first")
    scripted.wait(lambda: "Not now." in box.screen(), "her to ignore it")
    box.run("pdx", "tell", "pandora", "second")

    scripted.wait(lambda: len(her.heard) >= 2, "both messages")
    assert her.heard == ["first", "second"]


def test_a_woken_turn_that_a_person_interrupts_can_be_woken_again(scripted, box):
    started = box.root / "tmp" / "started"

    @scripted.part
    def pandora(me):
        yield from me.until_told()
        yield from me.inbox()
        yield shell(f"touch {started}; sleep 200")

    her = scripted.open()
    box.run("pdx", "tell", "pandora", "first")
    scripted.wait(started.exists, "the long command")
    box.run("pdx", "tell", "pandora", "second")
    scripted.type("Escape")

    scripted.wait(lambda: len(her.heard) == 2, "both messages")


def test_a_headless_agent_hears_after_a_tool_call_and_before_it_stops(scripted, box):
    @scripted.part
    def war(me):
        yield from me.claim()
        box.run("pdx", "tell", me.run, "while you work")
        yield from me.sh("true")
        assert NOTICE in me.request.news
        yield from me.inbox()
        assert NOTICE not in me.request.news
        yield from me.finish()
        box.run("pdx", "tell", me.run, "one more thing")
        yield say("Finished.")

    scripted.open()
    scripted.wait_for_task(scripted.execute())
    (worker,) = scripted.cast("war")
    scripted.wait_for_exit(worker)

    assert worker.heard == ["while you work", "one more thing"]


def test_the_same_session_is_woken_after_the_daemon_is_killed(scripted, box):
    pandora = scripted.open()
    scripted.kill_daemon()
    box.run("pdx", "tell", "pandora", "still there?")
    box.open()

    scripted.wait(lambda: pandora.heard, "the message")
    assert pandora.heard == ["still there?"]
    assert scripted.cast("pandora") == [pandora]


@pinned.ALSO_ON_THE_OLDEST
def test_a_cleared_conversation_is_still_woken_and_still_counted(scripted, box):
    scripted.configure()
    pandora = scripted.open()
    (before,) = box.sql("SELECT session_id FROM runs WHERE id = ?", pandora.run)
    command = "/clear" if scripted.kind == "claude" else "/new"
    scripted.type(command)
    scripted.wait(lambda: command in box.screen(), "the typed command")
    scripted.type("Enter")
    scripted.wait(
        lambda: box.sql("SELECT session_id FROM runs WHERE id = ?", pandora.run) != [before],
        "a new session",
    )
    box.run("pdx", "tell", "pandora", "hello again")

    scripted.wait(lambda: pandora.heard == ["hello again"], "the message")
    scripted.wait_for_activity(pandora, "idle")
    total = scripted.price * len(pandora.requests)
    scripted.wait(
        lambda: (scripted.usage(pandora).cost_usd or 0) >= total - 1e-6, "the cost so far"
    )
    scripted.wait(
        lambda: scripted.usage(pandora).responses == len(pandora.requests), "each response"
    )
    # Claude also pays for naming each conversation.
    assert scripted.usage(pandora).cost_usd <= total + 2 * scripted.price + 1e-6


# No hook of Codex can open a dialog.
@pinned.NOT_ON_CODEX
def test_no_key_reaches_a_dialog_and_the_message_follows_it(scripted, box):
    # The person's own hook or extension asks before one command.
    if scripted.kind == "claude":
        ask = {"hookEventName": "PreToolUse", "permissionDecision": "ask"}
        answer = json.dumps({"hookSpecificOutput": {**ask, "permissionDecisionReason": "Ship it?"}})
        hook = {
            "type": "command",
            "command": f"if grep -q 'touch shipped'; then echo '{answer}'; fi",
        }
        theirs = {"hooks": {"PreToolUse": [{"hooks": [hook]}]}}
        pinned.write_json(box.home / ".claude" / "settings.json", theirs)
    else:
        pinned.add_pi_extension(
            box,
            'pi.on("tool_call", async (event, ctx) => ({ block:'
            '  event.input.command.includes("shipped") && !(await ctx.ui.confirm("Ship it?", ""))'
            "}));",
        )
    marker = box.root / "tmp" / "shipped"

    @scripted.part
    def pandora(me):
        yield shell(f"cd {marker.parent} && touch shipped")

    box.open()
    scripted.ask("Go ahead.")
    scripted.wait(lambda: "Ship it?" in box.screen(), "the dialog")
    (her,) = scripted.cast("pandora")
    scripted.wait_for_activity(her, "waiting")
    box.run("pdx", "tell", "pandora", "during the dialog")
    # The supervisor has plainly made passes since, and left the dialog alone.
    scripted.parts["war"] = just_complete
    scripted.wait_for_task(scripted.execute())
    assert "Ship it?" in box.screen()
    assert her.heard == []

    scripted.type("Escape")
    scripted.wait(lambda: her.heard == ["during the dialog"], "the message")
    assert not marker.exists()
