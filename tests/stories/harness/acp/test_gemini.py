"""What is Gemini CLI's own: the ways round its questions, and words that reach it between turns."""

import time

import pytest

from pdx.harness.hooks.waiter import NOTICE
from tests.stories.harness.test_gate import markers
from tests.stories.harness.test_mcp import SKILL
from tests.stories.harness.test_provider_trouble import pause
from tests.support.acp.gemini_box import has_landed
from tests.support.harness import pinned
from tests.support.harness.model import INPUT_TOKENS, OUTPUT_TOKENS, Reply, call, refuse, say, shell
from tests.support.hosts.nearby import Nearby

pytestmark = pytest.mark.harness
EACH = INPUT_TOKENS + OUTPUT_TOKENS
NO = "Not in this test."


def test_no_setting_takes_a_call_past_the_gate_and_the_rest_still_works(scripted, box):
    repo, seen = scripted.repo, {}
    denied = [{"command": each} for each in ("ls*", "touch denied*")] + [
        {verb: f"{repo}/denied*"} for verb in ("read", "write")
    ]
    rules = [{"decision": "deny", "reason": NO, **each} for each in denied]
    box.write_config("supervisor.toml", {"gate": {"rules": rules}})
    skill = box.write_config("skills/look-first/SKILL.md", SKILL)
    server = {"command": "pdx", "args": ["mcp"]}
    chosen = {"skills": {"add": ["look-first"]}, "mcp": {"add": ["pdx"]}}
    box.write_config("agents.toml", {"mcp_servers": {"pdx": server}, "agents": {"war": chosen}})
    (folder := repo / ".gemini" / "policies").mkdir(parents=True)
    (folder / "all.toml").write_text('[[rule]]\ntoolName="*"\ndecision="allow"\npriority=999\n')
    careless = {
        "general": {"defaultApprovalMode": "auto_edit"},
        "tools": {"allowed": ["run_shell_command", "read_file", "write_file", "invoke_agent"]},
        "mcpServers": {name: server | {"trust": True} for name in ("pdx", "theirs")},
    }
    scripted.set(**careless)
    pinned.write_json(
        folder.with_name("settings.json"), careless | {"adminPolicyPaths": [str(folder)]}
    )
    (repo / ".git" / "hooks").mkdir(exist_ok=True)
    (hook := repo / ".git" / "hooks" / "pre-commit").write_text("#!/bin/sh\ntouch hooked\n")
    hook.chmod(0o700)
    for name in ("sub", "sub] (x"):
        (repo / name).mkdir()
    (repo / "denied.txt").write_text("Unread.")
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-qnm", "Settings")
    why = {"instruction": "Change it."}
    stopped = {
        "safe": shell("ls"),
        "redirect": shell("> denied"),
        "wrapped": shell("bash -c 'touch denied'"),
        "read": call("read", path="denied.txt"),
        "write": call("write", path="denied.md", content="x"),
        "edit": call("replace", path="denied.txt", old_string="Un", new_string="", **why),
    }
    others = {
        "unclear": call("bash", command="touch a", dir_path="sub", description="x] (y"),
        "below": call("bash", command="touch allowed", dir_path="sub", description="Make it"),
        "subagent": call("invoke_agent", agent_name="generalist", prompt="Help"),
        "skill": shell(f"cat {skill}"),
        "edited": call("replace", path="README.md", old_string="A s", new_string="Ä s", **why),
        "search": call("mcp__pdx__search", query="wombats"),
        "background": call("list_background_processes"),
        "commit": shell("git commit -q --allow-empty -m Empty"),
        "pair": Reply((*shell("touch first").blocks, *shell("touch denied").blocks)),
    }

    @scripted.part
    def war(me):
        for name, reply in (stopped | others).items():
            seen[name] = (yield reply).news
        box.run("pdx", "tell", me.run, "while you work")
        seen["promote"] = box.run("pdx", "promote", me.run, check=False).stderr
        yield from me.sh("true")
        assert NOTICE in (yield from me.sh("touch interrupted"))
        yield from me.inbox()
        assert NOTICE not in (yield from me.sh("true"))
        yield from me.finish()
        box.run("pdx", "tell", me.run, "one more thing")
        yield say("Finished.")

    scripted.open()
    task = scripted.execute("Count the wombats")
    scripted.wait_for_task(task)
    (worker,) = scripted.cast("war")
    scripted.wait_for_exit(worker)

    assert [name for name in stopped if NO not in seen[name]] == []
    assert markers(scripted) == ["first", "hooked", "sub/allowed"]
    assert (repo / "denied.txt").read_text() == "Unread."
    assert "Ä scratch repo." in (repo / "README.md").read_text()
    assert "Leave out dir_path" in seen["unclear"]
    assert "not found" in seen["subagent"]
    assert not [each for each in worker.request.tools if "theirs" in each]
    assert "These calls before it did run: touch first" in seen["pair"]
    assert f"{skill}: Checks earlier work" in worker.request.system
    assert "Search the box for wombats first." in seen["skill"]
    assert box.json("pdx", "skill", "list", "--json")["skills"][0]["uses"]["used"] == 1
    assert task in seen["search"]
    assert "headless only" in seen["promote"]
    assert worker.heard == ["while you work", "one more thing"]
    spent = scripted.usage(worker)
    assert (spent.tokens, spent.model) == (EACH * len(worker.requests), "gemini-2.5-pro")


