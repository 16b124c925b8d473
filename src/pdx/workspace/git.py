"""Running git: with a deadline, with no prompts, and only ever on the directory given."""

import os
import random
import re
import time
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.system import commands
from pdx.system.commands import Finished

# Reading refs is instant. Writing a large tree, or talking to a remote, is not.
QUICK = 30.0
SLOW = 600.0
_LOCK_PATIENCE = 10.0

# These say who the user is and how they connect. Any other could aim git at another repository.
_KEPT = re.compile(
    r"GIT_(SSH.*|SSL_.*|ASKPASS|PROXY_COMMAND|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)"
    r"|CONFIG_(COUNT|KEY_\d+|VALUE_\d+)|(AUTHOR|COMMITTER)_(NAME|EMAIL))"
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    # A look at a checkout must not take the index lock from whoever is working there.
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "en",
}
_CONTENDED = re.compile(r"\.lock': File exists|could not lock config file|read .*/commondir")


def environment() -> dict[str, str]:
    """For git, and for programs that may call it."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or _KEPT.fullmatch(k)}
    return env | _UNATTENDED


def attempt(repo: Path, *args: str, timeout: float = QUICK, stdin: bytes | None = None) -> Finished:
    """Run git and leave the exit status to the caller. Waits out another git's lock."""
    argv = ["git", "-C", str(repo), "-c", "core.quotePath=false", *args]
    give_up = time.monotonic() + _LOCK_PATIENCE
    while True:
        done = commands.run(argv, timeout=timeout, env=environment(), stdin=stdin)
        if done.status == 0 or not _CONTENDED.search(done.stderr) or time.monotonic() > give_up:
            return done
        time.sleep(random.uniform(0.05, 0.25))


def run(repo: Path, *args: str, timeout: float = QUICK, stdin: bytes | None = None) -> str:
    """What git printed, less its last newline. Any failure is an error."""
    done = attempt(repo, *args, timeout=timeout, stdin=stdin)
    if done.status != 0:
        raise failure(repo, args, done)
    return done.stdout.removesuffix("\n")


def ask(repo: Path, *args: str) -> str | None:
    """For commands that say no by exiting 1: None then, and an error for any other failure."""
    done = attempt(repo, *args)
    if done.status > 1 or done.status < 0:
        raise failure(repo, args, done)
    return done.stdout.removesuffix("\n") if done.status == 0 else None


def failure(repo: Path, args: tuple[str, ...], done: Finished) -> ProcessError:
    said = (done.stderr + done.stdout).strip()
    return ProcessError(f"`git {' '.join(args[:2])}` failed in {repo}: {said}")


def commit_of(repo: Path, name: str) -> str | None:
    return ask(repo, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")


def contains(repo: Path, history: str, commit: str) -> bool:
    return ask(repo, "merge-base", "--is-ancestor", commit, history) is not None


def current_branch(checkout: Path) -> str | None:
    ref = ask(checkout, "symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def uncommitted(checkout: Path) -> list[str]:
    """Changed and untracked files, whatever the user's own `status` settings hide."""
    flags = ("--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=none")
    return [entry[3:] for entry in run(checkout, "status", *flags).split("\0") if entry]


def unpushed_submodules(checkout: Path) -> list[str]:
    """Those with commits on no remote. A worktree has its own clone of each, which goes with it."""
    if not (checkout / ".gitmodules").exists():
        return []
    script = (
        'test -z "$(git rev-list -1 HEAD --branches --not --remotes --tags)" '
        '|| printf "%s\\0" "$displaypath"'
    )
    found = run(checkout, "submodule", "foreach", "--quiet", "--recursive", script)
    return [name for name in found.split("\0") if name]


def checkouts(repo: Path) -> dict[Path, str | None]:
    """Each checkout that git knows of, the main one first, with its branch."""
    found: dict[Path, str | None] = {}
    for record in run(repo, "worktree", "list", "--porcelain", "-z").split("\0\0"):
        fields = dict(line.partition(" ")[::2] for line in record.split("\0"))
        if "worktree" in fields and "bare" not in fields:
            branch = fields.get("branch")
            found[Path(fields["worktree"])] = branch and branch.removeprefix("refs/heads/")
    return found


def main_checkout(root: Path) -> Path:
    """The checkout that a linked worktree belongs to, or else `root`. Starts no process."""
    try:
        link = os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    except OSError:
        return root
    records = (root / link).resolve().parent
    return records.parent.parent if records.parts[-2:] == (".git", "worktrees") else root


def top_level(directory: Path) -> Path | None:
    """The root of the checkout that holds `directory`. Starts no process."""
    return next((d for d in (directory, *directory.parents) if (d / ".git").exists()), None)
