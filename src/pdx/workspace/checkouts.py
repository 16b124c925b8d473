"""Adding, furnishing and removing the box's own checkouts of a repo."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pdx.config import sandboxing
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, ProcessError
from pdx.system.commands import Finished
from pdx.system.files import private_dir
from pdx.system.paths import Paths
from pdx.workspace import git, locks
from pdx.workspace.disks import shortages
from pdx.workspace.isolation import allotments, copies, files, git_hooks, leftovers, running
from pdx.workspace.isolation.allotments import Allotment
from pdx.workspace.isolation.files import SPARSE as SPARSE
from pdx.workspace.isolation.running import Outcome as Outcome
from pdx.workspace.settings import ConfinedSettings


def add(paths: Paths, repo: Path, path: Path, *start: str, confined: bool = False) -> None:
    """A whole checkout, in which the repo's git hooks run.

    With the sandbox on, or with `confined`, none of them runs before `furnish`.
    """
    with _registered(paths, repo, path, *start) as theirs:
        files.write_all(theirs, path)
        git_hooks.carry(theirs, path)
        if not (confined or sandboxing.in_force(paths)):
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
    """git itself refuses if anything there is uncommitted, and then nothing is ended."""
    if git.lent(path) and path.exists():
        # git's own look would not be confined.
        if git.uncommitted(path):
            raise Invalid(f"{path} has uncommitted changes.")
        if (done := _drop(paths, repo, path, "--force")).status != 0:
            raise git.failure(repo, ("worktree", "remove"), done)
        return
    clean = path.exists() and not git.uncommitted(path)
    if clean or not path.exists():
        stop_commands(path)
    # It also refuses any worktree with submodules, so those are checked here instead.
    forced = clean and (path / ".gitmodules").exists() and not git.uncommitted(path)
    with locks.turn(paths, "registry", repo):
        flags = ["--force"] if forced else []
        git.run(repo, "worktree", "remove", *flags, str(path), timeout=git.SLOW)
    Allotment.of(paths, path).release()


def discard(paths: Paths, repo: Path, path: Path) -> None:
    """Drop a checkout that no agent has worked in, or git's record of one that is gone."""
    _drop(paths, repo, path, "--force", "--force")


def _drop(paths: Paths, repo: Path, path: Path, *flags: str) -> Finished:
    stop_commands(path)
    with _ending_loan(path), locks.turn(paths, "registry", repo):
        done = git.attempt(repo, "worktree", "remove", *flags, str(path), timeout=git.SLOW)
    Allotment.of(paths, path).release()
    return done


@contextmanager
def _ending_loan(path: Path) -> Iterator[None]:
    if (loan := git.lent(path)) is None:
        yield
        return
    from pdx.workspace.clones import lending, side_work

    side_work.save(loan)
    yield
    lending.end(loan)


def furnish(repo: Path, path: Path, settings: RepoSettings, paths: Paths | None = None) -> None:
    """Copy in the ignored files that config names and the git hooks, then run the set-up."""
    with _call(paths, repo, path, settings.trunk) as call:
        call.note_secrets({}, settings.copy_files)
        copies.bring(call.theirs, path, settings.copy_files, call.go_on)
        git_hooks.carry(call.theirs, path)
        if confined := confines(call.paths, settings):
            from pdx.workspace.confined import furnishing

            furnishing.begin(call, has_setup=bool(settings.setup))
        if settings.setup:
            outcome = call.set_up(settings.setup, settings.setup_seconds)
            if not outcome.passed:
                _raise_if_short(call, outcome, trust_words=True)
                raise Invalid(
                    f"The set-up command {outcome.summary}. Fix it, or change `setup` or "
                    f"`setup_seconds` under [landing] in supervisor.toml. {outcome.evidence}"
                )
            if confined:
                furnishing.note_hooks(path)


def confines(paths: Paths, settings: RepoSettings) -> bool:
    """Whether the repo's code runs in the sandbox. That may be newer than the settings."""
    return isinstance(settings, ConfinedSettings) or sandboxing.in_force(paths) is not None


def lend(paths: Paths, path: Path) -> None:
    """From now on, whatever runs in this checkout is confined."""
    from pdx.workspace.clones import lending

    if not git.lent(path):
        lending.lend(paths, path)


def run_command(
    argv: Sequence[str], repo: Path, cwd: Path, seconds: float, paths: Paths | None = None
) -> Outcome:
    """Run a check at the root of a checkout. Nothing that it starts outlives it."""
    with _call(paths, repo, cwd) as call:
        outcome = call.check(argv, seconds)
        if not outcome.passed:
            _raise_if_short(call, outcome, trust_words=False)
        return outcome


def _raise_if_short(call: running.Call, outcome: Outcome, trust_words: bool) -> None:
    """Now, before the checkout goes and makes room. Such a failure says nothing of the commit."""
    places = (call.cwd.parent, call.theirs)
    found = shortages.behind(call.paths, outcome.output, *places, trust_words=trust_words)
    if found and not call.stopped:
        raise found


@contextmanager
def _call(
    paths: Paths | None, repo: Path, cwd: Path, trunk: str | None = None
) -> Iterator[running.Call]:
    """A caller that names no box, as the release allowed, leaves nothing in any."""
    with ExitStack() as stack:
        if paths is None:
            data = Path(stack.enter_context(TemporaryDirectory()))
            paths = Paths(data, data / "config")
            stack.callback(Allotment.of(paths, cwd).release)
        call = stack.enter_context(running.call(paths, repo, cwd))
        with suppress(ProcessError):
            call.theirs = git.persons_checkout(repo, trunk)
        yield call


def agent_variables(paths: Paths, directory: Path, env: Mapping[str, str]) -> dict[str, str]:
    """What an agent in a worktree gets over `env`: ports, and that worktree's code to test."""
    checkout = git.top_level(directory)
    own = checkout and git.linked_dir(checkout)
    if checkout is None or own is None:
        return {}
    if not git.overrides(checkout) and checkout.parent == paths.worktrees.resolve():
        # An older version made this one.
        (own / git.OVERRIDES).touch()
        git_hooks.carry(git.persons_checkout(git.main_checkout(checkout)), checkout)
    return running.variables(Allotment.take(paths, checkout), checkout, env)


def stop_commands(path: Path) -> None:
    """End all that the box started here, agents aside.

    A `furnish` or a `run_command` that is under way returns, having failed. A later one runs.
    """
    running.stop(path)


def stop_all(paths: Paths) -> None:
    """End what was left running in any checkout of this box."""
    # Reading the environment of every process is slow, and a box with no checkout has no need to.
    if not any((paths.data / name).exists() for name in ("checkouts", "worktrees", "landing")):
        return
    allotted = filter(None, (each.checkout for each in allotments.listing(paths)))
    homes = {paths.data.resolve(), paths.worktrees.resolve(), *allotted}
    leftovers.end(git.MARK, lambda value: any(map(Path(value).resolve().is_relative_to, homes)))
