"""Git as a confined run finds it."""

import shutil
from dataclasses import replace

import pytest

from pdx.workspace import git
from pdx.workspace.clones import git_settings, lending, reach, returning
from tests.support import sandboxes
from tests.support.repos.clones import Lent

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]
TOKEN = "dummy-token-0123"


@pytest.fixture(params=["linux", "macos"])
def either_way(request, monkeypatch):
    """The way of macOS, which mounts nothing, is tried under bubblewrap too."""
    monkeypatch.setattr(reach, "CAN_MOUNT", request.param == "linux")


def give_logins(driver):
    driver.git("remote", "add", "origin", f"https://me:{TOKEN}@forge.invalid/shop.git")
    driver.git("config", "http.extraHeader", f"Authorization: {TOKEN}")
    driver.git("config", "--global", "credential.helper", f"!echo password={TOKEN}")
    driver.git("config", "--global", f"url.https://{TOKEN}@forge.invalid/.insteadOf", "f:")


@pytest.mark.usefixtures("either_way")
def test_it_commits_branches_stashes_and_rebases_and_the_change_lands(driver, box):
    lent = Lent(driver)
    lent.commit("a.txt")
    driver.commit(driver.repo, {"theirs.txt": "t\n"})
    before = lent.refs()
    lent.launch()
    lent.sh(f"""
        echo draft >> a.txt; git stash -q; git switch -qc side; git switch -q {lent.branch}
        git rebase -q main; git stash pop -q; git commit -qam More; git branch -qD side
        git gc -q; git fsck; test -e theirs.txt; test -z "$(git status --porcelain)"
        mkdir deep; cd /; git -C '{lent.path}/deep' log -1
        cd "$TMPDIR"; git init -q other; cd other; git commit -q --allow-empty -m Apart
        test "$(git rev-list --count HEAD)" = 1
    """)
    lent.complete()

    assert lent.refs() == before | {f"refs/heads/{lent.branch}": lent.sh("git rev-parse HEAD")}
    assert driver.land(lent.queued.land).status == "done"
    assert (driver.repo / "a.txt").read_text() == "text\ndraft\n"
    assert driver.sweep() == []
    assert driver.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert [*box.paths.worktrees.iterdir(), *(box.paths.data / "clones").iterdir()] == []


def test_it_has_the_persons_name_hooks_filters_and_patterns_and_no_login(driver, box, git_hook):
    give_logins(driver)
    for key, value in {
        "user.name": 'Ada "A\\B" Lovelace',
        "commit.gpgSign": "true",
        "filter.up.per.clean": "tr a-z A-Z",
    }.items():
        driver.git("config", key, value)
    script = driver.repo / "untracked-hook"
    git_hook("commit-msg", 'echo Hooked >> "$1"').rename(script)
    (driver.repo / ".git/hooks/commit-msg").symlink_to(script)
    (driver.repo / ".git/info/attributes").write_text("*.up filter=up.per\n")
    (box.home / ".config/git").mkdir(parents=True)
    (box.home / ".config/git/ignore").write_text("*.swp\n")
    lent = Lent(driver)

    said = lent.sh("""
        unset GIT_AUTHOR_NAME; echo a > a.up; touch a.swp; git add -A; git commit -qm A
        git show --format='%an%n%B' --name-only; git show HEAD:a.up; git remote get-url origin
    """)

    wanted = ['Ada "A\\B" Lovelace', "A", "Hooked", "a.up", "A", "https://forge.invalid/shop.git"]
    assert list(filter(None, said.splitlines())) == wanted
    assert (
        lent.attempt(f"git config -l | grep {TOKEN} || grep -rs {TOKEN} '{box.root}'").stdout == ""
    )


@pytest.mark.parametrize("linked", ["hooks/pre-commit", "hooks"])
def test_a_hook_that_is_a_link_into_the_tree_is_this_trees_and_shows_nothing_else(
    driver, box, linked
):
    secret, hooks = box.root / "secret", driver.repo / "hooks"
    secret.write_text(TOKEN)
    hooks.mkdir()
    (hooks / "pre-commit").write_text("#!/bin/sh\nexit 0\n")
    (hooks / "pre-commit").chmod(0o755)
    (hooks / "pre-push").symlink_to(secret)
    driver.git("add", ".")
    driver.git("commit", "-qm", "Add hooks")
    driver.git("config", "core.excludesFile", hooks / "pre-push")
    shutil.rmtree(driver.repo / ".git/hooks")
    for name in {linked, linked.replace("commit", "push")}:
        (driver.repo / ".git" / name).parent.mkdir(exist_ok=True)
        (driver.repo / ".git" / name).symlink_to("../" * (1 + name.count("/")) + name)
    lent = Lent(driver)

    assert lent.attempt(f"grep -Rs {TOKEN} '{box.root}'").stdout == ""
    lent.commit("a.txt")
    refused = lent.attempt("sed -i s/0/1/ hooks/pre-commit; git commit -qam No")
    assert refused.returncode == 1


