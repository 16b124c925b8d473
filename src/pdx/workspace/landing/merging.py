"""Merging in a scratch worktree, and moving the trunk to the result."""

import os
import shlex
import shutil
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.system.commands import Finished, TimedOut
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git, locks, trunk
from pdx.workspace.landing.source import Source, listed

_HOPE = ("-c", "user.name=Hope", "-c", "user.email=hope@pandoras-box.invalid")


@contextmanager
def scratch(paths: Paths, repo: Path, commit: str) -> Iterator[Path]:
    """A fresh checkout of `commit`. The caller holds the repo's landing lock."""
    home = paths.data / "landing" / locks.key(repo)
    # A new name each time: the check of a Hope that was killed may still be writing in the old.
    path = home / f"merge-{os.urandom(3).hex()}"
    try:
        checkouts.add(paths, repo, path, "--detach", commit)
        yield path
    finally:
        clear_scratch(paths, repo)


def clear_scratch(paths: Paths, repo: Path) -> None:
    home = paths.data / "landing" / locks.key(repo)
    for path in home.glob("merge-*"):
        checkouts.discard(paths, repo, path)
    shutil.rmtree(home, ignore_errors=True)


def merge(checkout: Path, source: Source, onto: str, message: str) -> str:
    """Always a merge commit, so the trunk's first parents are exactly the results checked."""
    known = git.attempt(checkout, "var", "GIT_COMMITTER_IDENT").status == 0
    args = ("merge", "--no-ff", "--commit", "--no-edit", "-m", message, str(source.commit))
    # A remembered resolution would pick a side with nobody looking.
    settings = ("-c", "rerere.enabled=false", *(() if known else _HOPE))
    done = git.attempt(checkout, *settings, *args, timeout=git.SLOW)
    if done.status == 0:
        return git.run(checkout, "rev-parse", "HEAD")
    unmerged = git.run(checkout, "diff", "--name-only", "--diff-filter=U", "-z")
    if files := [name for name in unmerged.split("\0") if name]:
        raise Invalid(
            f"{source.branch} has a merge conflict with {onto} in:\n\n{listed(files)}\n\n"
            f"Run `git -C {shlex.quote(str(source.worktree))} merge {shlex.quote(onto)}`, "
            "resolve the conflict and commit."
        )
    raise git.failure(source.repo, args, done)


def advance(repo: Path, name: str, base: str, merged: str) -> bool:
    """Fast-forward the trunk from `base` to `merged`. False if it is no longer at `base`."""
    # git's list misplaces a main checkout whose .git is kept elsewhere, so ask that one first.
    places = {repo: git.current_branch(repo)} | git.checkouts(repo)
    checkout = next((path for path, on in places.items() if on == name), None)
    if trunk.tip(repo, name) != base:
        return False
    if checkout is None:
        # Unlike update-ref, fetch refuses a branch that someone is rebasing or has just taken out.
        quietly = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        done = git.attempt(repo, "fetch", *quietly, ".", f"{merged}:refs/heads/{name}")
    else:
        # In a thread, so that a request to stop waits rather than killing git in their checkout.
        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(_fast_forward, checkout, name, merged).result()
    now = trunk.tip(repo, name)
    if git.contains(repo, now, merged):
        return True
    if now != base:
        return False
    raise Invalid(
        f"{name} cannot be fast-forwarded in {checkout or repo} without disturbing work there, "
        f"so nothing was touched. git said:\n\n{done.stderr.strip()}\n\n"
        "Commit that work, or move it aside."
    )


def _fast_forward(checkout: Path, name: str, merged: str) -> Finished:
    # Ending a run signals all of its processes. git inherits this thread's mask, and so finishes.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    plainly = ["-c", "merge.autoStash=false", "-c", f"branch.{name}.mergeOptions="]
    # Upkeep would carry on in the background, with that mask.
    plainly += ["-c", "maintenance.auto=false", "-c", "gc.auto=0"]
    args = ("merge", "--ff-only", "--no-overwrite-ignore", "--quiet", merged)
    try:
        return git.attempt(checkout, *plainly, *args, timeout=git.SLOW)
    except TimedOut as error:
        # A post-merge hook hangs after the trunk has moved. The trunk says which this was.
        return Finished(1, "", error.message)


def summary(repo: Path, merged: str) -> str:
    """The commits and the files that a merge commit brings in."""
    base = f"{merged}^1"
    log = ("log", "--no-merges", "--no-show-signature", "--reverse", "--format=%h %s")
    commits = git.run(repo, *log, f"{base}..{merged}", "--")
    files = git.run(
        repo, "diff", "--no-color", "--stat=100", "--stat-count=200", base, merged, "--"
    )
    return f"{commits}\n\n{files}"
