"""The parts of the tour that run with the box closed."""

import json
import shlex
import sys

from tests.support import fagent, images, original
from tests.support.cli import InProcess
from tests.support.fagent import do, on, on_message
from tests.support.hosts.nearby import Nearby
from tests.support.repos.curating import SKILL, hand_a_reading
from tests.support.services import service_manager
from tests.support.services.discord_server import OWNER

# Spend and the gate need a harness with hooks. This one is fagent, and the tour calls its hooks.
_CLAUDE = """#!/bin/sh
[ "$1" = --version ] && echo "99.0.0 (Claude Code)" && exit
exec {}
"""


def set_up(tour):
    box = tour.box
    tour.ids["repo"] = box.repo()
    box.repo("spare")
    tour.ids["doubted"] = box.repo("home/doubted")
    tour.call("pdx init --json")
    reply = do("run", argv=["pithos", "reply", "{id}", "--stdin"], stdin="All is well.")
    change = [do("write", path="{title}.txt"), do("commit")]
    tour.agents.script(
        on("execute", *change, do("artifact", kind="test_log", body="Passed."), title="Change"),
        on("execute", do("say", text="Working"), do("hang")),
        on("triage", do("hang"), title="^Endless"),
        on("design", do("hang")),
        on_message(r"(?s)pithos reply (?P<id>\S+).*Sitrep", reply),
    )
    # Found on PATH, so that the saved config names no directory of the recording machine.
    argv = ["python", *tour.agents.argv[1:]]
    (box.root / "bin").mkdir()
    (box.root / "bin/claude").write_text(_CLAUDE.format(shlex.join(argv)))
    (box.root / "bin/claude").chmod(0o700)
    box.env["PATH"] = f"{box.root / 'bin'}:{box.env['PATH']}"
    box.env["TZ"] = "UTC"
    service_manager.install(box, "launchctl" if sys.platform == "darwin" else "systemctl")
    roles = {role: {"harness": {"kind": "command", "argv": argv}} for role in fagent.ROLES}
    roles["doubt"] = roles["curator"] = roles["toil"]
    roles["war"] = {"harness": {"kind": "claude", "model": "scripted"}, "policy": {"add": ["tidy"]}}
    roles["war"]["skills"] = {"add": ["tidy"]}
    box.write_config("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\n")
    box.write_config("tidy.md", "Leave it tidy.\n")
    box.write_config("agents.toml", {"agents": roles, "policies": {"tidy": {"files": ["tidy.md"]}}})
    log = {"capability": "execute", "kind": "test_log", "title": "Log", "body": "The tests' log."}
    box.write_config("artifacts.toml", {"artifacts": [log | {"required": True}]})
    step = {"name": "look", "capability": "triage", "title": "Look at {{what}}"}
    box.write_config("recipes/look.toml", {"parameters": {"what": {}}, "steps": [step]})
    settings = {
        "supervisor": {"max_afk": 6},
        "budgets": {"run_usd": 5, "day_tokens": 10**9},
        "landing": {"check": ["true"], "repos": {"~/doubted": {"verify": True}}},
        "discord": {"users": [OWNER]},
        "limits": {"reading_proposals": 5},
        "gate": {"rules": [{"decision": "ask", "command": "make deploy"}]},
        "hooks": {"watch": [{"on": ["task.completed"], "argv": ["true"]}]},
        "recipes": {"intake": {"look": {}}},
    }
    box.write_config("supervisor.toml", settings)


