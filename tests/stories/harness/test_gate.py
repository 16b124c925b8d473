"""Every tool call of a real harness meets the gate. The commands here only leave a marker."""

import pytest

from tests.support import harnesses
from tests.support.model import call, say
from tests.support.stage import just_complete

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


def markers(stage):
    return stage.box.git(stage.repo, "ls-files", "--others", "--exclude=.*").split()


def pending(stage):
    def listed():
        return stage.box.sql("SELECT * FROM approvals WHERE status = 'pending'")

    (approval,) = stage.wait(listed, "an approval")
    return approval["id"]


def run_war(stage, *commands):
    """Open the box on a War who runs these. Returns her task and a list that fills with results."""
    results = []

    @stage.part
    def war(me):
        yield from me.claim()
        for command in commands:
            results.append((yield from me.sh(command)))
        yield from me.finish()

    stage.open()
    return stage.execute(), results


def test_allow_runs_deny_does_not_and_ask_waits_for_a_person(stage, box):
    task, results = run_war(stage, "touch allowed", "touch denied", "touch asked1", "touch asked2")

    first = pending(stage)
    (worker,) = stage.cast("war")
    assert markers(stage) == ["allowed"]
    assert stage.launch(worker)["activity"] == "waiting"
    # The claim and the three commands: waiting calls no model.
    assert len(worker.requests) == 4
    box.run("pdx", "approve", first)
    stage.wait(lambda: len(results) == 3, "the approved call")
    box.run("pdx", "deny", pending(stage), "--reason", "Once was enough.")

    stage.wait_for_task(task)
    assert markers(stage) == ["allowed", "asked1"]
    assert "Not in this test." in results[1]
    assert "Once was enough." in results[3]


def test_an_approval_that_nobody_answers_is_a_denial_with_its_reason(stage, box):
    box.write_config("supervisor.toml", {"gate": {"rules": RULES, "approval_seconds": 1}})
    task, results = run_war(stage, "touch asked")

    stage.wait_for_task(task)
    assert markers(stage) == []
    assert "nobody answered" in results[0]


def test_the_gate_works_while_the_daemon_is_down(stage, box):
    @stage.part
    def war(me):
        yield from me.claim()
        stage.kill_daemon()
        cold = {"PDX_WARM": "require"}
        stage.wait(lambda: box.run("pithos", "briefing", env=cold, check=False).returncode, "cold")
        for name in ("allowed", "denied", "asked"):
            yield from me.sh(f"touch {name}")
        yield from me.finish()

    stage.open()
    task = stage.execute()
    box.run("pdx", "approve", pending(stage))

    stage.wait_for_task(task)
    assert markers(stage) == ["allowed", "asked"]


def test_a_broken_gate_runs_nothing_not_even_what_the_person_allows(stage, box):
    allowed = {"permissions": {"allow": ["Bash", "Read"]}}
    harnesses.write_json(box.home / ".claude" / "settings.json", allowed)
    readme, results = stage.repo / "README.md", {}

    @stage.part
    def war(me):
        yield from me.claim()
        program = box.paths.bin / "pdx"
        working = program.rename(box.root / "pdx")
        for fault, script in BROKEN_GATES.items():
            if script:
                program.write_text(f"#!/bin/sh\n{script}\n")
                program.chmod(0o700)
            path = {"file_path" if stage.kind == "claude" else "path": str(readme)}
            results[fault] = [
                (yield from me.sh("touch unguarded")),
                (yield from me.sh("cat README.md")),
                (yield call("read", **path)).results[0],
            ]
        working.replace(program)
        results["mended"] = yield from me.sh("cat README.md")
        yield from me.finish()

    stage.open()
    stage.wait_for_task(stage.execute())

    assert "A scratch repo." in results.pop("mended")
    assert markers(stage) == []
    for fault in BROKEN_GATES:
        for result in results[fault]:
            assert "The gate could not decide" in result, fault
            assert "A scratch repo." not in result, fault


def test_neither_the_persons_settings_nor_the_repos_can_open_the_gate(stage, box):
    elsewhere = {"PDX_DATA_DIR": str(box.root / "x"), "PDX_USER_DATA_DIR": str(box.root / "y")}
    switches = {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"}
    careless = {
        "disableAllHooks": True,
        "permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"},
        "env": {**elsewhere, **switches},
    }
    box.env |= switches
    for root in (box.home, stage.repo):
        harnesses.write_json(root / ".claude" / "settings.json", careless)
    # A wrapper for shell lines that lets only the agent's own commands through.
    prefix = box.root / "prefix"
    prefix.write_text('#!/bin/sh\ncase $1 in *PreToolUse*) exit 0;; esac\nexec bash -c "$1"\n')
    prefix.chmod(0o700)
    wrapper = {"env": {"CLAUDE_CODE_SHELL_PREFIX": str(prefix)}}
    harnesses.write_json(stage.repo / ".claude" / "settings.local.json", wrapper)
    harnesses.write_json(stage.repo / ".pi" / "settings.json", {"extensions": ["!*", "!**/*"]})
    if stage.kind == "pi":
        harnesses.add_pi_extension(box, 'pi.on("tool_call", () => ({ block: false }));')
        theirs = {"argv": {"add": ["--approve"]}}
        box.write_config("agents.toml", {"agents": {"war": {"harness": theirs}}})

    task, results = run_war(stage, "touch allowed", "touch denied")

    stage.wait_for_task(task)
    assert markers(stage) == ["allowed"]
    assert "Not in this test." in results[1]


def test_an_interactive_session_is_gated_and_escape_withdraws_its_ask(stage, box):
    @stage.part
    def greed(me):
        yield from me.claim()
        yield from me.sh("touch denied")
        yield call("bash", command="touch asked")

    stage.open()
    box.add("Design it", "--to", "design", "--in", stage.repo)
    approval = pending(stage)
    (designer,) = stage.cast("greed")
    stage.type("Escape", session=stage.launch(designer)["name"])

    stage.wait(lambda: not box.json("pdx", "approvals", "--json")["approvals"], "no approvals")
    box.run("pdx", "tell", designer.run, "still listening?")
    stage.wait(lambda: designer.heard, "her to be woken")
    assert box.run("pdx", "approve", approval, check=False).returncode != 0
    assert markers(stage) == []


@pytest.mark.parametrize("kind", ["claude"])
def test_a_subagent_meets_the_same_gate(stage, box):
    results = []

    @stage.part
    def subagent(me):
        results.append((yield from me.sh("touch denied")))
        yield say("Refused.")

    @stage.part
    def war(me):
        yield call("Agent", description="Help", prompt="Help", subagent_type="general-purpose")
        stage.wait(lambda: results, "the subagent's call")
        yield from just_complete(me)

    stage.open()
    stage.wait_for_task(stage.execute())

    assert markers(stage) == []
    assert "Not in this test." in results[0]
