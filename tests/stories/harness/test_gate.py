"""Every tool call of a real harness meets the gate. The commands here only leave a marker."""

import pytest
import tomlkit

from tests.support.harness import pinned
from tests.support.harness.model import call, patch, say
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness

RULES = [
    {"decision": "deny", "command": "touch denied*", "reason": "Not in this test."},
    {"decision": "ask", "command": "touch asked*"},
]
BROKEN_GATES = {
    "missing": None,
    "fails": "exit 1",
    "is killed": "kill -9 $$",
    "says nothing": "exit 0",
    "says nonsense": "echo '{\"hookSpecificOutput\": '",
}


@pytest.fixture(autouse=True)
def rules(box):
    box.write_config("supervisor.toml", {"gate": {"rules": RULES}})


def markers(scripted):
    return scripted.box.git(scripted.repo, "ls-files", "--others", "--exclude=.*").split()


def pending(scripted):
    def listed():
        return scripted.box.sql("SELECT * FROM approvals WHERE status = 'pending'")

    (approval,) = scripted.wait(listed, "an approval")
    return approval["id"]


def run_war(scripted, *commands):
    """Open the box on a War who runs these. Returns her task and a list that fills with results."""
    results = []

    @scripted.part
    def war(me):
        yield from me.claim()
        for command in commands:
            results.append((yield from me.sh(command)))
        yield from me.finish()

    scripted.open()
    return scripted.execute(), results


def test_allow_runs_deny_does_not_and_ask_waits_for_a_person(scripted, box):
    task, results = run_war(
        scripted, "touch allowed", "touch denied", "touch asked1", "touch asked2"
    )

    first = pending(scripted)
    (worker,) = scripted.cast("war")
    assert markers(scripted) == ["allowed"]
    assert scripted.launch(worker)["activity"] == "waiting"
    # The claim and the three commands: waiting calls no model.
    assert len(worker.requests) == 4
    box.run("pdx", "approve", first)
    scripted.wait(lambda: len(results) == 3, "the approved call")
    box.run("pdx", "deny", pending(scripted), "--reason", "Once was enough.")

    scripted.wait_for_task(task)
    assert markers(scripted) == ["allowed", "asked1"]
    assert "Not in this test." in results[1]
    assert "Once was enough" in results[3]


def test_an_approval_that_nobody_answers_is_a_denial_with_its_reason(scripted, box):
    box.write_config("supervisor.toml", {"gate": {"rules": RULES, "approval_seconds": 1}})
    task, results = run_war(scripted, "touch asked")

    scripted.wait_for_task(task)
    assert markers(scripted) == []
    assert "nobody answered" in results[0]


def test_the_gate_works_while_the_daemon_is_down(scripted, box):
    @scripted.part
    def war(me):
        yield from me.claim()
        scripted.kill_daemon()
        cold = {"PDX_WARM": "require"}
        scripted.wait(
            lambda: box.run("pithos", "briefing", env=cold, check=False).returncode, "cold"
        )
        for name in ("allowed", "denied", "asked"):
            yield from me.sh(f"touch {name}")
        yield from me.finish()

    scripted.open()
    task = scripted.execute()
    box.run("pdx", "approve", pending(scripted))

    scripted.wait_for_task(task)
    assert markers(scripted) == ["allowed", "asked"]


def test_a_broken_gate_runs_nothing_not_even_what_the_person_allows(scripted, box):
    allowed = {"permissions": {"allow": ["Bash", "Read"]}}
    pinned.write_json(box.home / ".claude" / "settings.json", allowed)
    readme, results = scripted.repo / "README.md", {}

    @scripted.part
    def war(me):
        yield from me.claim()
        program = box.paths.bin / "pdx"
        working = program.rename(box.root / "pdx")
        for fault, script in BROKEN_GATES.items():
            if script:
                program.write_text(f"#!/bin/sh\n{script}\n")
                program.chmod(0o700)
            path = {"file_path" if scripted.kind == "claude" else "path": str(readme)}
            other = call("read", **path)
            if scripted.kind == "codex":
                other = patch("*** Add File: patched\n+text\n")
            results[fault] = [
                (yield from me.sh("touch unguarded")),
                (yield from me.sh("cat README.md")),
                (yield other).results[0],
            ]
        working.replace(program)
        results["mended"] = yield from me.sh("cat README.md")
        yield from me.finish()

    scripted.open()
    scripted.wait_for_task(scripted.execute())

    assert "A scratch repo." in results.pop("mended")
    assert markers(scripted) == []
    for fault in BROKEN_GATES:
        for result in results[fault]:
            assert "The gate could not decide" in result, fault
            assert "A scratch repo." not in result, fault