def work_by_hand(tour):
    """What an agent does, with the box closed so that nothing else claims."""
    call, ids = tour.call, tour.ids

    def register(role, run):
        flags = "--mode afk --cwd . --harness-kind command --session-log-path log --session-id s"
        call(f"pithos run upsert --agent {role} --scope global --run {run} {flags}")

    def enqueue(name, flags="", by="run_idle"):
        place = f"--scope global --capability triage --run {by}"
        queued = call(f"pithos task enqueue {place} --title {name} --stdin {flags}", "Wombats.")
        ids[name] = queued["task"]["id"]

    def claim(run="run_busy", capability="triage"):
        task = call(f"pithos task claim --run {run} --scope global --capability {capability}")
        ids["held"], ids["token"] = task["task"]["id"], task["task"]["token"]

    def finish():
        call(f"pithos task complete {{held}} {holds} --stdin", '{"summary": "Done."}')

    holds = "--run run_busy --token {token}"
    for run in ("run_busy", "run_idle", "run_slow"):
        register("toil", run)
    register("pandora", "run_host")
    tour.calls("""
        pithos init
        pithos scope upsert --kind repo --path repo --description Shop
        pithos scope upsert --kind worktree --path spare --parent-repo repo
        pithos scope list --all
        pithos scope archive worktree:{root}/spare
        pithos run timeout --run run_slow --reason Slow
    """)

    enqueue("plan")
    enqueue("gated", "--gate-on {plan}")
    claim()
    call(f"pithos task heartbeat --task {{held}} {holds}")
    for name in ("stale", "note"):
        adding = f"pithos task artifact add {{held}} --kind note --title {name} --stdin {holds}"
        ids[name] = call(adding, "Évidence of wombats.")["artifact"]["id"]
    adding = f"pithos task artifact add {{held}} --kind screenshot --title Page {holds} --image"
    ids["image"] = call(f"{adding} {images.written(tour.box.root / 'page.png')}")["artifact"]["id"]
    enqueue("next", by="run_busy")
    ids["wakeup"] = call("pithos wakeup add --after 2h --title Look --run run_busy")["wakeup"][
        "name"
    ]
    ids["monitor"] = call("pithos monitor add --title Look --run run_busy -- ls")["monitor"]["name"]
    tour.calls(f"""
        pithos task artifact reject {{stale}} --reason Old {holds}
        pithos task artifact list {{plan}} --json
        pithos task artifact show {{note}} --json
        pithos task artifact show {{stale}} --json
        pithos task artifact show {{image}} --json
        pithos run inspect run_busy
        pithos wakeup list --run run_busy
        pithos monitor list --run run_busy
        pdx schedule list --json
        pdx monitor list --json
        pithos wakeup remove {{wakeup}} --run run_busy
        pithos monitor remove {{monitor}} --run run_busy
        pithos remember 'Wombats dig.' --run run_busy
        pithos task inspect {{gated}} --json
        pithos task inspect {{next}} --json
        pithos briefing --json
    """)
    for _ in ("plan", "next"):
        finish()
        claim()
    finish()

    # The gate edge has been passed, so this is late growth.
    enqueue("late", "--after {plan}")
    enqueue("last", "--after {late} --about {plan}")
    claim()
    call(f"pithos task fail {{held}} --reason Stuck {holds}")
    claim("run_host", "escalate")
    tour.calls("""
        pithos task inspect {held} --json
        pithos briefing --json
        pdx status --json
        pithos task replay {late} --run run_host --token {token} --reason Again
    """)
    replaced = call("pithos task supersede {late} --reason Better --stdin --run run_idle", "Anew.")
    ids["better"] = replaced["task"]["id"]
    claim()
    call("pithos task complete {held} --run run_busy --token 99", refused=True)
    call("pithos task claim --run run_idle --scope global --capability triage", refused=True)
    call("pithos task inspect task_nothing --json", refused=True)
    call("pithos graph inspect --all --task {plan}", refused=True)
    call("pdx task cancel task_nothing --reason No --json", refused=True)
    tour.calls("""
        pithos run interrupt --task {better} --reason Stop
        pdx task replay {better} --reason Again --json
        pdx task edit {better} --title Best --priority 2 --json
        pdx show {better} --json
        pithos task cancel {last} --reason No --run run_idle
        pdx task cancel {better} --reason No --json
        pdx task drop {better} --json
        pdx tell pandora 'Good morning.' --json
        pdx status --json
        pithos inbox --run run_host
        pithos run cleanup --run run_idle --reason Gone
        pithos run cleanup --run run_host --reason Gone
        pithos graph inspect --task {plan} --json
        pithos graph inspect --scope global --json
        pithos events tail --limit 1000
        pdx daemon status
    """)
    for task in ("plan", "gated", "late", "better", "last"):
        call(f"pithos task inspect {{{task}}} --json")

    register("war", "run_noticing")
    for name in ("wanted", "unwanted", "offered"):
        made = call(f"pithos suggest {name} --stdin --run run_noticing", "Seen in passing.")
        ids[name] = made["suggestion"]["id"]
    ids["accepted"] = call("pdx suggestion accept {wanted} --json")["task"]["id"]
    tour.calls("""
        pdx task cancel {accepted} --reason No --json
        pdx suggestion dismiss {unwanted} --reason No --json
        pdx suggestion list --all --json
        pdx show {offered} --json
        pithos run cleanup --run run_noticing --reason Gone
    """)

    repo = InProcess(tour.box).scope(ids["repo"])
    ids["reading"], ids["cited"] = hand_a_reading(tour.box, repo)
    propose = "pithos propose Recurs --evidence {cited} --run run_curator"
    for name in ("approved", "rejected", "open", "clicked", "declined"):
        skill = SKILL.replace("lint-first", name)
        ids[f"{name}_proposal"] = call(f"{propose} --skill {name} --stdin", skill)["proposal"]["id"]
    tour.calls("""
        pithos task fail {reading} --token 1 --run run_curator --reason Enough
        pithos run cleanup --run run_curator --reason Gone
        pdx proposal show {open_proposal} --json
        pdx show {open_proposal} --json
        pdx proposal approve {approved_proposal} --json
        pdx proposal reject {rejected_proposal} --reason No --json
        pdx proposal list --all --json
    """)

    # Only a launch makes a run local, and only an issue or a monitor gives a task a source.
    register("toil", "run_laptop")
    tour.box.sql("UPDATE runs SET is_local = 1 WHERE id = 'run_laptop'")
    enqueue("local", by="run_laptop")
    tour.box.sql("INSERT INTO task_sources VALUES (?, 'global')", ids["local"])
    tour.calls("""
        pdx task allow-cloud {local} --json
        pdx task cancel {local} --reason No --json
        pithos run cleanup --run run_laptop --reason Gone
    """)


