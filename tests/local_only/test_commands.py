"""No command shows a local-only repo's text to a run whose model is not local."""

import json
import sqlite3
from contextlib import closing
from itertools import product

import anyio
import pytest

from pdx.cli import cloud_callers
from pdx.cli.framework import tree
from pdx.domain.launches import Verdict
from pdx.domain.records import Image
from pdx.integrations import mcp
from pdx.scheduling import monitors
from pdx.store import claims
from pdx.store.graph import alerts, artifacts
from pdx.store.landing import held, waits
from pdx.store.messaging import announcements, forwarding, messages
from pdx.store.records import local_work, runs, worktrees
from pdx.store.scheduling.timetable import MONITORS
from pdx.store.supervision import fallbacks, holdups, setbacks
from pdx.store.withholding.screen import Screen
from pdx.workspace.verifying import brief

MARKER = "quokka"
# What an argument may take where no record has it, by its metavar or its name.
WORDS = {
    "WORDS": ["secret"],
    "WHAT": ["1"],
    "COMMAND": ["true"],
    "mode": ["afk"],
    "harness_kind": ["command"],
    "SPAN": ["5m"],
    "CAP": ["escalate"],
    "NAME": ["nightly", "watching", "quick"],
}
MORE = {
    "pdx status": [["--all"], ["--at", "0s"]],
    "pdx task list": [["--status", "done"]],
    "pdx run list": [["--all"]],
    "pdx approvals": [["--all"]],
    "pithos task supersede": [["--stdin"]],
    "pithos events tail": [["--limit", "1000"]],
    "pithos graph inspect": [["--all"]],
    "pithos scope list": [["--all"]],
    "pithos task artifact show": [["--image"]],
    "pithos task inspect": [["--full"]],
}


def fill(scene):
    """Put the marker wherever the box keeps text. Returns the ids for each kind of argument."""
    do, box, said = scene.do, scene.box, f"secret {MARKER}"
    text = {"title": f"A {said}", "body": f"The {said}."}

    # A chain that starts in the open, and crosses into the repo.
    root = scene.add("intake", title="Something came in")
    envy = scene.take("envy", root, local=False)
    plan = scene.add("triage", scope_id=scene.vault, after=[root], **text)
    do(claims.complete, *envy, {})
    toil = scene.take("toil", plan, local=True)
    image = (Image("image/png", 1, 1, len(said)), f"{said}\n".encode())
    note = do(artifacts.add, *toil, "decision", said, said, image).id
    question = scene.add("escalate", by=toil[0], chain="none", **text)
    scene.call(toil[0], "pithos", "remember", said)
    idea = json.loads(scene.call(toil[0], "pithos", "suggest", said, "--stdin", stdin=said))
    scene.call(toil[0], "pithos", "wakeup", "add", "--in", "1h", "--title", said)
    scene.call(toil[0], "pdx", "tell", "pandora", said)
    do(claims.complete, *toil, {"summary": said, said: 1, "commit": said})
    scene.add("execute", scope_id=scene.shop, after=[plan], title="Follow it in the open")

    change, land = scene.add_landing(scene.vault, text["title"], body=said)
    tree_ = do(worktrees.get, change.scope_id)
    box.git(scene.vault_dir, "worktree", "add", "-qb", tree_.branch, tree_.path)
    (tree_.path / f"{MARKER}.txt").write_text(said)
    box.git(tree_.path, "add", ".")
    box.git(tree_.path, "commit", "-qm", said)
    do(worktrees.move, change.scope_id, "ready")
    war = scene.take("war", change.id, local=True)
    scene.wrote(war[0], f"{MARKER}.txt")
    scene.spend(war[0], 0.5)
    do(claims.complete, *war, {})
    do(held.begin, war[0], land.id, box.git(tree_.path, "rev-parse", "HEAD"), True)

    broken = scene.take("war", scene.add("execute", scope_id=scene.vault, **text), local=True)
    scene.paths.runs.mkdir(exist_ok=True)
    scene.paths.run_files(broken[0]).stdout.write_text(f"{said}\n")
    do(messages.send, run_id=broken[0], sender="person", text=said)
    do(claims.fail, *broken, said)
    scene.end(broken[0])
    asking = scene.take("war", scene.add("execute", scope_id=scene.vault, **text), local=True)
    approval = scene.ask(asking[0], f"git push {MARKER}")

    # What the box itself writes about it, and an alert that says nothing of its source.
    waiting = scene.add("triage", scope_id=scene.vault, **text)
    do(holdups.meet, holdups.Holdup("setup", said, said), waiting, 3600)
    do(setbacks.launch_failed, "war", scene.vault, said, began=0, first_wait=3600, tries=1)
    do(setbacks.harness_refused, "laptop", Verdict("login", said), 3600)
    wait = waits.Wait("landing:red", scene.vault, "red", said, said, said, "", None, 0, 9e9, 0)
    do(waits.save, wait)
    do(alerts.raise_alert, "landing_wait", said, said, key=wait.key)
    do(alerts.raise_alert, "of_a_later_version", said, said)
    place = ["--in", scene.vault_dir, "--every", "1h"]
    scene.cli.run("pdx", "schedule", "add", "nightly", "--title", said, *place)
    scene.cli.run("pdx", "monitor", "add", "watching", "--title", said, *place, "--", "echo", said)
    for printed in ("before", said):
        do(monitors.record, scene.config, do(MONITORS.get, "watching"), printed)

    # A local Pandora has read all that, and may repeat it anywhere.
    pandora = scene.agent("pandora", local=True)
    passed_on = scene.add("triage", by=pandora, scope_id=scene.shop, **text)
    scene.call(pandora, "pithos", "suggest", said)
    do(fallbacks.replace_resident, do(runs.get, pandora), said, was_refused=True)
    scene.end(pandora)
    do(messages.send, role="pandora", sender="pdx", text=said)
    do(forwarding.forward)
    do(announcements.send_due)

    tasks = [root, plan, question, change.id, land.id, broken[1], waiting, passed_on]
    others = [*(each["id"] for each in scene.alerts()), note, approval, broken[0]]
    others += [idea["suggestion"]["id"]]
    others += ["nightly", "watching", *(m["id"] for m in scene.sql("SELECT id FROM messages"))]
    return WORDS | {
        "TASK": tasks,
        "RUN": [broken[0], asking[0], pandora],
        "ID": [*tasks, *others],
        "ARTIFACT": [note],
        "DIR": [scene.vault_dir],
        "SCOPE": [scene.vault],
    }


