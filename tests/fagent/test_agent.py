"""fagent against the real `pithos`, launched by hand with no supervisor."""

import subprocess

import pytest

from pdx.config.load import load
from pdx.domain.records import SYSTEM_RUN
from pdx.store.db import Store
from pdx.store.enqueue import enqueue
from pdx.store.messaging import messages
from pdx.store.records import runs, scopes
from tests.support import fagent
from tests.support.fagent import do, on, on_message, on_start


@pytest.fixture
def store(box):
    box.paths.data.mkdir()
    return Store(box.paths.database, lambda: load(box.paths).rules, create=True)


def queue(store, capability, title, repo=None):
    with store.write() as tx:
        scope = scopes.upsert(tx, "repo", str(repo)).id if repo else "global"
        task = {"capability": capability, "title": title, "body": "Details.", "origin": "person"}
        return enqueue(tx, run_id=SYSTEM_RUN, scope_id=scope, **task).task


def run_of(store, role, mode, capability, scope="global"):
    """The variables that the box would give a new run."""
    session = {"harness_kind": "command", "session_id": "s", "session_log_path": "log"}
    with store.write() as tx:
        run = runs.upsert(tx, agent=role, mode=mode, scope_id=scope, cwd="/", **session)
    return {
        "PITHOS_RUN_ID": run.id,
        "PITHOS_SCOPE_ID": scope,
        "PITHOS_CAPABILITY": capability,
        "PDX_MODE": mode,
    }


def test_it_works_one_task_and_treats_its_text_as_data(box, store):
    repo, title = box.repo(), "--it's {run} $(x)"
    steps = do("write", path="a/b.txt"), do("commit"), do("artifact", kind="note", body="{commit}")
    agents = fagent.install(box, on("execute", *steps))
    task, later = queue(store, "execute", title, repo), queue(store, "execute", "Later", repo)

    box.run(*agents.argv, cwd=repo, env=run_of(store, "war", "afk", "execute", task.scope_id))

    assert (box.task(task.id)["status"], box.task(later.id)["status"]) == ("done", "queued")
    assert box.git(repo, "log", "-1", "--format=%s") == title
    assert box.git(repo, "show", "HEAD:a/b.txt") == title
    assert box.sql("SELECT title, body FROM artifacts") == [
        {"title": title, "body": box.git(repo, "rev-parse", "HEAD")}
    ]
    actions = [entry["action"] for entry in agents.log(role="war")]
    assert actions == ["start", "claim", "write", "commit", "artifact", "complete"]


def test_a_task_fails_once_and_a_woken_pandora_replays_it(box, store):
    agents = fagent.install(
        box,
        on("triage", do("fail", first=1)),
        on("escalate", do("replay")),
        on_message(r"I am (?P<name>\w+)", do("say", text="Hello, {name}.")),
    )
    task = queue(store, "triage", "Plan")
    env = box.env | run_of(store, "pandora", "hitl", "escalate")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(agents.argv, env=env, cwd=box.root, **pipes) as pandora:
        agents.wait_for("idle")
        box.run(*agents.argv, env=run_of(store, "toil", "afk", "triage"))
        assert box.task(task.id)["status"] == "failed"
        with store.write() as tx:
            messages.send(tx, text="I am here", sender="person", role="pandora")
        shown, _ = pandora.communicate("wake\n")

    assert pandora.returncode == 0
    assert "Hello, here.\n" in shown
    assert shown.endswith("\n")
    assert agents.log("replay", pid=pandora.pid)[0]["target"] == task.id
    box.run(*agents.argv, env=run_of(store, "toil", "afk", "triage"))
    assert box.task(task.id)["status"] == "done"


def test_pandora_leaves_escalations_alone_unless_scripted(box, store):
    agents = fagent.install(box)
    task = queue(store, "escalate", "Look")
    box.run(*agents.argv, env=run_of(store, "pandora", "hitl", "escalate"))
    assert agents.log("idle")
    assert box.task(task.id)["status"] == "queued"


def test_it_can_crash_before_claiming_and_reports_a_step_that_fails(box, store):
    agents = fagent.install(box, on_start(do("exit", code=7, stderr="boom")))
    task = queue(store, "triage", "Plan")
    env = run_of(store, "toil", "afk", "triage")
    crashed = box.run(*agents.argv, env=env, check=False)
    assert (crashed.returncode, crashed.stderr, box.task(task.id)["attempts"]) == (7, "boom", 0)

    agents.script(on("triage", do("run", argv=["false"])))
    failed = box.run(*agents.argv, env=env, check=False)
    assert failed.returncode == 1
    assert agents.log("error")[0]["error"].strip() == failed.stderr.strip()
    assert failed.stderr.startswith("SCRIPT_ERROR: false exited 1")

    agents.script()
    box.run(*agents.argv, env=env)
    assert agents.log("resume")[0]["task_id"] == task.id
    assert box.task(task.id)["status"] == "done"
