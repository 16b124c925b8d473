"""How the work of a run on a host comes back."""

from dataclasses import replace

import pytest

from pdx.config.load import effective
from pdx.domain.errors import Invalid, ProcessError
from pdx.far_side import repos
from pdx.remote.errors import Unreachable
from pdx.store import claims
from pdx.workspace import git
from pdx.workspace.remote import returning, snapshots
from tests.support import sandboxes

pytestmark = pytest.mark.slow


def files(root):
    return {
        str(each.relative_to(root)): each.read_text().strip()
        for each in root.rglob("*")
        if each.is_file() and ".git" not in each.parts
    }


def test_commits_and_loose_files_come_back_and_the_persons_edits_stay(far, driver, box):
    driver.commit(driver.repo, {"gone.txt": "x", "both.txt": "x", "theirs.txt": "x"})
    queued = driver.add(land=True)
    run = far.launch(queued.task)
    root, branch = run.root, driver.worktree(queued.task).branch
    tip = run.commit("a.txt")
    run.sh("rm gone.txt; mkdir new; echo 1 > 'new/ü x'; echo draft > draft.txt; ln -s a.txt link")

    run.bring_back()
    run.bring_back()

    assert driver.git("rev-parse", branch) == tip
    assert files(root) == files(run.far_root)
    assert sorted(git.uncommitted(root)) == ["draft.txt", "gone.txt", "link", "new/"]

    for name in ("both.txt", "theirs.txt", "notes.txt"):
        (root / name).write_text("person")
    run.sh("echo run > both.txt; rm -r draft.txt new; echo 2 > new; git stash -q -- gone.txt")
    run.sh("git branch side $(git commit-tree -m Side -p HEAD HEAD^{tree})")
    saved = run.end()

    assert files(root) == {
        **dict.fromkeys(("both.txt", "theirs.txt", "notes.txt"), "person"),
        "README.md": "A scratch repo.",
        "a.txt": "text",
        "link": "text",
        "gone.txt": "x",
        "new": "2",
    }
    subjects = {driver.git("log", "-1", "--format=%s", each)[:4]: each for each in saved}
    assert sorted(subjects) == ["Keep", "Side", "WIP "]
    assert driver.git("show", f"{subjects['Keep']}:both.txt") == "run"
    assert run.bring_back(ended=True) == []

    retry = far.launch(queued.task, claim=False)
    assert files(retry.far_root) == files(root)
    assert retry.sh("git status --short") == box.git(root, "status", "--short")
    retry.sh("git add --all; git commit -qm Rest")
    retry.bring_back(is_finished=True)
    assert git.uncommitted(root) == []
    assert git.reset_keep(root, tip).status == 0


