"""What a run on a host gets of its repo."""

import os
import shutil

import pytest

from pdx.domain.errors import Invalid
from pdx.far_side import repos
from pdx.far_side.repos import caches
from pdx.store.records import scopes
from pdx.workspace import git, preconditions
from pdx.workspace.remote import travel
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def test_a_run_gets_what_it_would_have_here_and_the_next_only_what_is_new(
    far, driver, box, git_hook
):
    repo = driver.repo
    (repo / "app").mkdir()
    driver.commit(repo, {".gitignore": ".env\nready\n", "app/hook.sh": "#!/bin/sh\ntouch ready\n"})
    (repo / "app/hook.sh").chmod(0o755)
    driver.git("commit", "-qam", "Let it run")
    driver.git("tag", "-am", "First", "v1")
    driver.git("remote", "add", "origin", "https://me:hunter2@forge.invalid/shop.git")
    driver.git("config", "credential.helper", "!echo password=hunter2")
    driver.git("config", "user.name", "Ada")
    (repo / ".env").write_text("MODE=test\n")
    (repo / ".git/info/exclude").write_text("*.log\n")
    git_hook("commit-msg", 'echo Hooked >> "$1"')
    (repo / ".git/hooks/post-commit").symlink_to("../../app/hook.sh")
    other = driver.add("Other", worktree=True).task
    private = box.git(driver.do(other, {"private.txt": "private\n"}), "rev-parse", "HEAD")
    driver.git("tag", "elsewhere", private)
    setup = ["sh", "-c", "cat .env > setup.log; sleep 600 & echo $! > pid.log"]
    far.configure(setup=setup, copy_files=[".env"])
    queued = driver.add("Add a", repo / "app", land=True)

    run = far.launch(queued.task)

    branch = driver.worktree(queued.task).branch
    assert run.sent.far_cwd == f"{run.far_root}/app"
    assert run.sent.note == ""
    assert run.sh("git for-each-ref --format='%(refname:short)'").split() == ["main", branch, "v1"]
    assert run.sh("git describe; git status --short; cat ../setup.log") == "v1\nMODE=test"
    assert run.sh(f"git cat-file -e {private} || echo absent") == "absent"
    assert "hunter2" not in run.sh("git config --list")
    assert not (run.root / "setup.log").exists()
    assert "PDX_PORT_FIRST" in repos.variables(far.paths, run.id, {})
    run.commit("a.txt")
    assert (run.far_root / "ready").exists()
    server = int((run.far_root / "pid.log").read_text())
    assert os.path.exists(f"/proc/{server}") or not os.path.isdir("/proc")

    assert run.complete() == []

    wait_until(lambda: not os.path.exists(f"/proc/{server}"))
    assert far.left() == []
    run.clear()
    assert driver.land(queued.land).status == "done"
    said = box.git(repo, "log", "-1", "--format=%an: %B", "--", "app/a.txt")
    assert said == "Ada: Write a.txt\nHooked"

    far.launch(driver.add("Second", worktree=True).task).end()
    driver.commit(repo, {"b.txt": "b\n"})
    third = far.launch(driver.add("Third", worktree=True).task)
    # The commit, its tree and its file.
    assert far.objects == 3
    third.end()


def test_untracked_git_hooks_and_linked_copies_arrive_and_stay_ignored(far, driver, box):
    repo, shims = driver.repo, driver.repo / ".husky/_"
    shims.mkdir(parents=True)
    (shims / ".gitignore").write_text("*\n")
    (shims / "pre-commit").write_text("#!/bin/sh\nsh .husky/pre-commit\n")
    (shims / "pre-commit").chmod(0o755)
    driver.commit(repo, {".husky/pre-commit": "touch ~/hooked\n", ".gitignore": "local/\n.env\n"})
    driver.git("config", "core.hooksPath", ".husky/_")
    (box.home / "env").write_text("MODE=test")
    (repo / ".env").symlink_to(box.home / "env")
    far.configure(copy_files=[".env", "nothing*"])

    run = far.launch(driver.add(worktree=True).task)

    assert run.sh("cat .env; git status --short") == "MODE=test"
    for text in "12":
        run.sh(f"mkdir -p local; echo {text} > local/forced; git add --force local")
        run.bring_back()
    run.sh("git commit -qm Forced")
    assert (far.hosts["far"].home / "hooked").exists()
    assert run.complete() == []
    assert (run.root / "local/forced").read_text() == "2\n"
    assert git.uncommitted(run.root) == []
    assert not (run.root / ".env").exists()


