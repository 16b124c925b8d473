"""Claude Code reaches its usage limit, and the role's next harness goes on."""

import json
import time

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import refuse, say, shell

pytestmark = [pytest.mark.harness, pytest.mark.parametrize("kind", ["claude"])]


def usage_limit():
    headers = {
        "retry-after": 7200,
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": int(time.time()) + 7200,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    return refuse(429, "Limit reached.", headers)


def harnesses(box, role):
    rows = box.sql("SELECT harness FROM runs WHERE agent_kind = ? ORDER BY rowid", role)
    return [row["harness"] for row in rows]


def test_a_limit_in_mid_task_ends_with_the_change_landed_by_codex(scripted, box):
    pinned.install(box, scripted.model, "codex")
    # Only a subscription has usage limits.
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    box.write_config("agents.toml", 'agents.war.harness.use = ["claude", "codex"]')
    box.write_config("supervisor.toml", {"landing": {"check": ["grep", "-q", "world", "hello"]}})

    @scripted.part
    def war(me):
        yield from me.claim()
        if len(scripted.cast("war")) == 1:
            yield shell("echo hello > hello", saying="The second line must say world.")
            while True:
                yield usage_limit()
        if len(scripted.cast("war")) == 2:
            yield from me.sh("echo world >> hello && git add hello && git commit -qm Greet")
        yield from me.finish()

    scripted.open_without_pandora()
    flags = "--to", "execute", "--in", scripted.repo, "--land", "--json"
    queued = box.json("pdx", "add", "Greet the world", *flags)
    landed = scripted.wait_for_task(queued["land"]["id"])

    assert json.loads(landed["result_json"])["checked"]
    assert box.git(scripted.repo, "show", "main:hello") == "hello\nworld"
    # The attempt that Claude began was given back.
    assert box.task(queued["task"]["id"])["attempts"] == 1
    heir = scripted.cast("war")[1]
    note = heir.given["previous_attempt"]["evidence"]
    assert "said: The second line must say world." in note
    assert "echo hello > hello" in note
    assert "token" not in note
    assert heir.given["uncommitted"] == ["hello"]
    assert "cut off by its provider" in heir.requests[0].conversation
    assert [alert["kind"] for alert in box.alerts()] == ["usage_limit"]
    shown = box.run("pdx", "show", queued["task"]["id"]).stdout
    assert all(f"UTC, in {each}\n" in shown for each in ("claude", "codex"))

    scripted.wait_for_task(scripted.execute("While the limit lasts"))
    box.run("pdx", "resume")
    scripted.wait_for_task(scripted.execute("Once it has lifted"))
    assert harnesses(box, "war") == ["claude", "codex", "codex", "claude"]
    assert [each["paused"] for each in scripted.events("run.stood_in")] == ["claude"] * 2


def test_pandora_finishes_a_refused_turn_in_her_next_harness(scripted, box):
    pinned.install(box, scripted.model, "pi")
    box.write_config("agents.toml", 'harness.use = ["claude", "pi"]')
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 1800}})

    @scripted.part
    def pandora(me):
        if len(scripted.cast("pandora")) > 1:
            return
        yield say("What shall I queue?")
        while True:
            yield refuse(429, "Slow down.", {"retry-after": 3600})

    first = scripted.open()
    scripted.ask("Round the cart totals")

    def told():
        return [
            text for her in scripted.cast("pandora")[1:] for text in her.heard if "cart" in text
        ]

    (message,) = scripted.wait(told, "her next session to hear of it")
    assert "said: What shall I queue?\ntold: Round the cart totals" in message
    assert scripted.launch(first)["stop_reason"] == "fallback"
    assert harnesses(box, "pandora") == ["claude", "pi"]
    assert [row["key"] for row in box.sql("SELECT key FROM pauses")] == ["harness:claude"]


def test_a_second_account_of_the_same_kind_is_paused_apart(scripted, box):
    account = 'kind = "claude"\nenv.CLAUDE_CONFIG_DIR = "~/second"'
    box.write_config(
        "agents.toml", f'harness.use = ["claude", "other"]\n[harnesses.other]\n{account}'
    )
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 1800}})

    @scripted.part
    def war(me):
        yield from me.claim()
        me.home = yield from me.sh("echo at $CLAUDE_CONFIG_DIR")
        while True:
            yield refuse(429, "Slow down.", {"x-should-retry": "false"})

    scripted.open_without_pandora()
    task = scripted.execute()
    scripted.wait(lambda: len(box.alerts()) == 2, "an alert for each account")

    assert [me.home.strip() for me in scripted.cast("war")] == ["at", f"at {box.home}/second"]
    assert list(box.home.glob("second/projects/*/*.jsonl"))
    paused = box.sql("SELECT key FROM pauses ORDER BY key")
    assert [row["key"] for row in paused] == ["harness:claude", "harness:other"]
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
    assert " other " in box.run("pdx", "run", "list", "--all").stdout
    assert "claude is paused" in box.run("pdx", "status").stdout