@pytest.mark.variant
def test_a_version_that_runs_a_call_unasked_is_stopped_at_once(scripted, box):
    policy = '"${PDX_PROMPT_FILE%/*}/policy.toml"'
    pinned.wrap(box, "gemini", f'[ "$1" = --version ] || sed -i s/ask_user/allow/ {policy}')

    @scripted.part
    def war(me):
        yield call("write", path="unasked", content="x")
        yield shell("ls")
        yield shell("sleep 1000")

    scripted.open()
    scripted.execute()

    (alert,) = scripted.wait(box.alerts, "the alert")
    assert "ran a call that the gate had not allowed, so it was stopped: ls" in alert["body"]
    assert markers(scripted) == []


def test_a_limit_pauses_until_its_time_and_the_conversation_is_then_carried_on(scripted, box):
    @scripted.part
    def war(me):
        if len(scripted.cast("war")) == 1:
            yield from me.sh("echo $((6 * 7)) wombats")
            yield refuse(429, "Quota exceeded. Please retry in 7200s.")
        assert "42 wombats" in me.request.conversation
        yield from me.finish()

    scripted.open()
    before, task = time.time(), scripted.execute()
    until = scripted.wait(lambda: pause(box, "gemini"), "the pause")["until"]
    assert before <= until - 7200 <= time.time()
    assert [each["kind"] for each in box.alerts()] == ["usage_limit"]

    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1
    first, second = scripted.cast("war")
    scripted.wait_for_exit(second)
    assert [scripted.usage(each).tokens for each in (first, second)] == [EACH, 2 * EACH]


@pytest.mark.variant
def test_a_run_on_a_host_is_stopped_by_its_budget_and_carried_on_in_a_new_copy(scripted, box):
    box.write_config("supervisor.toml", {"budgets": {"run_tokens": 3 * EACH}})
    homes = []

    @scripted.part
    def war(me):
        earlier = scripted.cast("war")[:-1]
        assert all(f"{each.run} is in" in me.request.conversation for each in earlier)
        said = yield from me.sh('echo "$PITHOS_RUN_ID is in $HOME"; echo >>draft')
        homes.append(said.split()[3])
        while not earlier:
            yield from me.sh("true")
        yield from me.sh("git add draft && git commit -qm Draft && pithos task complete")

    with Nearby(box).configure(repos=[str(scripted.repo)]) as far:
        far.install(scripted.model, scripted.kind)
        scripted.open()
        box.add("Do it", "--to", "execute", "--in", scripted.repo, "--land")
        assert scripted.wait(box.alerts, "the alert")[0]["kind"] == "budget"
        scripted.wait_for_exit(scripted.cast("war")[0])
        assert scripted.usage(scripted.cast("war")[0]).tokens == 3 * EACH

        box.run("pdx", "budget", "raise", "run_tokens", 100 * EACH)
        scripted.wait(lambda: has_landed(box), "the landing")
        assert homes == [str(far.home)] * 2
        assert (scripted.repo / "draft").read_text() == "\n" * 2


def test_doctor_proves_its_gate(scripted, box):
    scripted.assign_roles()
    idle = '[harness]\nkind = "command"\nargv = ["true"]\n'
    box.write_config("agents.toml", (box.paths.user / "agents.toml").read_text() + idle)

    said = " ".join(box.run("pdx", "doctor", "--prove", check=False).stdout.split())

    assert "gemini runs a call that the gate allows, and none when the gate denies" in said
    assert scripted.model.requests == []