def test_nothing_of_the_repo_can_be_written_nor_the_way_to_it(lent):
    common = lent.repo / ".git"
    before = {file: file.read_bytes() for file in lent.repo.rglob("*") if file.is_file()}
    pointer = (lent.path / ".git").read_text()
    for place in ("objects/info/x", "config", "hooks/pre-push", "refs/heads/main", "../x"):
        lent.attempt(f"echo x > '{common}/{place}'")
    lent.attempt(f"echo x > '{git.loan_file(lent.path)}'")
    for script in ("echo x > .git", "mv .git gone", "rm .git", f"touch '{lent.loan.given}/x'"):
        assert lent.attempt(script).returncode != 0, script

    assert {file: file.read_bytes() for file in lent.repo.rglob("*") if file.is_file()} == before
    assert (lent.path / ".git").read_text() == pointer
    assert git.lent(lent.path) == lent.loan


def test_the_next_run_finds_its_files_and_stash_and_what_happened_outside(lent, driver):
    lent.commit("a.txt")
    lent.sh("echo kept >> a.txt; git stash -q; echo loose > loose.txt")
    lent.sh(
        f"git switch -q main; git commit -q --allow-empty -m Astray; git switch -q {lent.branch}"
    )
    lent.bring_back()
    driver.commit(lent.path, {"by-hand.txt": "h\n"})
    driver.commit(driver.repo, {"theirs.txt": "t\n"})
    driver.git("tag", "v1")

    lent.launch()

    assert lent.sh("git rev-parse HEAD main v1") == driver.git(
        "rev-parse", lent.branch, "main", "v1"
    )
    assert lent.sh("git status --porcelain") == "?? loose.txt"
    assert "kept" in lent.sh("git stash show -p")
    assert "Astray" in lent.sh("git log --branches --format=%s")


def test_a_worktree_in_which_an_unconfined_run_has_worked_is_lent_as_it_stands(driver, box):
    queued = driver.add(land=True)
    path, branch = driver.do(queued.task, {"a.txt": "a\n"}), driver.worktree(queued.task).branch
    box.git(path, "switch", "-qc", "mine")
    driver.commit(path, {"b.txt": "b\n"})
    (path / "a.txt").write_text("edited\n")

    loan = lending.lend(box.paths, path, branch)

    confinement = reach.of_loan(sandboxes.usual(box, path), loan, box.env)
    assert sandboxes.run(box, confinement, "git", "commit", "-am", "Edit").returncode == 0
    returning.bring_back(loan, is_finished=True)
    assert driver.land(queued.land).status == "done"
    assert [(driver.repo / f"{name}.txt").read_text() for name in "ab"] == ["edited\n", "b\n"]


def test_what_it_stands_on_outlives_a_trunk_that_is_rewritten_and_pruned(lent, driver):
    driver.commit(driver.repo, {"theirs.txt": "t\n"})
    lent.launch()
    lent.sh("git merge -q main")
    lent.commit("a.txt")
    driver.git("reset", "-q", "--hard", "HEAD~")
    driver.git("reflog", "expire", "--expire=now", "--all")
    driver.git("gc", "-q", "--prune=now")

    lent.sh("git fsck")
    lent.complete()
    assert driver.land(lent.queued.land).status == "done"
    assert driver.git("ls-files", "a.txt") == "a.txt"


@pytest.mark.parametrize("how", ["--depth=1", "--filter=blob:none", "--shared", "sha256", "split"])
def test_an_unusual_repo(driver, box, how):
    driver.commit(driver.repo, {"old.txt": "1\n"})
    driver.commit(driver.repo, {"old.txt": "2\n"})
    source, driver.repo = driver.repo, box.root / "odd [repo] é"
    box.git(source, "config", "uploadpack.allowFilter", "true")
    if how.startswith("--"):
        box.git(source, "clone", how, source if how == "--shared" else source.as_uri(), driver.repo)
    else:
        box.git(
            source, "init", "-bmain", *["--object-format=sha256"] * (how != "split"), driver.repo
        )
        driver.git("config", "core.splitIndex", str(how == "split"))
        driver.commit(driver.repo, {"old.txt": "2\n"})
    lent = Lent(driver)

    lent.sh("git log --oneline; echo 3 >> old.txt; git commit -qam Three")
    lent.complete()

    assert driver.land(lent.queued.land).status == "done"
    assert (driver.repo / "old.txt").read_text() == "2\n3\n"