def calls(path, command, ids):
    """Every way to give it the records as arguments, in words and as JSON."""
    choices = []
    for param in command.params:
        values = ids.get((param.metavar or "").strip("[]."))
        if param.param_type_name == "argument":
            choices.append([[each] for each in values or ["1"]] + [[]] * (not param.required))
        elif param.required or param.name == "reason":
            values = values or WORDS.get(param.name)
            choices.append([[param.opts[0], (values or ["1"])[0]]])
    as_json = [["--json"]] * any("--json" in param.opts for param in command.params)
    for parts in product(*choices, [[], *MORE.get(path, [])], [[], *as_json]):
        yield [*path.split(), *(word for part in parts for word in part)]


def walk(scene, run_id, ids, commands):
    """What each command printed. Each call finds the store as it was."""
    printed = {}
    with (
        closing(sqlite3.connect(":memory:")) as saved,
        closing(sqlite3.connect(scene.paths.database)) as live,
    ):
        live.execute("PRAGMA synchronous=OFF")
        live.backup(saved)
        for path, command in commands.items():
            for argv in calls(path, command, ids):
                printed[path] = printed.get(path, "") + scene.call(run_id, *argv, stdin="Words.")
                saved.backup(live)
    return printed


def every_command():
    return {path: command for tool in tree.TOOLS for path, command in tree.walk(tool)}


@pytest.mark.slow
def test_no_command_shows_the_marker_to_a_cloud_run(scene):
    ids = fill(scene)
    cloud, local = (scene.agent("pandora", local=each) for each in (False, True))
    # It would serve stdin. Its tools are tried below.
    commands = {path: each for path, each in every_command().items() if path != "pdx mcp"}

    printed = walk(scene, cloud, ids, commands)

    assert [path for path, text in printed.items() if MARKER in text.lower()] == []
    broke = ("This is a bug", "refused an operation", "has no flag")
    assert {path: text for path, text in printed.items() if any(b in text for b in broke)} == {}
    unlisted = commands.keys() - cloud_callers.STORE_ONLY - cloud_callers.CHECKED.keys()
    assert {"pdx export", "pdx daemon logs", "pandora-spawn preview"} <= unlisted
    assert [path for path in unlisted if "is not marked local" not in printed[path]] == []

    # The same calls do show it to a local run, so each of them could have failed.
    readers = """pdx approvals, pdx diff, pdx graph, pdx monitor list, pdx report,
        pdx run transcript, pdx schedule list, pdx search, pdx show, pdx status, pdx task list,
        pithos briefing, pithos events tail, pithos graph inspect, pithos inbox, pithos scope list,
        pithos search, pithos task artifact list, pithos task artifact show, pithos task inspect,
        pithos zoom, pdx suggestion list"""
    reading = {path.strip(): commands[path.strip()] for path in readers.split(",")}
    few = {name: values[:4] for name, values in ids.items()} | {"WHAT": ids["TASK"][1:2]}
    shown = walk(scene, local, few, reading)
    assert [path for path, text in shown.items() if MARKER not in text] == []


