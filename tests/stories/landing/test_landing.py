"""Work in worktrees, landed by Hope, in a whole box."""

import shutil
from contextlib import suppress

import psutil

from tests.support import fagent
from tests.support.fagent import do, on

# The repo is sound while each file in uses/ has its twin in defs/.
CHECK = 'for f in uses/*; do test -e "defs/${f#uses/}" || { echo "$f is undefined"; exit 1; }; done'
BY_BODY = on("execute", do("run", argv=["sh", "-ec", "{body}"]), do("commit"))


def add(box, repo, title, script, *flags):
    """Returns the ids of an execute task that runs `script`, and of its land task."""
    args = (title, "--body", script, "--to", "execute", "--in", repo, *flags, "--json")
    queued = box.json("pdx", "add", *args)
    return queued["task"]["id"], queued["land"] and queued["land"]["id"]


def worktrees(box):
    return box.json("pdx", "worktree", "list", "--json")["worktrees"]


def wait_until_swept(box, kept=0):
    sql = "SELECT kept_reason FROM worktrees WHERE state != 'removed'"
    box.wait(lambda: [bool(row["kept_reason"]) for row in box.sql(sql)] == [True] * kept, "a sweep")


def test_eight_agents_on_one_repo(box):
    repo, go = box.repo(), box.root / "go"
    script = "mkdir defs uses; touch defs/a uses/a defs/old; git add .; git commit -qm Define"
    box.run("sh", "-ec", script, cwd=repo)
    start = box.git(repo, "rev-parse", "main")
    script = "echo s > staged; git add staged; echo u >> defs/a; echo mine > notes.txt"
    box.run("sh", "-ec", script, cwd=repo)
    theirs = box.git(repo, "status", "--porcelain")
    box.write_config("supervisor.toml", {"landing": {"check": ["sh", "-c", CHECK]}})
    agents = fagent.install(box, on("execute", do("wait", path=go), *BY_BODY["steps"]))
    box.open("--max-afk", "9")

    sound = {f"Part {n}": f"touch defs/{n} uses/{n}" for n in range(4)}
    sound |= {"Say first": "echo first >> README.md", "Drop old": "rm defs/old"}
    lands = [add(box, repo, title, script, "--land")[1] for title, script in sound.items()]
    wait = f"until test -e {box.root}/six-landed; do sleep 0.1; done; "
    _, conflict = add(box, repo, "Say second", wait + "echo second >> README.md", "--land")
    _, broken = add(box, repo, "Use old", f"{wait} touch uses/old; {CHECK}", "--land")
    agents.wait_for("claim", count=8, role="war")
    go.touch()
    for land in lands:
        assert box.wait_for_task(land, "done", "failed")["status"] == "done"
    (box.root / "six-landed").touch()
    for land in (conflict, broken):
        assert box.wait_for_task(land, "done", "failed")["status"] == "failed"

    alerts = {alert["title"]: alert["body"] for alert in box.alerts()}
    assert len(box.alerts()) == 2
    assert "conflict with main in:\n\n- README.md" in alerts["Land: Say second failed"]
    assert "uses/old is undefined" in alerts["Land: Use old failed"]
    pointed_to = box.git(repo, "rev-list", "--walk-reflogs", "main").split()
    assert pointed_to.index(start) == 6
    box.git(box.root, "clone", "-q", repo, "audit")
    for commit in pointed_to[:7]:
        box.git(box.root / "audit", "checkout", "-q", commit)
        box.run("sh", "-c", CHECK, cwd=box.root / "audit")
    assert (repo / "README.md").read_text() == "A scratch repo.\nfirst\n"
    assert box.git(repo, "status", "--porcelain") == theirs
    assert (repo / "notes.txt").read_text() == "mine\n"
    assert box.git(repo, "stash", "list") == ""
    wait_until_swept(box, kept=2)
    kept = worktrees(box)
    branches = box.git(repo, "branch", "--format=%(refname:short)").split()
    assert sorted(branches) == ["main", *sorted(each["branch"] for each in kept)]

    box.run("sh", "-ec", "git merge main; git checkout main~6 defs/old", cwd=kept[1]["path"])
    box.git(kept[1]["path"], "commit", "-qm", "Bring old back")
    box.run("pdx", "task", "replay", broken, "--reason", "Defined again.")
    box.wait_for_task(broken, "done")
    assert (repo / "uses/old").exists()


def test_triage_lands_only_after_the_work_that_it_queued(box):
    repo = box.repo()
    parts = [do("enqueue", capability="execute", title=n, body=f"touch {n}") for n in "ab"]
    fagent.install(box, on("triage", *parts), BY_BODY)
    box.write_config("supervisor.toml", {"landing": {"check": ["ls", "a", "b"]}})
    box.open()
    land = box.json("pdx", "add", "Both", "--in", repo, "--land", "--json")["land"]["id"]
    assert box.wait_for_task(land, "done", "failed")["status"] == "done"
    assert box.git(repo, "ls-files").split() == ["README.md", "a", "b"]


