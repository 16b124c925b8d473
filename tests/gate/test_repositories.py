"""Real repos: where their refs are, and what a worktree shares. Lines are classified, never run."""

import os
import shutil
import subprocess

import pytest

LAYOUTS = {
    "files": [],
    "links": ["-c", "core.preferSymlinkRefs=true"],
    "reftable": ["-c", "init.defaultRefFormat=reftable"],
}


def make_repo(scene, layout="files"):
    """On `develop`, which is the remote's default branch. Returns a worktree that is on `fix`."""
    scene.set_variables(PATH=os.environ["PATH"], GIT_CONFIG_NOSYSTEM=1)
    worktree = scene.paths.worktrees / "shop/task"

    def git(*args):
        argv = ["git", *LAYOUTS[layout], "-c", "user.name=A", "-c", "user.email=a@b.invalid", *args]
        subprocess.run(argv, cwd=scene.repo, env=scene.where.env, check=True, capture_output=True)

    shutil.rmtree(scene.repo / ".git")
    git("init", "-b", "develop")
    git("commit", "--allow-empty", "-m", "Start")
    git("update-ref", "refs/remotes/origin/develop", "HEAD")
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    git("symbolic-ref", "HEAD", "refs/heads/develop")
    git("worktree", "add", "-b", "fix", worktree)
    git("init", "--bare", "-b", "main", "../bare.git")
    if layout == "reftable" and not (scene.repo / ".git/reftable").is_dir():
        pytest.skip("this git cannot make a reftable repo")
    return worktree


@pytest.mark.parametrize("layout", LAYOUTS)
def test_trunk_is_known_wherever_git_keeps_its_refs(scene, layout):
    worktree = make_repo(scene, layout)
    expected = {
        "git push --force": "trunk",
        "cd src && git push origin +HEAD": "trunk",
        'git push -f origin "$(git branch --show-current)"': "trunk",
        "git push -f origin $(git rev-parse --abbrev-ref HEAD)": "trunk",
        "git push origin :develop": "trunk",
        "gh api -X DELETE repos/a/b/git/refs/heads/develop": "trunk",
        "git -C ../bare.git push -f": "trunk",
        "git branch -D develop": "discard",
        "git branch -D fix": "ordinary",
        f"git -C {worktree} push -f": "push",
        f"git -C {worktree} push -f origin develop": "trunk",
        f"cd {worktree} && git --git-dir {scene.repo}/.git push -f": "trunk",
        f"GIT_DIR={scene.repo}/.git/worktrees/task git push -f": "push",
    }
    assert scene.rules(expected) == expected


def test_git_is_asked_for_the_refs_that_a_reftable_hides(scene, tmp_path):
    """For any git: the files are a reftable repo's, and git answers from an ordinary copy."""
    make_repo(scene)
    shutil.copytree(scene.repo / ".git", tmp_path / "copy.git")
    shutil.rmtree(scene.repo / ".git/refs/remotes")
    scene.write(".git/HEAD", "ref: refs/heads/.invalid\n")
    git = f'#!/bin/sh\nshift\nexec {shutil.which("git")} --git-dir={tmp_path}/copy.git "$@"\n'
    scene.write(tmp_path / "bin/git", git).chmod(0o700)
    scene.set_variables(PATH=tmp_path / "bin")
    assert scene.shell("git push --force").rule == "trunk"


def test_a_branch_that_git_cannot_name_is_not_forced_under_a_rule_for_pushes(scene):
    scene.write(".git/HEAD", "ref: refs/heads/.invalid\n")
    scene.set_rules({"decision": "allow", "rule": "push"})
    assert scene.shell("git push origin fix").verdict == "allow"
    assert scene.shell("git push -f").rule == "unclear"


def test_an_unknown_repo_is_not_taken_for_the_one_that_the_gate_runs_in(scene, monkeypatch):
    scene.write(".git/HEAD", "ref: refs/heads/fix\n")
    monkeypatch.chdir(scene.repo)
    scene.set_rules({"decision": "allow", "rule": "push"})
    lines = ["git --git-dir=$X push -f", "git -C $X push -f"]
    assert scene.rules(lines) == dict.fromkeys(lines, "unclear")


def test_one_call_puts_only_so_many_questions_to_git(scene):
    scene.write(scene.home / ".gitconfig", "[alias]\nst = status\n")
    assert scene.shell("git st; " * 50).verdict == "allow"
    scene.set_rules({"decision": "allow", "rule": "unknown-program"})
    assert "20 questions" in scene.shell("for a in {a..z}; do git x$a; done").reason


SHARED = """
    git config user.email bot@example.invalid
    git -C . config --local --add a.b c
    git config set user.name Bot
    git config unset user.name
    git config --unset user.name
    git config edit
    git config --rename-section a b
    git remote add fork https://example.invalid/fork
    git sparse-checkout set src
    git submodule deinit --all
    git lfs install --local
    pre-commit install
    pre-commit uninstall -t pre-push
    uv run pre-commit install --install-hooks
    python -m pre_commit install
    .venv/bin/pre-commit install
    prek install
    npx husky
    yarn husky install
    pnpm run lefthook install
    npx simple-git-hooks
    bundle exec overcommit --install
    nbstripout --install
    make install-hooks
    npm run hooks:install
    ./scripts/setup-git-hooks.sh
"""
OWN = """
    git config user.email
    git config get user.email
    git config --list
    git config --worktree user.name Bot
    git config -f .gitmodules submodule.a.branch main
    git -c user.email=bot@example.invalid commit -m x
    git remote -v
    git submodule update --init
    pre-commit run --all-files
    pre-commit install-hooks
    lefthook run pre-commit
    git init demo && cd demo && git config user.name Bot && pre-commit install
    git clone . /tmp/copy-of-shop && git -C /tmp/copy-of-shop config user.name Bot
"""


def test_a_worktree_asks_before_it_changes_the_settings_or_hooks_of_its_repo(scene):
    shared, own = (list(map(str.strip, lines.strip().split("\n"))) for lines in (SHARED, OWN))
    worktree = make_repo(scene)
    assert scene.rules(shared + own) == dict.fromkeys(shared + own, "ordinary")

    scene.act_as("war", "worktree", worktree, scene.repo)
    shared.append("git init && git config user.name Bot")
    shared.append("git worktree add /tmp/more-shop && git -C /tmp/more-shop config user.name Bot")
    assert scene.rules(shared) == dict.fromkeys(shared, "git-internals")
    assert scene.rules(own) == dict.fromkeys(own, "ordinary")


@pytest.mark.parametrize("line", ["git lfs install", "git maintenance start"])
def test_what_writes_the_persons_own_git_settings_asks_in_any_scope(shared_scene, line):
    assert shared_scene.shell(line).rule == "outside-scope"
