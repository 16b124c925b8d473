"""A confined War's work, from its clone to trunk, in a whole box."""

import psutil
import pytest
import tomlkit

from pdx.supervisor import presence
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on

pytestmark = pytest.mark.sandbox


def sh(script, **keys):
    return do("run", argv=["sh", "-ec", script], **keys)


def commit(name):
    return f"echo {name} > {name}; git add {name}; git commit -qm {name}"


def newest(box, repo, task):
    """The subject of the last commit on the task's branch."""
    scope = box.task(task)["scope_id"]
    [row] = box.sql("SELECT branch FROM worktrees WHERE scope_id = ?", scope)
    return box.git(repo, "log", "-1", "--format=%s", row["branch"])


def all_done(box):
    box.wait(lambda: not box.sql("SELECT 1 FROM tasks WHERE status != 'done'"), "all to be done")


def test_work_in_the_checkout_gets_a_worktree_whenever_it_was_queued(box):
    repo, plain = box.repo(), box.root / "plain"
    plain.mkdir()
    agents = fagent.install(
        box,
        on("execute", sh(f"test ! -e {repo}/README.md; {commit('first')}"), title="First"),
        on("execute", sh(f"test -e first; {commit('second')}"), title="Second"),
        on("execute", title="Nothing"),
        on("triage", sh("git log -1 --format=%s; git diff --stat; ! touch new")),
    )
    first = box.add("First", "--to", "execute", "--in", repo)
    box.add("Second", "--to", "execute", "--in", repo, "--after", first)
    sandboxes.for_fagent(box, agents)
    later = box.json("pdx", "add", "Nothing", "--to", "execute", "--in", repo, "--json")
    assert later["land"]
    box.add("Read", "--in", repo)

    box.open()
    all_done(box)

    assert box.git(repo, "ls-files").split() == ["README.md", "first", "second"]
    assert box.task(first)["scope_id"].startswith("worktree:")
    assert box.git(repo, "status", "--porcelain") == ""
    box.wait(lambda: box.git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main")

    box.add("Edit", "--to", "execute", "--in", plain)
    [alert] = box.wait(box.alerts)
    assert all(
        part in alert["body"] for part in ("not a git repository", "`write` under [sandbox]")
    )


def test_commits_come_back_from_a_run_that_fails_is_killed_or_dies_unwatched(box):
    repo, go = box.repo(), box.root / "shown/go"
    go.parent.mkdir()
    work = sh(f"{commit('one')}; echo loose > loose", first=1)
    retry = sh(f"test ! -e {repo}/README.md; test -e loose; git log --format=%s | grep one")
    agents = fagent.install(
        box,
        on("execute", work, do("fail"), title="Fails"),
        on("execute", work, do("hang"), title="Killed"),
        on("execute", work, do("wait", path=go), do("exit", code=1, first=1), retry, do("commit")),
    )
    sandboxes.for_fagent(box, agents, read=[go.parent])
    box.open()
    fails, killed, dies = (
        box.add(title, "--to", "execute", "--in", repo) for title in ("Fails", "Killed", "Dies")
    )
    box.wait_for_task(fails, "failed")
    assert "`hosts` under [sandbox]" in box.alerts("task_failed")[0]["body"]
    agents.wait_for("run", title="Killed")
    assert "+one" in box.run("pdx", "diff", killed).stdout
    box.run("pdx", "task", "kill", killed, "--reason", "Enough.")
    assert newest(box, repo, fails) == "one"
    box.wait(lambda: newest(box, repo, killed) == "one")

    agents.wait_for("run", title="Dies")
    psutil.Process(presence.find(box.paths).pid).kill()
    box.wait(lambda: not presence.find(box.paths))
    go.touch()
    agents.wait_for("exit", title="Dies")
    # The retry is confined all the same, since the worktree holds what a confined run wrote.
    sandboxes.for_fagent(box, agents, read=[go.parent], enabled=False)
    box.open()

    box.wait_for_task(dies, "done")
    box.wait(lambda: "one" in box.git(repo, "log", "--format=%s").split())
    assert (repo / "loose").exists()


def test_a_conflict_is_mended_in_the_clone_against_the_trunk_of_that_moment(box):
    repo, go = box.repo(), box.root / "shown/go"
    go.parent.mkdir()
    mend = sh("! git merge main; echo both > same; git commit -qam Mended")
    agents = fagent.install(
        box,
        on("execute", sh(commit("same")), do("wait", path=go), title="^Change"),
        on("execute", mend),
    )
    box.write_config("supervisor.toml", {"landing": {"mend": 1}})
    sandboxes.for_fagent(box, agents, read=[go.parent])
    box.open()
    box.add("Change", "--to", "execute", "--in", repo)
    agents.wait_for("run")
    box.run("sh", "-c", "echo theirs > same; git add same; git commit -qm Theirs", cwd=repo)
    go.touch()

    all_done(box)
    assert (repo / "same").read_text() == "both\n"


def test_a_run_is_told_why_it_cannot_complete_and_its_next_task_sees_the_new_trunk(box):
    repo, go = box.repo(), box.root / "shown/go"
    go.parent.mkdir()
    script = f"""
        pithos task claim; {commit("one")}; git switch -qc apart HEAD~
        pithos task complete 2>&1 | grep 'git switch pdx/'
        git switch -q -; git branch -D apart
        echo More | pithos task enqueue --scope "$PITHOS_SCOPE_ID" --capability execute \\
            --title More --stdin
        pithos task complete
        until [ -e {go} ]; do sleep 0.1; done
        next=$(pithos task claim | grep -o 'task_[a-z-]*' | head -1)
        git merge main; test -e theirs; pithos task complete "$next"
    """
    agents = fagent.install(box, roles=["pandora"])
    config = tomlkit.parse((box.paths.user / "agents.toml").read_text()).unwrap()
    harness = {"kind": "command", "argv": ["sh", "-ec", script]}
    config["agents"]["war"] = {"harness": harness, "enqueues": ["execute"]}
    box.write_config("agents.toml", config)
    sandboxes.for_fagent(box, agents, read=[go.parent])
    box.open()
    task = box.add("Change", "--to", "execute", "--in", repo)
    box.wait_for_task(task, "done")
    assert newest(box, repo, task) == "one"
    box.run("sh", "-c", commit("theirs"), cwd=repo)
    go.touch()

    all_done(box)
    assert len(box.sql("SELECT 1 FROM runs WHERE agent_kind = 'war'")) == 1
