"""What is in a checkout of ours, however the person has set up git."""

import shutil

import pytest

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, ProcessError
from pdx.workspace import checkouts, git
from tests.support.repos.checkouts import commit, cut, write


@pytest.fixture
def repo(box, inside):
    return box.repo()


def names(path):
    return sorted(str(f.relative_to(path)) for f in path.rglob("*") if f.is_file())


@pytest.mark.parametrize("mode", ["--cone", "--no-cone"])
def test_a_sparse_checkout_does_not_thin_out_ours(box, repo, mode):
    commit(box, repo, {"app/a": "a", "lib/b": "b"})
    box.git(repo, "sparse-checkout", "init", mode)
    box.git(repo, "sparse-checkout", "set", "app")
    path = cut(box, repo)
    box.git(path, "reset", "--hard")
    assert names(path) == [".git", "README.md", "app/a", "lib/b"]
    assert not (repo / "lib").exists()


def test_their_settings_do_not_alter_our_files_or_hide_an_edit(box, repo):
    (repo / "link").symlink_to("README.md")
    box.git(repo, "add", "link")
    commit(box, repo, {"run.sh": "a\nb\n"})
    for key, value in {"autocrlf": "true", "symlinks": "false", "ignoreStat": "true"}.items():
        box.git(repo, "config", f"core.{key}", value)
    path = cut(box, repo)
    assert (path / "run.sh").read_bytes() == b"a\nb\n"
    assert (path / "link").is_symlink()
    assert git.uncommitted(path) == []
    (path / "run.sh").write_text("edited\n")
    assert git.uncommitted(path) == ["run.sh"]


@pytest.mark.parametrize("sparse", [False, True])
def test_an_empty_checkout_merges_by_the_attributes_with_no_files_and_no_hook(box, repo, sparse):
    base = commit(box, repo, {"d/.gitattributes": "log merge=union\n", "d/log": "0\n", "e/f": "f"})
    side = commit(box, repo, {"d/log": "0\nside\n", "new/file": "n"})
    box.git(repo, "reset", "--hard", base)
    tip = commit(box, repo, {"d/log": "0\nmain\n"})
    if sparse:
        box.git(repo, "sparse-checkout", "set", "--cone", "--sparse-index", "e")
    for name in ("post-checkout", "pre-merge-commit", "commit-msg"):
        write(repo, {f".git/hooks/{name}": "#!/bin/sh\nexit 1\n"})
    config, path = (repo / ".git/config").read_text(), box.root / "empty"
    checkouts.add_empty(box.paths, repo, path, tip)
    assert names(path) == [".git", "d/.gitattributes"]
    for args in (("merge", "--no-ff", "-m", "Merge"), ("cherry-pick",)):
        git.run(path, *checkouts.SPARSE, "reset", "--hard", tip)
        git.run(path, *checkouts.SPARSE, *args, side)
        assert (
            git.run(path, "show", "HEAD:d/log", "HEAD:e/f", "HEAD:new/file") == "0\nmain\nside\nfn"
        )
        # Before 2.34, git writes out a file whose lines it merges.
        assert [name for name in names(path) if name != "d/log"] == [".git", "d/.gitattributes"]
    assert (repo / ".git/config").read_text() == config