def test_a_cut_at_any_step_loses_nothing(far, driver, monkeypatch):
    run = far.launch(driver.add(worktree=True).task)
    run.commit("a.txt")
    run.sh("echo 1 > loose.txt")

    def cut(operation, args, **more):
        if operation == "repos.bundle":
            far.line.close()
            return far.line.ask(operation, args, **more)
        return far.ask(operation, args, **more)

    with pytest.raises(Unreachable):
        returning.bring_back(cut, driver.box.paths, run.id)

    def lay_and_die(*args, lay=snapshots.lay):
        lay(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(snapshots, "lay", lay_and_die)
        run.bring_back()
    run.sh("echo 2 > loose.txt")

    assert run.end() == []
    assert files(run.root) == {"README.md": "A scratch repo.", "a.txt": "text", "loose.txt": "2"}


def test_unfinished_work_is_refused_and_a_second_task_gets_the_new_trunk(far, driver, box):
    queued = driver.add(land=True)
    second = driver.add("Mend", scope_id=queued.task.scope_id).task
    run = far.launch(queued.task)
    run.commit("a.txt")
    run.sh("git switch -q --detach HEAD~")
    with pytest.raises(Invalid, match="git switch pdx/"):
        run.bring_back(is_finished=True)
    run.sh("git switch -q -")
    driver.commit(run.root, {"person.txt": "person"})
    theirs = box.git(run.root, "rev-parse", "HEAD")
    with pytest.raises(Invalid, match=f"git merge {theirs}"):
        run.bring_back(is_finished=True)
    run.sh(f"git merge -q --no-edit {theirs}")
    run.bring_back(is_finished=True)
    assert git.uncommitted(run.root) == []
    with driver.store.write() as tx:
        claims.complete(tx, run.id, queued.task.id, driver.task(queued.task).fencing_token, {})
    driver.commit(driver.repo, {"a.txt": "trunk\n"})
    driver.commit(run.root, {"later.txt": "later"})

    returning.before_claim(far.ask, driver.store, driver.config, run.id)

    assert run.sh("git show main:a.txt; cat later.txt") == "trunk\nlater"
    with driver.store.write() as tx:
        claims.claim(tx, run.id, second.scope_id, "execute")
    run.task = second
    run.sh("git rebase -q main || true")
    with pytest.raises(Invalid, match="A rebase is under way"):
        run.bring_back(is_finished=True)
    run.bring_back()
    assert git.uncommitted(run.root) == []
    run.sh("echo both > a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue")
    assert run.complete() == []
    assert driver.land(queued.land).status == "done"
    assert files(driver.repo)["a.txt"] == "both"


def test_a_run_that_was_given_up_is_saved_aside(far, driver, box):
    task = driver.add(worktree=True).task
    idle, run = far.launch(task, claim=False), far.launch(task, claim=False)
    branch, before = driver.worktree(task).branch, files(run.root)
    run.commit("a.txt")
    run.sh("echo loose > loose.txt")

    [saved] = returning.save_aside(far.ask, box.paths, run.id)

    assert returning.save_aside(far.ask, box.paths, idle.id) == []
    with pytest.raises(ProcessError, match="makes no sense") as odd:
        returning.save_aside(lambda *_: [], box.paths, idle.id)
    # Or the run's end would wait for ever for a link that is up.
    assert not isinstance(odd.value, Unreachable)
    assert returning.save_aside(far.ask, box.paths, run.id) == [saved]
    assert saved.startswith(f"{branch}-saved-")
    assert driver.git("diff", "--name-only", branch, saved).split() == ["a.txt", "loose.txt"]
    assert run.end() == []
    assert files(run.root) == before

    far.configure({"limits": {"bundle_bytes": 100_000}})
    idle.commit("b.txt")
    idle.sh("head -c 200000 /dev/urandom > core")
    with pytest.raises(Invalid, match=r"stay on the host.*Its commits are on") as refusal:
        returning.save_aside(far.ask, box.paths, idle.id)
    assert driver.git("show", f"{refusal.value.message.split()[-1][:-1]}:b.txt") == "text"


def test_a_file_over_the_limit_keeps_no_other_work_away(far, driver):
    far.configure({"limits": {"bundle_bytes": 100_000}})
    run = far.launch(driver.add(worktree=True).task)
    run.commit("a.txt")
    run.sh("head -c 200000 /dev/urandom > core")

    with pytest.raises(Invalid, match=r"not committed stay on the host.*bundle_bytes"):
        run.bring_back(is_finished=True)

    assert files(run.root) == {"README.md": "A scratch repo.", "a.txt": "text"}
    run.sh("rm core; git init -q inner; echo mine > inner/work.txt; git clone -q . read-only")
    with pytest.raises(Invalid, match="inner is a git repo of its own"):
        run.bring_back(is_finished=True)
    [bundle] = run.end()
    driver.git("fetch", "-q", bundle, "HEAD")
    assert driver.git("show", "FETCH_HEAD:work.txt") == "mine"


@pytest.mark.sandbox
def test_a_confined_run_writes_only_its_clone_and_the_worktree_here_is_lent(far, driver, box):
    private = far.hosts["far"].write("private.txt", "private")
    # A commit can aim a link anywhere, and a git hook may be a link into the tree.
    (driver.repo / "hook.sh").symlink_to(private)
    driver.git("add", "hook.sh")
    driver.git("commit", "-qm", "Link")
    (driver.repo / ".git/hooks/post-merge").symlink_to("../../hook.sh")
    far.configure({"sandbox": {"enabled": True}}, setup=["sh", "-c", f"! cat {private}"])
    queued = driver.add(land=True)

    def inside(run, script):
        usual = replace(sandboxes.usual(box, box.paths.data), cwd=run.far_root)
        confinement = repos.confine(effective(far.paths), run.id, usual, box.env)
        done = sandboxes.run(box, confinement, "sh", "-ec", script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    run = far.launch(queued.task, confined=True, claim=False)
    inside(
        run, "echo a > a.txt; git add .; git commit -qm A; echo s > s; git stash -qu; echo b > b"
    )
    inside(run, f"! touch {run.sent.far_repo}/.git/hooks/pre-commit")
    inside(run, "hook=$(git rev-parse --git-path hooks)/post-merge; test -L $hook; ! cat $hook")
    [stash] = run.end()

    assert driver.git("show", f"{stash}^3:s") == "s"
    assert git.lent(run.root).branch
    assert git.uncommitted(run.root) == ["b"]
    retry = far.launch(queued.task, confined=True)
    assert inside(retry, "git add b; git commit -qm B; git log --format=%s") == "B\nA\nLink\nStart"
    retry.complete()
    assert far.left() == []
    assert driver.land(queued.land).status == "done"
    assert (driver.repo / "b").read_text() == "b\n"
