"""The box's own git where confined code has written. All of it runs in a sandbox, offline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pdx.config.load import effective
from pdx.domain.errors import ProcessError
from pdx.sandbox import availability, entering, policy
from pdx.system.commands import Finished
from pdx.workspace import git
from pdx.workspace.clones import git_dirs, git_settings, submodules
from pdx.workspace.clones.loans import Loan


def prepare(loan: Loan) -> list[str]:
    """Write the settings for git in its sandboxes. Returns what else git must read there."""
    settings, own = git_settings.of(loan.checkout), loan.git_dir
    git_dirs.give(loan.given, loan.checkout, loan.private, settings)
    objects = (*git_dirs.borrowed(own), *submodules.borrowed(loan.common))
    # A run that was not confined may have set up submodules.
    return [*objects, *git_dirs.named_files(settings, own), str(own / "modules")]


def look(
    loan: Loan,
    directory: Path,
    args: Sequence[str],
    *,
    timeout: float = git.QUICK,
    stdin: bytes | None = None,
    limit: int | None = None,
    index: Path | None = None,
    edits: bool = False,
) -> Finished:
    """Git on the checkout's files, with the repo's HEAD, index and settings and not the clone's.

    So nothing that a run has set can change the answer. What git writes, but to `index` or with
    `edits` to the files, is thrown away.
    """
    with scratch(loan) as folder:
        env = {"GIT_INDEX_FILE": str(index)} if index else {}
        if not git.is_nested(directory, loan):
            head = loan.in_worktree("rev-parse", "HEAD")
            git_dirs.write(
                folder / "git", loan.git_dir, loan.given, git_dirs.Refs(head, None, {}, {})
            )
            env |= {"GIT_DIR": str(folder / "git"), "GIT_WORK_TREE": str(loan.checkout)}
        write = [folder, *([index.parent] if index else []), *[loan.checkout] * edits]
        argv = ["git", "-C", str(directory), "-c", "core.quotePath=false", *git.NO_HOOKS, *args]
        return _run(loan, argv, env, write, timeout, stdin, limit)


def script(
    loan: Loan,
    folder: Path,
    text: str,
    *args: str,
    stdin: bytes | None = None,
    edits: bool = False,
    timeout: float = git.SLOW,
) -> Finished:
    """Run a shell script of ours in `folder`, where git means the clone. Distrust what it says."""
    tree = loan.checkout if loan.checkout.is_dir() else folder
    env = {"GIT_DIR": str(loan.private), "GIT_WORK_TREE": str(tree)}
    define = f'git() {{ command git {" ".join(git.NO_HOOKS)} "$@"; }}\n'
    write = [folder, *[loan.private] * edits]
    return _run(loan, ["sh", "-c", define + text, "sh", *args], env, write, timeout, stdin, None)


@contextmanager
def scratch(loan: Loan) -> Iterator[Path]:
    if loan.handed() is None:
        # Its lending was cut short.
        prepare(loan)
    with TemporaryDirectory(dir=loan.home, prefix="look-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _run(
    loan: Loan,
    argv: list[str],
    variables: Mapping[str, str],
    write: list[Path],
    timeout: float,
    stdin: bytes | None,
    limit: int | None,
) -> Finished:
    config, env, folder = effective(loan.paths), git.environment(), write[0]
    handed = loan.handed()
    read = [
        loan.checkout,
        loan.private,
        loan.given,
        *map(Path, handed.read if handed else prepare(loan)),
    ]
    usual = policy.build(config, env, cwd=folder, scratch=folder, cache=folder)
    personal = {"GIT_CONFIG_GLOBAL": str(loan.given / "personal")}
    confinement = replace(usual, write=tuple(write), network="none").plus(
        read=(*usual.write, *read), env={**git.UNATTENDED, **personal, **variables}
    )
    confined = entering.confine(confinement, argv, env)
    what = f"git in {loan.checkout}"
    # The sandbox is in that group, and takes with it whatever a filter has started.
    done = git.bounded(
        confined.argv,
        confined.env,
        what,
        timeout=timeout,
        stdin=stdin,
        limit=limit,
        ends_group=True,
    )
    if done.status and done.stderr.startswith(("bwrap:", "sandbox-exec:")):
        # Its status must not pass for an answer of git's.
        availability.try_one(config, env)
        raise ProcessError(f"No sandbox for {what}: {done.stderr.strip()}")
    return done