def test_every_listed_command_exists():
    listed = cloud_callers.STORE_ONLY | cloud_callers.CHECKED.keys()
    assert listed - every_command().keys() == {"pdx hook"}


def test_no_table_shows_the_marker_even_one_that_is_added_later(scene):
    fill(scene)
    cloud = scene.agent("pandora", local=False)
    with scene.store.write() as tx:
        tx.run("CREATE TABLE musings (words VARCHAR)")
        tx.insert("musings", words=MARKER)
        tx.run("ALTER TABLE artifacts ADD COLUMN afterthought VARCHAR")
        tx.run("UPDATE artifacts SET afterthought = ?", (MARKER,))

    def holding(reader):
        with scene.store.read_by(reader).read() as tx:
            assert isinstance(tx.screen, Screen) == (reader is not None)
            names = (
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*words*'"
            )
            rows = {name: tx.all(f"SELECT * FROM {name}") for (name,) in tx.all(names)}
        return {name for name, found in rows.items() if MARKER in str([*map(tuple, found)])}

    assert holding(None) >= {"musings", "artifacts", "events", "pauses", "messages", "monitors"}
    assert holding(cloud) == holding("run_unknown") == set()


def test_a_cloud_pandora_learns_what_waits_and_reads_the_rest(scene):
    secret = scene.take("war", scene.add("execute", scope_id=scene.vault), local=True)
    scene.do(claims.fail, *secret, MARKER)
    ordinary = scene.take("war", scene.add("execute", scope_id=scene.shop), local=False)
    scene.do(claims.fail, *ordinary, "The shop's tests hang.")
    scene.do(setbacks.harness_refused, "claude", Verdict("login", "Log in again."), 3600)
    scene.do(announcements.send_due)
    hidden, shown, login = (each["id"] for each in scene.alerts())
    pandora = scene.agent("pandora", local=False)

    first, *rest = json.loads(scene.call(pandora, "pithos", "inbox"))["messages"]
    status = json.loads(scene.call(pandora, "pdx", "status", "--json"))

    assert hidden in first["text"]
    assert "`pdx show ID`" in first["text"]
    assert [each["text"].count("titled") for each in rest] == [1, 1]
    (item,) = (each for each in status["waiting"] if each["id"] == hidden)
    assert (item["title"], item["command"]) == ("[local only]", f"pdx task replay {secret[1]}")
    assert "The shop's tests hang." in scene.call(pandora, "pdx", "show", shown)
    assert "Log in again." in scene.call(pandora, "pdx", "show", login)
    assert MARKER in scene.cli.run("pdx", "show", hidden).stdout


def test_what_a_cloud_pandora_does_to_withheld_work_loses_no_text(scene):
    pandora = scene.agent("pandora", local=False)
    quick = ["pdx", "recipe", "run", "quick", "--in", scene.vault_dir, "--stdin", "request"]

    scene.call(pandora, *quick, stdin="Count wombats")
    task = scene.sql("SELECT id FROM tasks")[0]["id"]
    edited = scene.call(pandora, "pdx", "task", "edit", task, "--body", "Other words.")
    titles = [each["title"] for each in scene.sql("SELECT title FROM tasks")]
    for (each,) in map(dict.values, scene.sql("SELECT id FROM tasks")):
        scene.call(pandora, "pdx", "task", "cancel", each, "--reason", "Not now.")

    assert titles == ["Count wombats", "Land: Count wombats"]
    assert f"{task} is local only" in edited
    assert "Count wombats" in scene.cli.run("pdx", "search", "wombats").stdout
    assert scene.sql("SELECT title FROM chain_summaries") == [{"title": "Count wombats"}]
    assert "wombats" not in scene.task(task).scope_id