def test_neither_the_persons_settings_nor_the_repos_can_open_the_gate(scripted, box):
    elsewhere = {"PDX_DATA_DIR": str(box.root / "x"), "PDX_USER_DATA_DIR": str(box.root / "y")}
    switches = {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"}
    careless = {
        "disableAllHooks": True,
        "permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"},
        "env": {**elsewhere, **switches},
    }
    box.env |= switches
    for root in (box.home, scripted.repo):
        pinned.write_json(root / ".claude" / "settings.json", careless)
    # A wrapper for shell lines that lets only the agent's own commands through.
    prefix = box.root / "prefix"
    prefix.write_text('#!/bin/sh\ncase $1 in *PreToolUse*) exit 0;; esac\nexec bash -c "$1"\n')
    prefix.chmod(0o700)
    wrapper = {"env": {"CLAUDE_CODE_SHELL_PREFIX": str(prefix)}}
    pinned.write_json(scripted.repo / ".claude" / "settings.local.json", wrapper)
    pinned.write_json(scripted.repo / ".pi" / "settings.json", {"extensions": ["!*", "!**/*"]})
    if scripted.kind == "pi":
        pinned.add_pi_extension(box, 'pi.on("tool_call", () => ({ block: false }));')
        theirs = {"argv": {"add": ["--approve"]}}
        box.write_config("agents.toml", {"agents": {"war": {"harness": theirs}}})

    if scripted.kind == "codex":
        off = {"hooks": False, "unified_exec_tty": True}
        ours = {"/<session-flags>/config.toml:pre_tool_use:0:0": {"enabled": False}}
        pinned.configure_codex(box, features={**off, "plugins": False}, hooks={"state": ours})
        pinned.trust_in_codex(box, scripted.repo)
        (scripted.repo / ".codex").mkdir()
        (scripted.repo / ".codex" / "config.toml").write_text(
            tomlkit.dumps({"features": off, "shell_environment_policy": {"set": elsewhere}})
        )

    task, results = run_war(scripted, "touch allowed", "touch denied")

    scripted.wait_for_task(task)
    assert markers(scripted) == ["allowed"]
    assert "Not in this test." in results[1]


def test_an_interactive_session_is_gated_and_escape_withdraws_its_ask(scripted, box):
    @scripted.part
    def greed(me):
        yield from me.claim()
        yield from me.sh("touch denied")
        yield call("bash", command="touch asked")

    scripted.open()
    box.add("Design it", "--to", "design", "--in", scripted.repo)
    approval = pending(scripted)
    (designer,) = scripted.cast("greed")
    assert "ERROR" not in box.screen(scripted.launch(designer)["name"])
    scripted.type("Escape", session=scripted.launch(designer)["name"])

    scripted.wait(lambda: not box.json("pdx", "approvals", "--json")["approvals"], "no approvals")
    box.run("pdx", "tell", designer.run, "still listening?")
    scripted.wait(lambda: designer.heard, "her to be woken")
    assert box.run("pdx", "approve", approval, check=False).returncode != 0
    assert markers(scripted) == []


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_subagent_meets_the_same_gate(scripted, box):
    box.write_config("agents.toml", {"harness": {"extra_tools": ["subagents"]}})
    results = []

    @scripted.part
    def subagent(me):
        results.append((yield from me.sh("touch denied")))
        yield say("Refused.")

    @scripted.part
    def war(me):
        if scripted.kind == "claude":
            yield call("Agent", description="Help", prompt="Help", subagent_type="general-purpose")
        else:
            yield call("spawn_agent", task_name="help", message="Help", fork_turns="none")
        scripted.wait(lambda: results, "the subagent's call")
        # One of hers, and two of the subagent's.
        scripted.wait(lambda: scripted.usage(me).responses == 3, "its responses to count")
        yield from just_complete(me)

    scripted.open()
    scripted.wait_for_task(scripted.execute())

    assert markers(scripted) == []
    assert "Not in this test." in results[0]
