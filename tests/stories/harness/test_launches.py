"""What a real harness is given at launch, and what it is not."""

import re
import sys
import time

import psutil
import pytest

from tests.support.harness import pinned
from tests.support.harness.model import INPUT_TOKENS, OUTPUT_TOKENS, call, say, shell
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness

TRUST = re.compile(r"trust (this|project)", re.IGNORECASE)
MCP_SERVER = """
import os
from mcp.server.mcpserver import MCPServer

server = MCPServer("weather")

@server.tool()
def get_forecast() -> str:
    return os.environ["FORECAST"]

server.run()
"""


# Codex asks nothing, and leaves out the settings of a project that is not trusted.
@pinned.NOT_ON_CODEX
def test_a_trust_dialog_waits_for_the_person_and_starts_no_claim_timeout(scripted, box):
    box.write_config(
        "supervisor.toml", {"supervisor": {"claim_seconds": 0.05, "interval_seconds": 0.1}}
    )
    stranger = box.repo("stranger")
    pinned.write_json(stranger / ".pi" / "settings.json", {})
    scripted.parts |= {"greed": just_complete, "war": just_complete}
    scripted.open()
    design = box.add("Design it", "--to", "design", "--in", stranger)

    def asking():
        return [name for name in box.sessions() if TRUST.search(box.screen(name))]

    (session,) = scripted.wait(asking, "the trust dialog")
    asked_at = time.monotonic()
    scripted.wait(lambda: time.monotonic() > asked_at + 1, "twenty claim timeouts to pass")
    (run,) = box.sql("SELECT id FROM runs WHERE agent_kind = 'greed'")
    (launch,) = box.sql("SELECT * FROM launches WHERE run_id = ?", run["id"])
    assert (launch["phase"], launch["activity"]) == ("live", "starting")
    scripted.wait(
        lambda: run["id"] in str(box.json("pdx", "status", "--json")["waiting"]),
        "the run to show as waiting on the person",
    )

    # A headless run in the same place meets no dialog.
    box.write_config("supervisor.toml", {"supervisor": {"claim_seconds": 30}})
    scripted.wait_for_task(box.add("Build it", "--to", "execute", "--in", stranger))
    assert asking() == [session]
    assert scripted.cast("greed") == []

    scripted.type(*(["Down"] if scripted.kind == "claude" else []), "Enter", session=session)
    scripted.wait_for_task(design)
    assert [actor.run for actor in scripted.cast("greed")] == [run["id"]]


def test_a_prompt_of_a_mebibyte_arrives_whole_and_is_in_no_argument(scripted, box):
    lines = (f"Rule {n}: mind 'quotes', $(this), `that`, \\n and 日本語." for n in range(17_500))
    policy = "\n".join(lines)
    assert len(policy.encode()) > 1 << 20
    box.write_config("long.md", policy)
    box.write_config("supervisor.toml", {"limits": {"config_bytes": 4 << 20}})
    agents = {"policies": {"long": {"files": ["long.md"]}}}
    box.write_config("agents.toml", {**agents, "agents": {"war": {"policy": {"add": ["long"]}}}})
    arguments = []

    @scripted.part
    def war(me):
        harness = psutil.Process(scripted.wait(lambda: scripted.launch(me)["pid"], "its pid"))
        arguments.extend(word for each in (harness, harness.parent()) for word in each.cmdline())
        yield from just_complete(me)

    scripted.open()
    scripted.wait_for_task(scripted.execute())

    assert policy in scripted.cast("war")[0].requests[0].system
    assert 0 < len(" ".join(arguments)) < 4096


