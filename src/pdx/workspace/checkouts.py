"""Adding, furnishing and removing the box's own checkouts of a repo."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.system import commands, text
from pdx.system.files import private_dir
from pdx.system.paths import Paths
from pdx.workspace import git, locks
from pdx.workspace.isolation import files, git_hooks

SPARSE = files.SPARSE

_KEPT_OUTPUT = 256 * 1024
_QUOTED_OUTPUT = 4000
# In the environment of a command and of all that it starts.
_MARK = "PDX_CHECKOUT"
# A file rather than a pipe keeps the two streams in order, and a server that the command leaves
# running cannot hold it open. The command is the shell's arguments, never its script.
_TO_FILE = ("sh", "-c", 'log=$1; shift; exec "$@" >"$log" 2>&1', "sh")


@dataclass(frozen=True)
class Outcome:
    """How one of the user's own commands went."""

    passed: bool
    # Such as "`make test` exited with status 2".
    summary: str
    output: str
    # What it took from the person's checkout, and how to stop that.
    outside: tuple[str, ...] = ()
    cure: str = ""

    @property
    def evidence(self) -> str:
        end = self.output[-_QUOTED_OUTPUT:].strip()
        return f"Its output ends:\n\n{end}" if end else "It printed nothing."


def add(paths: Paths, repo: Path, path: Path, *start: str) -> None:
    """A whole checkout, in which the repo's git hooks hold."""
    with _registered(paths, repo, path, *start) as theirs:
        files.write_all(theirs, path)
        git_hooks.carry(theirs, path)
        git_hooks.announce(path)


def add_empty(paths: Paths, repo: Path, path: Path, commit: str) -> None:
    """A detached checkout with no files but `.gitattributes`. Run git there with `SPARSE`."""
    with _registered(paths, repo, path, "--detach", commit) as theirs:
        files.write_none(theirs, path)


@contextmanager
def _registered(paths: Paths, repo: Path, path: Path, *start: str) -> Iterator[Path]:
    """Yields the person's checkout, while ours is known to git but not yet filled."""
    private_dir(path.parent)
    with locks.turn(paths, "registry", repo):
        theirs = git.persons_checkout(repo)
        git.run(repo, "worktree", "add", "--quiet", "--no-checkout", str(path), *start)
    try:
        yield theirs
    except Exception:
        discard(paths, repo, path)
        raise


def remove(paths: Paths, repo: Path, path: Path) -> None:
    """git itself refuses if anything there is uncommitted."""
    # It also refuses any worktree with submodules, so those are checked here instead.
    forced = (path / ".gitmodules").exists() and not git.uncommitted(path)
    with locks.turn(paths, "registry", repo):
        flags = ["--force"] if forced else []
        git.run(repo, "worktree", "remove", *flags, str(path), timeout=git.SLOW)


def discard(paths: Paths, repo: Path, path: Path) -> None:
    """Drop a checkout that no agent has worked in, or git's record of one that is gone."""
    with locks.turn(paths, "registry", repo):
        git.attempt(repo, "worktree", "remove", "--force", "--force", str(path), timeout=git.SLOW)


def furnish(repo: Path, path: Path, settings: RepoSettings, paths: Paths | None = None) -> None:
    """Copy in the ignored files that config names, then run the set-up command."""
    repo = git.persons_checkout(repo, settings.trunk)
    for pattern in settings.copy_files:
        for source in sorted(repo.glob(pattern)):
            _copy(source, path, source.relative_to(repo))
    if settings.setup:
        outcome = run_command(settings.setup, repo, path, settings.setup_seconds)
        if not outcome.passed:
            raise Invalid(
                f"The set-up command {outcome.summary}. Fix it, or change `setup` or "
                f"`setup_seconds` under [landing] in supervisor.toml. {outcome.evidence}"
            )


def run_command(
    argv: Sequence[str], repo: Path, cwd: Path, seconds: float, paths: Paths | None = None
) -> Outcome:
    # The command is no agent, so it gets no run's identity.
    env = {k: v for k, v in git.environment().items() if not k.startswith(("PITHOS_", "PDX_"))}
    env |= {"PDX_REPO": str(repo), _MARK: str(cwd)}
    words = [os.path.expanduser(word) if word.startswith("~/") else word for word in argv]
    # Beside the checkout, because the temp dir may be emptied while it runs.
    with tempfile.NamedTemporaryFile(prefix=".output-", dir=cwd.parent) as log:
        try:
            done = commands.run([*_TO_FILE, log.name, *words], timeout=seconds, cwd=cwd, env=env)
            passed = done.status == 0
            ending = "passed" if passed else f"exited with status {done.status}"
        except commands.TimedOut:
            passed, ending = False, f"timed out: it did not finish within {seconds:g} s"
        output = text.tail(Path(log.name), _KEPT_OUTPUT).replace("\0", "\ufffd")
    return Outcome(passed, f"`{shlex.join(argv)}` {ending}", output)


def stop_commands(path: Path) -> None:
    """End what a set-up command left running here. One outlives a supervisor that is killed."""
    import psutil

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(_MARK) == str(path):
                process.kill()


def stop_all(paths: Paths) -> None:
    """End what was left running in any checkout of this box."""
    for path in [*paths.worktrees.glob("*"), *paths.data.glob("landing/*/*")]:
        stop_commands(path)


def _copy(source: Path, checkout: Path, relative: Path) -> None:
    target = checkout / relative
    if source.is_dir() and target.is_dir():
        for child in source.iterdir():
            _copy(child, checkout, relative / child.name)
        return
    if target.exists() or not source.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)
    # These are often secrets, and an agent's `git add -A` would commit one that git can see.
    if git.run(checkout, "--literal-pathspecs", "status", "-s", "-unormal", "--", str(relative)):
        raise Invalid(
            f"`copy_files` names {relative}, which git does not ignore, so an agent could commit "
            "it. Add it to the trunk's .gitignore, or take it out of `copy_files`."
        )