def test_a_failed_set_up_stops_only_a_task_with_no_work_and_a_run_here_is_set_up_late(far, driver):
    driver.commit(driver.repo, {".gitignore": "ready\n"})
    far.configure(setup=["sh", "-c", "echo No compiler; exit 3"])
    task = driver.add(worktree=True).task
    with pytest.raises(Invalid, match=r"(?s)exited with status 3.*No compiler"):
        far.launch(task)
    path = driver.worktree(task).path
    assert driver.check(task).holdup
    (path / "begun.txt").write_text("half done\n")

    run = far.launch(task, claim=False)

    assert "No compiler" in run.sent.note
    assert run.sh("git status --short") == "?? begun.txt"
    run.end()
    far.configure(setup=["sh", "-c", "echo once >> ready"])
    assert driver.check(task) is None
    assert driver.check(task) is None
    assert (path / "ready").read_text() == "once\n"
    assert (path / "begun.txt").exists()


def test_what_travels_and_what_a_reader_gets(far, driver, box):
    def can(directory, capability, kind="repo"):
        with driver.store.write() as tx:
            scope = scopes.upsert(tx, kind, directory, driver.repo if kind != "repo" else None)
            return travel.can_travel(tx, box.paths, scope, capability)

    theirs, plain = box.root / "theirs", box.root / "plain"
    plain.mkdir()
    driver.git("worktree", "add", "-q", str(theirs))
    box.git(box.paths.user, "init", "-q")
    assert can(driver.repo, "execute")
    assert can(theirs, "triage", "worktree")
    assert not can(theirs, "execute", "worktree")
    assert not can(plain, "triage")
    assert not can(box.paths.user, "triage")

    in_checkout = driver.add("Edit").task
    with driver.store.read() as tx:
        scope = scopes.get(tx, in_checkout.scope_id)
    refusal = preconditions.for_host(driver.store, driver.config, scope, in_checkout.id)
    assert refusal.reason == "moved"
    assert driver.worktree(driver.task(in_checkout))

    far.configure(setup=["false"])
    (driver.repo / "draft.txt").write_text("the person's\n")
    before = driver.git("for-each-ref")
    question = driver.add("Read", capability="triage").task
    one, two = (far.launch(question, edits=False, claim=False) for _ in range(2))
    assert one.far_root != two.far_root
    assert one.sh("git branch --show-current; ls") == "main\nREADME.md"
    one.commit("a.txt")
    assert two.sh("git rev-parse HEAD") == driver.git("rev-parse", "HEAD")
    assert one.end() == two.end() == []
    assert driver.git("for-each-ref") == before
    assert far.left() == []


