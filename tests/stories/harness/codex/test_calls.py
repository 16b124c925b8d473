"""Each way in which Codex can act meets the gate. The calls here only leave a marker."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.support.harness import pinned
from tests.support.harness.model import INPUT_TOKENS, call, patch, shell
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness

RULES = [
    {"decision": "deny", "command": "touch denied*", "reason": "Not in this test."},
    {"decision": "deny", "tool": "mcp__the_box__add", "reason": "Not in this test."},
]


def script(tool, arguments):
    """How the newer models call a tool."""
    return call("exec", command=f"text(await tools.{tool}({json.dumps(arguments)}))")


def adding(path):
    return f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch"


def is_sleeping(box):
    for process in box.processes():
        with suppress(psutil.Error):
            if process.cmdline() == ["sleep", "600"]:
                return True
    return False


def test_patches_scripts_servers_and_typed_input_all_meet_the_gate(scripted, box):
    box.write_config("supervisor.toml", {"gate": {"rules": RULES}})
    server = {"the-box": {"command": "pdx", "args": ["mcp"]}}
    box.write_config("agents.toml", {"mcp_servers": server, "mcp": {"add": ["the-box"]}})
    theirs = (box.home / ".codex" / "config.toml").read_text()
    closed, seen = box.paths.bin / "planted", {}
    calls = {
        "patch": patch("*** Add File: patched\n+text\n"),
        "scripted patch": script("apply_patch", adding("scripted")),
        "scripted shell": script("exec_command", {"cmd": "touch allowed; echo made"}),
        "scripted server": script("mcp__the_box__status", {}),
        "no patch": patch(f"*** Add File: beside\n+text\n*** Add File: {closed}\n+text\n"),
        "no move": patch(f"*** Update File: patched\n*** Move to: {closed}\n@@\n-text\n+x\n"),
        "no scripted patch": script("apply_patch", adding(closed)),
        "no patch by the shell": shell(f"true; apply_patch <<'EOF'\n{adding(closed)}\nEOF"),
        "no scripted shell": script("exec_command", {"cmd": "touch denied"}),
        "no server": call("mcp__the_box__add", title="Denied", to="escalate"),
        "terminal": call("exec_command", cmd="cat > typed", tty=True),
        "waits": call("exec_command", cmd="cat > piped; sleep 600", yield_time_ms=250),
    }

    @scripted.part
    def war(me):
        for name, each in calls.items():
            seen[name] = (yield each).news
        scripted.wait(lambda: is_sleeping(box), "its command to read to the end")
        running = int(seen["waits"].partition("<command_sessions>running ")[2].partition("<")[0])
        seen["typed"] = (yield call("write_stdin", session_id=running, chars="text\n")).news
        yield from me.finish()

    scripted.open_without_pandora()
    task = scripted.execute()
    scripted.wait_for_task(task)
    (worker,) = scripted.cast("war")
    scripted.wait_for_exit(worker)

    refused = [name for name, said in seen.items() if "blocked by PreToolUse" in said]
    assert refused == [name for name in calls if name.startswith("no ")]
    assert task in seen["scripted server"]
    assert ("TTY" in seen["terminal"], "stdin is closed" in seen["typed"]) == (True, True)
    made = box.git(scripted.repo, "ls-files", "--others").split()
    assert made == ["allowed", "patched", "piped", "scripted"]
    assert (scripted.repo / "piped").read_text() == ""
    assert not closed.exists()
    assert [each["title"] for each in box.sql("SELECT title FROM tasks")] == ["Do it"]
    wrote = [each["path"] for each in scripted.events("run.wrote")]
    assert wrote == [f"{scripted.repo}/patched", f"{scripted.repo}/scripted"]

    shown = box.run("pdx", "run", "transcript", worker.run, "--limit", 0).stdout
    for line in ("TOOL: apply_patch scripted\n", "TOOL: Bash touch denied\n", "Not in this test"):
        assert line in shown
    cost = box.json("pdx", "cost", "--json")["total"]
    assert (cost["usd"], cost["tokens"] > 0) == (None, True)
    assert (box.home / ".codex" / "config.toml").read_text() == theirs
    scripted.wait(lambda: not is_sleeping(box), "its command to end")


def test_a_loop_of_calls_that_meet_no_hook_is_stopped_by_its_budget(scripted, box):
    scripted.configure(budgets={"run_tokens": 3 * INPUT_TOKENS})

    @scripted.part
    def war(me):
        while True:
            yield call("exec", command="text(1)")

    scripted.open_without_pandora()
    task = scripted.execute()

    assert scripted.wait(box.alerts, "the alert")[0]["kind"] == "budget"
    scripted.wait_for_exit(scripted.cast("war")[0])
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)


@pytest.mark.parametrize(
    "flags", ["--disable hooks", pytest.param("-c hooks.PreToolUse=[]", marks=pytest.mark.variant)]
)
def test_a_codex_that_would_skip_the_gate_is_sent_no_request(scripted, box, flags):
    pinned.wrap(box, "codex", f'set -f; [ "$1" = app-server ] && set -- "$@" {flags}')
    scripted.parts["war"] = just_complete
    scripted.open_without_pandora()
    task = scripted.execute()

    scripted.wait(lambda: scripted.events("task.reclaimed"), "the run to end")
    said = "".join(each.read_text() for each in box.paths.runs.glob("*.stderr.log"))
    assert "the gate would not be in place" in said
    assert scripted.model.requests == []
    assert box.task(task)["status"] != "done"


@pytest.mark.variant
def test_a_role_gets_search_and_subagents_only_with_their_toolsets(scripted, box):
    # Older models are sent each tool by name.
    more = {"envy": {"harness": {"extra_tools": ["web", "subagents"]}}}
    box.write_config("agents.toml", {"harness": {"model": "gpt-5.5"}, "agents": more})
    scripted.parts |= dict.fromkeys(("toil", "envy"), just_complete)
    scripted.open_without_pandora()
    for task in (box.add("Plan it"), box.add("Sort it", "--to", "intake")):
        scripted.wait_for_task(task)

    toil, envy = (set(scripted.cast(role)[0].request.tools) for role in ("toil", "envy"))
    assert {"exec_command", "apply_patch"} <= toil
    assert envy - toil >= {"web_search", "list_agent_models"}


@pytest.mark.variant
def test_an_interactive_session_leaves_the_persons_settings_as_they_were(scripted, box):
    theirs = (file := box.home / ".codex" / "config.toml").read_text()
    scripted.open()
    scripted.ask("Hello.")
    scripted.wait(lambda: "Waiting." in box.screen(), "her answer")

    # No flag stops its terminal from noting this, at its first start anywhere.
    noted = "\n[tui]\nscreen_reader_detection_done = true\n"
    assert file.read_text().removesuffix(noted) == theirs