def test_marking_a_repo_covers_its_past_and_only_the_person_lifts_it(scene):
    task = scene.add("triage", scope_id=scene.shop, title=MARKER)
    cloud, local = (scene.agent("pandora", local=each) for each in (False, True))
    add = ["pdx", "repo", "add", scene.shop_dir, "--no-check", "--no-sandbox", "--yes"]
    assert MARKER in scene.call(cloud, "pdx", "show", task)

    assert "It is local only" in scene.cli.run(*add, "--local-only").stdout

    assert "shop (local only)" in scene.cli.run("pdx", "repo", "list").stdout
    assert "is local only" in scene.call(cloud, *add, "--no-local-only")
    assert "Only the person" in scene.call(local, *add, "--no-local-only")
    assert MARKER not in scene.call(cloud, "pdx", "show", task)
    scene.cli.run(*add, "--no-local-only")
    assert MARKER in scene.call(cloud, "pdx", "show", task)


def test_doubts_brief_quotes_a_local_only_design_only_in_its_own_repo(scene):
    design = scene.add("design", scope_id=scene.vault, body=MARKER)
    scene.do(claims.complete, *scene.take("greed", design, local=True), {})

    def told(repo, local):
        change, land = scene.add_landing(repo, "Build it", after=[design])
        scene.do(claims.complete, *scene.take("war", change.id, local=local), {})
        return str(scene.do(brief.history, land, change.scope_id))

    assert MARKER in told(scene.vault, local=True)
    in_the_open = told(scene.shop, local=False)
    assert "Build it" in in_the_open
    assert MARKER not in in_the_open


@pytest.mark.parametrize("was_refused", [False, True])
def test_a_local_pandoras_note_goes_only_to_a_local_one_in_any_box(scene, was_refused):
    scene.mark()

    def next_session_gets(local):
        earlier = scene.do(runs.get, scene.agent("pandora", local=True))
        scene.do(fallbacks.replace_resident, earlier, MARKER, was_refused=was_refused)
        run = scene.agent("pandora", local=local)
        return scene.do(fallbacks.left_for, run) + scene.call(run, "pithos", "inbox")

    assert MARKER in next_session_gets(local=True)
    assert MARKER not in next_session_gets(local=False)


def test_a_local_runs_suggestion_stays_local_once_accepted_and_confirms_no_guess(scene):
    def suggested(run_id):
        return json.loads(scene.call(run_id, "pithos", "suggest", MARKER))

    cloud = scene.agent("pandora", local=False)
    for role, place in (("war", scene.vault), ("war", scene.shop), ("pandora", "global")):
        idea = suggested(scene.agent(role, place, local=True))["suggestion"]["id"]
        task = scene.cli.json("pdx", "suggestion", "accept", idea, "--json")["task"]["id"]
        assert MARKER not in scene.call(cloud, "pdx", "show", task)
        assert scene.do(local_work.stays_local, task)

    assert suggested(cloud)["outcome"] == "added"


def test_local_only_for_no_place_is_refused(scene):
    scene.box.write_config("supervisor.toml", "[landing]\nlocal_only = true\n")
    assert '[landing.repos."~/src"]' in scene.config.problem
    # The last good config still holds.
    assert scene.config.rules.local_only == {str(scene.vault_dir): True}


def test_a_local_run_keeps_its_words_from_where_cloud_models_read(scene):
    toil = scene.take("toil", scene.add("triage", scope_id=scene.vault), local=True)[0]

    assert "cannot queue work in" in scene.call(toil, "pdx", "add", MARKER, "--in", scene.shop_dir)
    for place in (["--global"], ["--in", scene.shop_dir]):
        assert "Cloud models read" in scene.call(toil, "pithos", "remember", MARKER, *place)
    assert '"added":true' in scene.call(toil, "pithos", "remember", MARKER)


def test_a_check_and_a_run_named_by_flag_are_screened_too(scene):
    task = scene.add("triage", scope_id=scene.vault, title=MARKER)
    pandora = scene.agent("pandora", local=False)
    scene.add("escalate", by=scene.take("toil", task, local=True)[0], title=MARKER)
    scene.do(announcements.send_due)

    as_check = scene.cli.run("pdx", "show", task, env={"PDX_REPO": scene.shop_dir})
    inbox = scene.cli.run("pithos", "inbox", "--run", pandora)

    for printed in (as_check.stdout, inbox.stdout):
        assert "[local only]" in printed
        assert MARKER not in printed
    assert MARKER in scene.cli.run("pdx", "show", task).stdout


@pytest.mark.slow
@pytest.mark.parametrize("is_local", [False, True])
def test_an_mcp_client_is_taken_for_a_cloud_model(scene, monkeypatch, is_local):
    task = scene.add("triage", scope_id=scene.vault, title=MARKER)
    monkeypatch.setattr("os.environ", scene.box.env)
    server = mcp.server(scene.paths, is_local)

    answer = anyio.run(server.call_tool, "inspect", {"task_id": task})

    assert task in str(answer)
    assert (MARKER in str(answer)) == is_local
