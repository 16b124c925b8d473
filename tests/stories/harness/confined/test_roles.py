"""With every role confined, each can still do what its prompt tells it to."""

import pytest
import tomlkit

from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.harness.links import Linked
from tests.support.harness.model import call, say

pytestmark = pytest.mark.sandbox
ROLES = ["pandora", "envy", "toil", "greed", "war"]


@pytest.mark.harness
def test_an_event_is_built_and_rejected_and_pandora_looks_into_it(scripted, box):
    repo, seen = scripted.repo, {}
    server = {"pdx": {"command": "pdx", "args": ["mcp"]}}
    chosen = {"war": {"mcp": {"add": ["pdx"]}}}
    box.write_config("agents.toml", {"mcp_servers": server, "agents": chosen})
    sandboxes.enable(box, roles=ROLES)

    @scripted.part
    def envy(me):
        yield from me.enqueue("triage", "Greet", f"repo:{repo}")
        yield from me.finish()

    @scripted.part
    def toil(me):
        seen["trunk"] = yield from me.sh("git ls-tree --name-only main")
        yield from me.pithos("remember", "Greetings are short")
        flags = ("--scope", f"repo:{repo}", "--capability", "execute", "--land", "--title", "Greet")
        seen["queued"] = queued = yield from me.pithos("task", "enqueue", *flags, stdin="Do.")
        flags = ("--scope", queued["task"]["scope_id"], "--after", queued["task"]["id"])
        review = ("--capability", "review", "--title", "Review it")
        yield from me.pithos("task", "enqueue", *flags, *review, stdin="Look.")
        yield from me.finish()

    @scripted.part
    def war(me):
        seen["status"] = (yield call("mcp__pdx__status")).news
        seen["inspect"] = (yield call("mcp__pdx__inspect", task_id=me.task["id"])).news
        seen["add"] = (yield call("mcp__pdx__add", title="More work")).news
        yield from me.sh("echo hello > greeting && git add . && git commit -qm Greet")
        yield from me.finish()

    @scripted.part
    def greed(me):
        if me.task["capability"] == "review":
            seen["review"] = yield from me.sh(f"pdx diff {seen['queued']['task']['id']}")
            answer = yield say("Shall it land?")
            assert "No, thanks" in answer.news
            for each in me.given["waiting_on_it"]:
                yield from me.pithos("task", "cancel", each["id"], "--reason", "Rejected")
        yield from me.finish("complete", "--kind", me.task["capability"], "--report", "Settled")

    @scripted.part
    def pandora(me):
        seen["manual"] = yield from me.sh('grep -c sandbox "$PDX_USER_DATA_DIR/PANDORA.md"')
        yield from me.sh(f"pdx add 'Choose a style' --in {repo} --to design")
        yield from me.until_told()
        yield from me.inbox()
        seen["diff"] = yield from me.sh(f"pdx diff {seen['queued']['task']['id']}")
        seen["steps"] = yield from me.sh(f"pdx run transcript {scripted.cast('war')[0].run}")

    box.run("pdx", "init")
    box.run("pithos", "scope", "upsert", "--kind", "repo", "--path", repo)
    scripted.open()
    box.run("pdx", "intake", "Greet people")
    (reviewer,) = scripted.wait(
        lambda: [it for it in scripted.cast("greed") if it.task["capability"] == "review"], "Greed"
    )
    session = scripted.launch(reviewer)["name"]
    scripted.wait(lambda: "Shall it land?" in box.screen(session), "her question")
    scripted.wait_for_activity(reviewer, "idle")
    scripted.type("-l", "No, thanks", session=session)
    scripted.wait(lambda: "No, thanks" in box.screen(session), "the typed answer")
    scripted.type("Enter", session=session)
    scripted.wait_for_task(reviewer.task["id"])
    box.run("pdx", "tell", "pandora", "What was that?")
    scripted.wait(lambda: "steps" in seen, "Pandora's look")

    tasks = {each["capability"]: each["status"] for each in box.sql("SELECT * FROM tasks")}
    done = dict.fromkeys(("design", "intake", "triage", "execute", "review"), "done")
    assert tasks == done | {"land": "cancelled"}
    assert box.git(repo, "ls-files") == "README.md" == seen["trunk"].strip()
    builder = scripted.cast("war")[0]
    assert "> - Greetings are short" in builder.request.system
    assert all(builder.task["id"] in seen[tool] for tool in ("status", "inspect")), seen
    assert "war may not enqueue triage" in seen["add"]
    assert all("+hello" in seen[each] for each in ("review", "diff"))
    assert "echo hello" in seen["steps"]
    assert int(seen["manual"]) > 0
    assert all(scripted.launch(it)["host"].endswith("+sandbox") for it in scripted.actors.values())
    assert box.sql("SELECT * FROM approvals") == []


