"""What a person does to a run works the same when that run is confined."""

import psutil
import pytest

from pdx.harness.hooks.waiter import NOTICE
from pdx.sandbox import record
from tests.support import sandboxes
from tests.support.harness.model import INPUT_TOKENS, OUTPUT_TOKENS, say

pytestmark = [pytest.mark.harness, pytest.mark.sandbox]


def pending(scripted):
    sql = "SELECT id FROM approvals WHERE status = 'pending'"
    return scripted.wait(lambda: scripted.box.sql(sql), "an approval")[0]["id"]


def test_an_approval_a_message_a_restart_a_promotion_a_wake_and_a_demotion(scripted, box):
    rules = [{"decision": "ask", "command": "touch asked*"}]
    scripted.configure(gate={"rules": rules})
    sandboxes.enable(box)
    (theirs := box.home / "theirs.txt").touch()
    printed = []

    def headless(me):
        printed.append((yield from me.sh("touch asked && git add asked && git commit -m Asked")))
        assert NOTICE in me.request.news
        yield from me.inbox()
        yield from me.sh("touch asked-again")

    def interactive(me):
        yield say("What now?")
        yield from me.until_told()
        yield from me.inbox()

    def last(me):
        shown = yield from me.pithos("task", "inspect", task, "--json")
        me.task = {"id": task, "token": shown["task"]["fencing_token"]}
        yield from me.finish()

    @scripted.part
    def war(me):
        earlier = scripted.cast("war")[:-1]
        assert all(f"{each.run} finds nothing" in me.request.conversation for each in earlier)
        yield from me.sh(f"test -e {theirs} || echo $PITHOS_RUN_ID finds nothing")
        yield from (headless, interactive, last)[len(earlier)](me)

    scripted.open_without_pandora()
    flags = ("--to", "execute", "--in", scripted.repo, "--land", "--json")
    queued = box.json("pdx", "add", "Do it", *flags)
    task, asked = queued["task"]["id"], pending(scripted)
    (first,) = scripted.cast("war")
    scripted.kill_daemon()
    box.run("pdx", "tell", first.run, "while it was down")
    box.open()
    assert pending(scripted) == asked
    box.run("pdx", "approve", asked)
    scripted.wait(lambda: first.heard, "the message")
    assert pending(scripted) != asked
    assert (first.heard, scripted.cast("war")) == (["while it was down"], [first])
    assert "1 file changed" in printed[0]

    second = box.json("pdx", "promote", first.run, "--json")["run"]
    scripted.wait(lambda: "What now?" in box.screen(second["tmux_session"]), "the resumed session")
    promoted = scripted.actors[second["id"]]
    scripted.wait_for_activity(promoted, "idle")
    box.run("pdx", "tell", promoted.run, "wake up")
    scripted.wait(lambda: promoted.heard == ["wake up"], "the wake")
    scripted.wait_for_activity(promoted, "idle")
    box.run("pdx", "demote", promoted.run)

    assert scripted.wait_for_task(task)["attempts"] == 1
    scripted.wait_for_task(queued["land"]["id"])
    assert (scripted.repo / "asked").exists()
    assert len(scripted.cast("war")) == 3
    for actor in scripted.cast("war"):
        scripted.wait_for_exit(actor)
        assert record.read(box.paths.run_files(actor.run))
        # A run that is moved may be ended with an answer on its way.
        usage, asked_for = scripted.usage(actor), len(actor.requests)
        assert asked_for - (actor is not scripted.cast("war")[-1]) <= usage.responses <= asked_for
        assert usage.cost_usd == pytest.approx(usage.responses * scripted.price)
        shown = box.run("pdx", "run", "transcript", actor.run, "--lens", "verbose").stdout
        assert f"{actor.run} finds nothing" in shown
    assert not list(box.home.glob(".*/**/*.jsonl"))


def test_a_budget_stops_it_its_retry_resumes_and_a_kill_ends_that(scripted, box):
    budget = 3 * (INPUT_TOKENS + OUTPUT_TOKENS)
    box.write_config("supervisor.toml", {"budgets": {"run_tokens": budget}})
    sandboxes.enable(box, network="model")
    found = []

    @scripted.part
    def war(me):
        while len(scripted.cast("war")) == 1:
            yield from me.sh("echo half done > draft")
        found.append((yield from me.sh("cat draft")))
        yield from me.sh("sleep 4321")

    def sleepers():
        listed = (each.info for each in psutil.process_iter(["cmdline", "environ"]))
        ours = (each for each in listed if (each["environ"] or {}).get("HOME") == str(box.home))
        return [each for each in ours if each["cmdline"] == ["sleep", "4321"]]

    scripted.open_without_pandora()
    task = scripted.execute()
    assert scripted.wait(box.alerts, "the alert")[0]["kind"] == "budget"
    scripted.wait_for_exit(scripted.cast("war")[0])
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)

    box.run("pdx", "budget", "raise", "run_tokens", 100 * budget)
    scripted.wait(sleepers, "the retry's command")
    retry = scripted.cast("war")[1]
    assert retry.requests[0].turn > 0
    assert "half done" in found[0]

    box.run("pdx", "run", "kill", retry.run, "--reason", "Enough")
    scripted.wait_for_exit(retry)
    assert (box.task(task)["status"], sleepers()) == ("failed", [])