def test_fifteen_worktrees_start_at_once_in_a_clone(box):
    box.git(box.root, "clone", "-q", box.repo("origin"), "clone")
    repo, go = box.root / "clone", box.root / "go"
    step = {"name": "s", "capability": "execute", "title": "Same", "worktree": True}
    recipe = {"parameters": {"n": {"list": True}}, "steps": [step | {"for_each": "n"}]}
    box.write_config("recipes/many.toml", recipe)
    agents = fagent.install(box, on("execute", do("wait", path=go)))
    box.run("pdx", "recipe", "run", "many", "--in", repo, "--set", "n=" + "x," * 15)
    box.open("--max-afk", "15")
    agents.wait_for("claim", count=15, role="war")
    assert box.git(repo, "worktree", "list").count("[pdx/same-") == 15
    go.touch()
    wait_until_swept(box)
    assert box.git(repo, "branch") == "* main"
    assert box.alerts() == []


def test_cancel_close_and_nuke_keep_work_and_say_where_it_is(box):
    repo = box.repo()
    run = do("run", argv=["sh", "-ec", "{body}"])
    agents = fagent.install(box, on("execute", run, do("hang")))
    box.open()
    edit, _ = add(box, repo, "Edit", "echo x >> README.md", "--land")
    stray, _ = add(box, repo, "Stray", "git switch -d; git commit --allow-empty -m x", "--worktree")
    add(box, repo, "Untracked", "touch draft", "--worktree")
    agents.wait_for("run", count=3)
    for task in (edit, stray):
        box.run("pdx", "task", "kill", task, "--reason", "Stop.")
        box.wait_for_task(task, "failed")
        box.run("pdx", "task", "cancel", task, "--reason", "Stop.")
    box.wait(lambda: len(box.sql("SELECT 1 FROM worktrees WHERE kept_reason != ''")) == 2)
    found = worktrees(box)
    assert "uncommitted changes: README.md" in found[0]["kept_reason"]
    assert "is on no branch" in found[1]["kept_reason"]
    said = box.run("pdx", "close").stderr
    assert all(each["path"] in said for each in found)
    box.run("pdx", "init", "--nuke")
    states = [box.git(each["path"], "status", "--porcelain") for each in found]
    assert states == ["M README.md", "", "?? draft"]


def test_an_emptied_temp_dir_costs_nothing_and_a_deleted_worktree_costs_one_alert(box):
    repo = box.repo()
    empty = f"rm -rf {box.root}/tmp/* {box.root}/tmp/.[!.]*"
    box.write_config("supervisor.toml", {"landing": {"check": ["sh", "-c", empty]}})
    fagent.install(box, BY_BODY)
    box.open()
    add(box, repo, "Keep", f"touch a; {empty}", "--worktree")
    wait_until_swept(box, kept=1)
    [kept] = worktrees(box)
    shutil.rmtree(kept["path"])
    _, other = add(box, repo, "Other", "touch b", "--land")
    box.wait_for_task(other, "done")
    box.wait(box.alerts)
    assert box.git(repo, "ls-tree", "--name-only", kept["branch"]).split() == ["README.md", "a"]
    land = box.json("pdx", "worktree", "land", kept["name"], "--json")["task"]["id"]
    box.wait_for_task(land, "done")
    assert (repo / "a").exists()
    [alert] = box.alerts()
    assert kept["branch"] in alert["body"]


def test_a_crash_between_moving_the_trunk_and_recording_it_lands_once(box):
    repo, moved = box.repo(), box.root / "moved"
    hook = repo / ".git/hooks/post-merge"
    hook.write_text(f"#!/bin/sh\ntest -d .git || exit 0\necho >> {moved}\nexec sleep 600\n")
    hook.chmod(0o755)
    agents = fagent.install(box, BY_BODY)
    box.open()
    work, land = add(box, repo, "First", "touch a", "--land")
    next_task, _ = add(box, repo, "Next", "cp a b", "--worktree", "--after", work)
    box.wait(moved.exists)
    everything = box.processes()
    # Stopped first, so that none lives to see another die.
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in everything:
            with suppress(psutil.Error):
                act(process)
    psutil.wait_procs(everything, timeout=1)
    assert box.sql("SELECT landed_at FROM landings") == [{"landed_at": None}]
    tip = box.git(repo, "rev-parse", "main")

    box.open()
    box.wait_for_task(next_task, "done")
    assert box.task(land)["status"] == "done"
    assert box.git(repo, "rev-parse", "main") == tip
    assert box.sql("SELECT body FROM artifacts WHERE kind = 'commit'") == [{"body": tip}]
    assert len(agents.log("claim", title="First")) == 1
    assert box.alerts() == []
