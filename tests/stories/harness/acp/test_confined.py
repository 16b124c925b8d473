"""In the sandbox: Gemini CLI, and an agent of which the box knows only the protocol."""

import json
from pathlib import Path

import pytest

from tests.stories.harness.test_mcp import SKILL
from tests.support import sandboxes
from tests.support.acp import agent
from tests.support.acp.gemini_box import has_landed
from tests.support.harness.model import call, refuse
from tests.support.sandboxes.ordinary_user import OrdinaryBox

pytestmark = pytest.mark.sandbox
IDLE = {"harness": {"kind": "command", "argv": ["sleep", "100000"]}}
HASTY = {"supervisor": {"backoff_seconds": 0.1}}
SERVERS = {"pdx": {"command": "pdx", "args": ["mcp"]}}


@pytest.fixture
def box():
    theirs = OrdinaryBox()
    yield theirs
    theirs.destroy()


def use_agent(box, *steps, **table):
    script = box.write_config("agent.py", Path(agent.__file__).read_text())
    box.write_config("skills/look-first/SKILL.md", SKILL)
    mine = {"kind": "acp", "argv": [str(box.python), str(script), json.dumps(steps)], **table}
    war = {"harness": {"use": ["mine"]}, "skills": {"add": ["look-first"]}, "mcp": {"add": ["pdx"]}}
    config = {"harnesses": {"mine": mine}, "agents": {"war": war}, "mcp_servers": SERVERS}
    box.write_config("agents.toml", config | IDLE)


@pytest.mark.harness
def test_gemini_builds_in_the_sandbox_and_is_carried_on_after_a_limit(scripted, box):
    (login := box.home / ".gemini" / "oauth_creds.json").write_text('{"refresh_token": "theirs"}')
    box.write_config("agents.toml", {"mcp_servers": SERVERS, "mcp": {"add": ["pdx"]}})
    rules = [{"decision": "allow", "command": "find *"}]
    limits = {"supervisor": {"limit_pause_seconds": 1}, "gate": {"rules": rules}}
    box.write_config("supervisor.toml", limits)
    sandboxes.enable(box)
    seen = {}

    @scripted.part
    def war(me):
        if len(scripted.cast("war")) == 1:
            yield from me.write("greeting", "hello\n")
            seen["files"] = yield from me.sh('find "$HOME" "$GEMINI_CLI_HOME" -name "*.json"')
            yield refuse(429)
        assert "settings.json" in me.request.conversation
        seen["status"] = (yield call("mcp__pdx__status")).news
        yield from me.sh("git add . && git commit -qm Greet")
        yield from me.finish()

    scripted.open()
    task = box.add("Greet", "--to", "execute", "--in", scripted.repo, "--land")
    scripted.wait(lambda: has_landed(box), "the landing")

    assert (scripted.repo / "greeting").read_text() == "hello\n"
    assert task in seen["status"]
    assert login.name not in seen["files"]
    assert [scripted.launch(it)["host"][-8:] for it in scripted.cast("war")] == ["+sandbox"] * 2


def test_any_agent_is_refused_outside_the_sandbox_and_lands_its_work_from_inside(box):
    repo, told = box.repo(), ["You are War", "Greet people", "Checks earlier", "server pdx"]
    told += ["brain is big", "Not in this test"]
    use_agent(
        box,
        ("ask", "touch allowed"),
        ("ask", "touch denied"),
        ("run", f"touch unasked {box.home}/escaped"),
        ("cost", 0.25),
        ("recall", told),
        ("ask", "git add . && git commit -qm Greet && pithos task complete"),
        ("cost", 0.75),
        model="big",
    )
    rule = {"decision": "deny", "command": "touch denied", "reason": "Not in this test."}
    box.write_config("supervisor.toml", {"gate": {"rules": [rule]}, **HASTY})
    why = "runs only in the sandbox, since such an agent chooses which calls to ask about"
    doctor = box.run("pdx", "doctor", check=False)
    assert (doctor.returncode, why in " ".join(doctor.stdout.split())) == (1, True)
    box.open()
    task = box.add("Greet people", "--to", "execute", "--in", repo, "--land")
    (alert,) = box.wait(box.alerts, "the refusal")
    assert why in alert["body"]
    assert box.sql("SELECT * FROM runs WHERE agent_kind = 'war'") == []

    sandboxes.enable(box)
    box.run("pdx", "resume")
    box.wait(lambda: has_landed(box), "the landing")

    assert box.git(repo, "ls-files").split() == ["README.md", "allowed", "unasked"]
    assert not (box.home / "escaped").exists()
    assert box.task(task)["attempts"] == 1
    (run,) = box.sql("SELECT id FROM runs WHERE agent_kind = 'war'")
    steps = box.run("pdx", "run", "transcript", run["id"]).stdout
    assert "I recall:" + "".join(f" {each}." for each in told) in steps
    assert "touch unasked" in steps
    sums = "SELECT sum(cost_usd) AS usd, sum(input_tokens) AS tokens FROM spending WHERE run_id = ?"
    assert box.sql(sums, run["id"]) == [{"usd": 0.75, "tokens": 700}]


@pytest.mark.parametrize(
    ("step", "table", "alert", "words"),
    [
        (("exit", 0), {"env": {"NO_LOGIN": "1"}}, "login_failure", "Authentication required"),
        *(
            pytest.param(*each, marks=pytest.mark.variant)
            for each in [
                (("tokens", 5000), {}, "budget", "run_tokens"),
                (("refuse", "Rate limit reached."), {}, "usage_limit", "Rate limit reached."),
                (("exit", 0), {"model": "tiny"}, "launch_failure", "No such brain."),
                (("exit", 7), {}, "dead_letter", "exited with status 7"),
            ]
        ),
    ],
)
def test_what_stops_any_agent_reaches_the_person(box, step, table, alert, words):
    use_agent(box, ("run", "true"), step, ("ask", "true"), **table)
    box.write_config("supervisor.toml", {"budgets": {"run_tokens": 1000}, **HASTY})
    sandboxes.enable(box)
    box.open()
    box.add("Greet", "--to", "execute", "--in", box.repo())

    (raised,) = box.wait(box.alerts, "the alert")
    assert (raised["kind"], words in raised["body"]) == (alert, True), raised["body"]