@pytest.mark.parametrize(
    ("tool", "set_up", "stored"),
    [("git-crypt", ["crypt", "init"], "GITCRYPT"), ("git-lfs", ["lfs", "install"], "git-lfs")],
)
def test_files_that_a_filter_stores_go_both_ways(driver, tool, set_up, stored):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not on PATH. On Debian: apt-get install {tool}")
    driver.git(*set_up)
    name = "lfs" if tool == "git-lfs" else tool
    driver.commit(driver.repo, {".gitattributes": f"*.bin filter={name}\n", "old.bin": "old\n"})
    lent = Lent(driver)

    assert lent.sh("rm old.bin; git checkout -q old.bin; cat old.bin") == "old"
    lent.commit("new.bin", "new")
    lent.complete()

    assert driver.land(lent.queued.land).status == "done"
    assert (driver.repo / "new.bin").read_text() == "new\n"
    assert stored in git.run(driver.repo, "cat-file", "blob", "main:new.bin")
    assert driver.sweep() == []


def test_a_submodule_works_and_its_unpushed_commits_keep_the_work_from_landing(driver, box):
    library = box.repo("library")
    driver.git("config", "--global", "protocol.file.allow", "always")
    driver.git("submodule", "add", "-q", library, "library")
    driver.git("commit", "-qm", "Use the library")
    lent = Lent(driver)

    lent.sh("git submodule update -q --init; cd library; git commit -q --allow-empty -m Only")
    lent.sh("git commit -qam Newer")
    lent.complete()

    assert git.unpushed_submodules(lent.path) == ["library"]
    assert driver.land(lent.queued.land).status == "failed"


def test_submodules_come_from_the_persons_copies_and_only_what_those_lack_is_fetched(driver, box):
    inner, library = box.repo("inner"), box.repo("library")
    driver.git("config", "--global", "protocol.file.allow", "always")
    for repo, used in ((library, inner), (driver.repo, library)):
        box.git(repo, "submodule", "add", "-q", used, f"vendor/{used.name}")
        box.git(repo, "commit", "-qm", "Use it")
    driver.git("submodule", "update", "-q", "--init", "--recursive")
    theirs = driver.repo / "vendor/library"
    box.git(theirs, "remote", "add", "fork", "https://me:hunter2@forge.invalid/library")
    box.git(theirs, "config", "http.extraHeader", "Authorization: hunter2")
    box.git(theirs, "branch", "mine", box.git(theirs, "commit-tree", "-m", "Mine", "HEAD^{tree}"))
    lent = Lent(driver)

    lent.sh(f"test ! -e {library}; git submodule update -q --init --recursive")
    lent.sh("test -e vendor/library/vendor/inner/README.md")
    assert lent.sh(f"grep -rl hunter2 {box.root} || true") == ""
    assert (git.uncommitted(lent.path), git.unpushed_submodules(lent.path)) == ([], [])

    driver.commit(library, {"newer": "newer\n"})
    sandboxes.enable(box, read=[library])
    lent.sh("git submodule update -q --remote; test -e vendor/library/newer")


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_reader_has_the_history_of_the_persons_checkout_and_no_login(driver, box, is_linked):
    give_logins(driver)
    checkout = box.root / "linked" if is_linked else driver.repo
    if is_linked:
        driver.git("worktree", "add", "-q", checkout)
    driver.commit(checkout, {"a.txt": "a\n"})
    (checkout / "a.txt").write_text("edited\n")
    usual = replace(sandboxes.usual(box, box.paths.data), cwd=checkout)
    confinement = reach.of_checkout(usual, checkout, box.paths.runs / "run_a/repo", box.env)

    def inside(script):
        return sandboxes.run(box, confinement, "sh", "-ec", script)

    done = inside("git log -1 --format=%s; git diff; git status --short; git diff main")
    assert (done.returncode, done.stderr) == (0, "")
    assert all(part in done.stdout for part in ("Write a.txt", "+edited", " M a.txt"))
    assert inside(f"grep -rs {TOKEN} '{box.root}'").stdout == ""
    assert inside("git commit -am No").returncode != 0
    assert inside("touch no").returncode != 0


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://token@host/a.git", "https://host/a.git"),
        ("https://me:p@ss@host/a.git?key=1", "https://host/a.git"),
        ("ssh://me:pass@host/a", "ssh://host/a"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("git@host:a.git", "git@host:a.git"),
    ],
)
def test_an_address_loses_its_login(given, kept):
    assert git_settings.without_logins(given) == kept