def maintain(tour):
    box = tour.box
    kept = box.sql("SELECT path FROM worktrees WHERE path LIKE '%changel%' ORDER BY path")
    tour.ids["first"], tour.ids["second"] = (row["path"] for row in kept)
    original.build(box.root / "original.sqlite", box.root / "spare", box.root / "link").close()
    (box.root / "agent.md").write_text("---\nname: scribe\ntools: Read\ncolor: red\n---\nRead.\n")
    tour.call("pdx role add agent.md --json")
    tour.call("pdx skill history tidy --patch --json")
    box.write_config("skills/tidy/audience.toml", {"roles": ["toil"], "repos": ["~/doubted"]})
    tour.calls("""
        pdx skill list --json
        pdx skill show tidy --json
        pdx skill rollback tidy --json
        pdx backup copy.sqlite --json
        pdx worktree land {first} --json
        pdx worktree remove {second} --json
        pdx undo {land} --json
        pdx import original.sqlite --json
        pdx restore copy.sqlite --json
        pdx init --clean --json
        pdx service install --json
        pdx service status --json
        pdx service uninstall --json
    """)
    settings = (box.paths.user / "supervisor.toml").read_text()
    with Nearby(box).configure(roles=["hope"]):
        tour.calls("""
            pdx host list --json
            pdx host check far --json
            pdx host give-up far --json
        """)
    box.write_config("supervisor.toml", settings)
    tour.note("pdx doctor", json.loads(box.run("pdx", "doctor", "--json", check=False).stdout))