def test_pandora_queues_repairs_sends_back_and_undoes_over_her_link(box):
    repo, work = box.repo(), "echo more >> notes; git add notes; git commit -qm Note"
    agents = fagent.install(
        box,
        on("execute", do("fail", reason="Which notes?"), title="Unclear"),
        on("execute", do("run", argv=["sh", "-ec", work])),
        python=box.python,
    )
    file = box.paths.user / "agents.toml"
    config = tomlkit.parse(file.read_text()).unwrap()
    config["agents"]["pandora"] = {"harness": {"kind": "command", "argv": ["sleep", "100000"]}}
    box.write_config(file.name, config)
    sandboxes.for_fagent(box, agents, roles=ROLES)
    box.open()
    (run,) = box.sql("SELECT id FROM runs WHERE agent_kind = 'pandora'")
    pandora = Linked(box, run["id"], None)

    def quick(request, *flags):
        words = ("pdx", "recipe", "run", "quick", "--in", repo, "--stdin", "request", "--json")
        return pandora.json(*words, *flags, stdin=request)["tasks"][0]["id"]

    def waiting(kind):
        listed = pandora.json("pdx", "status", "--json")["waiting"]
        return [each for each in listed if each["kind"] == kind]

    assert "pdx repo add DIR" in pandora.refusal("pdx", "add", "Look", "--in", repo)
    box.run("pdx", "repo", "add", repo, "--no-check", "--yes")
    task = quick("Take a note", "--hold", "--priority", "2")
    box.wait(lambda: waiting("held"), "the hold")
    sent = pandora.json("pdx", "send-back", task, "One more", "--json")
    box.wait_for_task(sent["task"]["id"], "done")
    box.wait(lambda: waiting("held"), "the second hold")
    assert "+more\n+more" in pandora.run("pdx", "diff", task).stdout
    assert "give the person the command" in pandora.refusal("pdx", "land", task)
    box.run("pdx", "land", task)
    box.wait((repo / "notes").exists, "the landing")
    box.wait(lambda: not box.sql("SELECT 1 FROM tasks WHERE status IN ('claimed', 'running')"))
    undoing = pandora.json("pdx", "undo", task, "--json")["task"]["id"]
    box.wait(lambda: waiting("held"), "the revert to be held, as its change was")
    assert "-more" in pandora.run("pdx", "diff", undoing).stdout

    unclear = quick("Unclear")
    box.wait_for_task(unclear, "failed")
    pandora.run("pdx", "task", "replay", unclear, "--reason", "Any")
    box.wait(lambda: len(box.alerts()) == 2, "the second failure")
    better = ("--capability", "triage", "--reason", "Too vague", "--stdin")
    new = pandora.json("pithos", "task", "supersede", unclear, *better, stdin="Plan the notes")
    box.wait_for_task(new["task"]["id"], "done")
    for line in ("pdx report", "pithos briefing", "pithos search notes", "pithos remember Brevity"):
        pandora.run(*line.split())