REFUSE = "#!/bin/sh\necho Forbidden; exit 1\n"
SHIM = '#!/usr/bin/env sh\n. "$(dirname "$0")/h"'
HUSKY = {
    ".husky/_/.gitignore": "*",
    ".husky/_/h": 's=$(dirname "$(dirname "$0")")/$(basename "$0")\n'
    '[ ! -f "$s" ] && exit 0\nsh -e "$s" "$@"\n',
    ".husky/_/pre-commit": SHIM,
    ".husky/_/commit-msg": SHIM,
}
# The setting, what is committed, and what is only in the person's checkout.
LAYOUTS = {
    "husky": (".husky/_", {".husky/pre-commit": REFUSE}, HUSKY),
    "husky, all ignored": (
        ".husky/_",
        {".gitignore": ".husky"},
        {**HUSKY, ".husky/pre-commit": REFUSE},
    ),
    "husky 8": (
        ".husky",
        {".husky/pre-commit": '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n'},
        {".husky/_/.gitignore": "*", ".husky/_/husky.sh": REFUSE},
    ),
    "not ignored": ("hooks", {"a": "a"}, {"hooks/pre-commit": REFUSE}),
    "beside the repo": ("../hooks", {"a": "a"}, {"../hooks/pre-commit": REFUSE}),
    "in the git dir": (".git/hooks", {"a": "a"}, {".git/hooks/pre-commit": REFUSE}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a11_git_hooks_on_a_relative_path_hold_in_our_checkouts(box, repo, layout):
    setting, tracked, untracked = LAYOUTS[layout]
    commit(box, repo, tracked)
    write(repo, untracked)
    box.git(repo, "config", "core.hooksPath", setting)
    config = (repo / ".git/config").read_text()
    path = cut(box, repo)
    checkouts.furnish(repo, path, RepoSettings(), box.paths)
    args = ("commit", "--allow-empty", "-m", "Forbidden work")
    with pytest.raises(ProcessError, match="Forbidden"):
        git.run(path, *args)
    assert git.uncommitted(path) == []
    assert (repo / ".git/config").read_text() == config
    assert git.hook(repo, "pre-commit").name == "pre-commit"
    assert git.hook(repo, "commit-msg") is None


def test_post_checkout_hears_of_a_new_checkout_and_can_refuse_it(box, repo):
    write(repo, {".git/hooks/post-checkout": '#!/bin/sh\necho "$@" $GIT_DIR > heard\n'})
    head = box.git(repo, "rev-parse", "HEAD")
    assert (cut(box, repo) / "heard").read_text().split() == ["0" * 40, head, "1"]
    write(repo, {".git/hooks/post-checkout": REFUSE})
    with pytest.raises(ProcessError, match="Forbidden"):
        cut(box, repo, "refused")
    assert len(git.checkouts(repo)) == 2


def test_a_bare_repo_lends_the_files_and_hooks_of_the_checkout_that_holds_trunk(box, repo):
    commit(box, repo, {".gitignore": ".env\nhooks\n"})
    root = box.root / "project"
    box.git(box.root, "clone", "--bare", repo, root / ".bare")
    (root / ".git").write_text("gitdir: ./.bare\n")
    box.git(root, "worktree", "add", "a\nfeature", "-b", "feature")
    box.git(root, "worktree", "add", "main", "main")
    box.git(root, "config", "core.hooksPath", "hooks")
    write(root / "main", {".env": "KEY=1", "hooks/pre-commit": REFUSE})
    assert git.checkouts(root) == {root / "a\nfeature": "feature", root / "main": "main"}
    path = cut(box, root)
    checkouts.furnish(root, path, RepoSettings(copy_files=(".env",)), box.paths)
    assert {".env", "hooks/pre-commit"} <= set(names(path))
    assert git.hook(root, "pre-commit") == root / "main/hooks/pre-commit"


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed")
def test_a15_a_repo_with_git_crypt_has_worktrees_and_lands(driver, box):
    driver.git("crypt", "init")
    commit(box, driver.repo, {".gitattributes": "*.key filter=git-crypt\n", "a.key": "one\n"})
    driver.configure(check=["grep", "two", "a.key"])
    queued = driver.add(land=True)
    driver.do(queued.task, {"a.key": "two\n"})
    assert driver.land(queued.land).status == "done"
    assert "GITCRYPT" in driver.git("cat-file", "blob", "main:a.key")
    assert driver.sweep() == []
    assert (driver.repo / ".git/git-crypt/keys/default").exists()


@pytest.fixture
def filtered(box, repo):
    commit(box, repo, {".gitattributes": "*.key filter=vault\n", "a.key": "secret\n"})
    box.git(repo, "config", "filter.vault.required", "true")
    return repo


def test_a15_a_filter_finds_the_keys_that_it_keeps_in_the_git_dir(box, filtered):
    write(filtered, {".git/git-crypt/keys/default": "key\n"})
    smudge = 'cat "$(git rev-parse --git-dir)/git-crypt/keys/default" -'
    box.git(filtered, "config", "filter.vault.smudge", smudge)
    assert (cut(box, filtered) / "a.key").read_text() == "key\nsecret\n"


def test_a15_a_filter_that_cannot_work_is_named_with_a_remedy_that_works(box, filtered):
    box.git(filtered, "config", "filter.vault.smudge", "./only-in-their-checkout")
    with pytest.raises(Invalid, match="The git filter vault fails") as refusal:
        cut(box, filtered)
    assert list(git.checkouts(filtered)) == [filtered]
    box.run("sh", "-c", refusal.value.message.split("`")[-2])
    assert (cut(box, filtered) / "a.key").read_text() == "secret\n"


def test_a11_an_agent_is_held_to_git_hooks_that_cannot_be_copied_but_its_tests_are_not(box, repo):
    write(box.root, {"hooks/pre-commit": REFUSE})
    box.git(repo, "config", "core.hooksPath", "../hooks")
    path = box.paths.worktrees / "of an [older] version"
    box.git(repo, "worktree", "add", "--detach", path)
    env = checkouts.agent_variables(box.paths, path, box.env)
    args = ("git", "commit", "--allow-empty", "-m", "Work")
    assert "Forbidden" in box.run(*args, cwd=path, env=env, check=False).stderr
    box.run(*args, cwd=box.repo("made-by-a-test"), env=env)


def test_a_call_that_names_no_box_leaves_nothing_in_one(box, inside):
    assert checkouts.run_command(["true"], box.root, box.root, 60).passed
    assert not (box.paths.data / "checkouts").exists()