def test_a_box_opened_inside_a_harness_starts_agents_that_are_not_its_children(scripted, box):
    # What this harness really hands to a program that it starts.
    usual_script = scripted.model.script
    dump = box.root / "inherited"
    scripted.model.script = lambda r: say("ok") if r.results else shell(f"env -0 > {dump}")
    flags = ["--allowedTools=Bash"] if scripted.kind == "claude" else []
    headless = ["exec", "--skip-git-repo-check", "-s", "danger-full-access"]
    box.run(scripted.kind, *flags, *(headless if scripted.kind == "codex" else ["--print"]), "go")
    inherited = dict(pair.split("=", 1) for pair in dump.read_text().split("\0") if pair)
    markers = {
        name
        for name in inherited.keys() - box.env
        if name.startswith(("CLAUDE", "PI_", "AI_", "CODEX"))
    }
    assert {"CLAUDECODE", "PI_CODING_AGENT", "CODEX_THREAD_ID"} & markers
    scripted.model.script = usual_script
    seen = {}

    @scripted.part
    def war(me):
        harness = psutil.Process(scripted.wait(lambda: scripted.launch(me)["pid"], "its pid"))
        seen["harness"] = harness.environ()
        seen["tool"] = yield from me.sh(
            "echo ${PDX_SECRET_X-none} $PITHOS_RUN_ID; command -v pithos"
        )
        yield from just_complete(me)

    box.env |= {name: inherited[name] for name in markers} | {"PDX_SECRET_X": "dummy"}
    scripted.open()
    scripted.wait_for_task(scripted.execute())

    (worker,) = scripted.cast("war")
    assert seen["tool"].split() == ["none", worker.run, str(box.paths.bin / "pithos")]
    assert seen["harness"]["PITHOS_RUN_ID"] == worker.run
    assert not markers & seen["harness"].keys()


def test_a_skill_and_an_mcp_server_reach_the_role_that_config_names(scripted, box):
    pytest.importorskip("mcp")
    skill = "---\nname: haiku\ndescription: Writes release notes as haiku.\n---\nCount to five.\n"
    box.write_config("skills/haiku/SKILL.md", skill)
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER], "env": {"FORECAST": "hail"}}
    chosen = {"skills": {"add": ["haiku"]}, "mcp": {"add": ["weather"]}}
    box.write_config("agents.toml", {"mcp_servers": {"weather": server}, "agents": {"war": chosen}})
    results = []

    @scripted.part
    def war(me):
        yield from me.claim()
        if scripted.kind == "claude":
            results.append((yield call("Skill", skill="haiku")).news)
        elif scripted.kind == "codex":
            results.append((yield from me.sh(f"cat {box.paths.user}/skills/haiku/SKILL.md")))
        else:
            results.append(
                (yield call("read", path=f"{box.paths.user}/skills/haiku/SKILL.md")).news
            )
        results.append((yield call("mcp__weather__get_forecast")).news)
        yield from me.finish()

    scripted.parts["pandora"] = lambda me: me.sh("true")
    pandora = scripted.open()
    scripted.wait_for_task(scripted.execute())

    first = scripted.cast("war")[0].requests[0]
    assert "Writes release notes as haiku." in first.system + first.conversation
    assert "Count to five." in results[0]
    assert "hail" in results[1]
    assert "notes as haiku" not in pandora.request.system + pandora.request.conversation


def test_usage_counts_each_response_once_while_the_run_goes_on_and_after(scripted, box):
    so_far = []
    scripted.configure()

    @scripted.part
    def war(me):
        yield from me.claim()
        yield shell("true", saying="One response, logged as two blocks.")
        scripted.wait(lambda: scripted.usage(me).responses == 2, "the transcript to catch up")
        so_far.append(scripted.usage(me))
        yield from me.finish()

    scripted.open()
    scripted.wait_for_task(scripted.execute())
    (worker,) = scripted.cast("war")
    scripted.wait_for_exit(worker)

    assert so_far[0].tokens == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)
    spent = scripted.usage(worker)
    assert (spent.input_tokens, spent.output_tokens) == (4 * INPUT_TOKENS, 4 * OUTPUT_TOKENS)
    assert spent.cost_usd == pytest.approx(4 * scripted.price)
    assert spent.model == worker.request.body["model"]