@pytest.mark.parametrize("kind", ["shallow", "sha256", "partial"])
def test_an_unusual_repo_goes_there_and_back(far, driver, box, kind):
    origin, repo = driver.repo, box.root / kind
    for text in ("one\n", "two\n"):
        driver.commit(origin, {"old.txt": text})
    driver.git("config", "uploadpack.allowFilter", "true")
    if kind == "sha256":
        box.git(box.root, "init", "-q", "--object-format=sha256", kind)
        driver.commit(repo, {"old.txt": "two\n"})
    else:
        flag = "--depth=1" if kind == "shallow" else "--filter=blob:none"
        box.git(box.root, "clone", "-q", flag, f"file://{origin}", kind)
    origin.rename(away := box.root / "away")
    queued = driver.add(directory=repo, land=True)

    run = far.launch(queued.task)
    assert run.sh("cat old.txt") == "two"
    run.commit("a.txt")
    run.complete()

    assert driver.land(queued.land).status == "done"
    assert (repo / "a.txt").exists()
    if kind == "shallow":
        box.git(repo, "fetch", "-q", "--unshallow", f"file://{away}")
        run = far.launch(driver.add(directory=repo, worktree=True).task)
        assert run.sh("git fsck --no-dangling; git log --format=%s | tail -1") == "Start"
        run.end()
        assert len(list(far.data().glob("repos/*/caches/*"))) == 1


def test_submodules_and_large_files_need_no_remote(far, driver, box):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    library = box.repo("library")
    driver.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library), "lib")
    driver.git("lfs", "install", "--local")
    driver.git("lfs", "track", "*.bin")
    driver.git("add", ".gitattributes")
    driver.commit(driver.repo, {"old.bin": "old contents\n"})
    shutil.rmtree(library)
    far.configure(setup=["git", "submodule", "update", "--init"])
    task = driver.add(worktree=True).task

    run = far.launch(task)
    assert run.sh("cat old.bin lib/README.md") == "old contents\nA scratch repo."
    run.commit("new.bin", "committed")
    run.sh("echo loose > loose.bin; cd lib; echo 1 > fix; git add fix")
    with pytest.raises(Invalid, match="The submodule lib has changes"):
        run.bring_back(is_finished=True)
    run.sh("git -C lib -c user.name=A -c user.email=a@b.invalid commit -qm Fix")
    run.sh("git commit -qm 'Take the fix' lib")
    [saved] = run.end()

    assert box.git(driver.repo / "lib", "show", f"{saved.split(',')[0]}:fix") == "1"
    assert (run.root / "new.bin").read_text() == "committed\n"
    assert git.uncommitted(run.root) == ["loose.bin"]
    again = far.launch(task, claim=False)
    assert len([name for name in far.cargo if name.startswith("lfs/")]) == 2
    assert again.far_root == run.far_root
    assert again.sent.note == ""
    assert again.sh("cat old.bin new.bin loose.bin") == "old contents\ncommitted\nloose"
    assert again.sh("cat lib/fix; echo 2 > lib/fix") == "1"
    [saved] = again.end()
    assert box.git(driver.repo / "lib", "show", f"{saved.split(',')[0]}:fix") == "2"


def test_the_cache_drops_what_nobody_holds_and_what_has_had_its_day(far, driver, monkeypatch):
    monkeypatch.setattr(caches, "MOST_PACKS", 1)
    tasks = [driver.add(name, worktree=True).task for name in ("Gone", "Held")]
    tips = []
    for task in tasks:
        driver.check(task)
        driver.commit(driver.worktree(task).path, {"a.txt": task.title})
        tips.append(driver.git("rev-parse", driver.worktree(task).branch))
    held, gone = far.launch(tasks[1]), far.launch(tasks[0])
    [cache] = far.data().glob("repos/*/caches/*")
    # As after many more arrivals, and one that was cut off.
    (cache / "tips").write_text(driver.git("rev-parse", "main"))
    (cache / "objects/pack/tmp_pack_cut").touch()

    gone.end()

    assert len(list(cache.glob("objects/pack/*"))) <= 3
    assert held.sh(f"git fsck --no-dangling; git cat-file -e {tips[0]} || echo gone") == "gone"
    held.end()
    # As a cleaner of old files would.
    next(cache.glob("objects/pack/*.pack")).unlink()
    again = far.launch(tasks[0], claim=False)
    assert again.sh("git fsck --no-dangling; cat a.txt") == "Gone"
    os.utime(cache / "HEAD", (0, 0))
    again.end()
    assert list(far.data().glob("repos/*")) == []
