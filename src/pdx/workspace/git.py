"""Running git: with a deadline, with no prompts, and only ever on the directory given.

In a checkout that has been lent to confined code, git sees the files only from inside a sandbox.
"""

import os
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config import limits, sandboxing
from pdx.config.load import effective
from pdx.config.sizes import over
from pdx.domain.errors import ProcessError
from pdx.system import commands
from pdx.system.commands import Finished
from pdx.system.requirements import programs
from pdx.system.text import start_of
from pdx.system.waiting import Stopwatch

if TYPE_CHECKING:
    from pdx.workspace.clones.loans import Loan

# Reading refs is instant. Writing a large tree, or talking to a remote, is not.
QUICK = 30.0
SLOW = 600.0
_LOCK_PATIENCE = 10.0
_BAD_USAGE = 129

OVERRIDES = "pdx.gitconfig"
# Beside it: the names of the git hooks that a confined set-up left in the checkout's clone.
INSTALLED_HOOKS = "pdx.hooks"
TWIN = "pdx.twin"
# There while the set-up has run only on a host.
UNFURNISHED = "pdx.unfurnished"
# Names one of our checkouts, in the environment of all that the box starts there but agents.
MARK = "PDX_CHECKOUT"

# These say who the user is and how they connect. Any other could aim git at another repository.
_KEPT = re.compile(
    r"GIT_(SSH.*|SSL_.*|ASKPASS|PROXY_COMMAND|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)"
    r"|CONFIG_(COUNT|KEY_\d+|VALUE_\d+)|(AUTHOR|COMMITTER)_(NAME|EMAIL))"
)
UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    # A look at a checkout must not take the index lock from whoever is working there.
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "en",
}
NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=")
# Run in a git dir, this takes that for the work tree too. So no path of a checkout is read or run.
NO_FILES = ("--git-dir=.", *NO_HOOKS)
# These run no git hook, and would report the setting that turns hooks off.
_OF_SETTINGS = {"config", "rev-parse", "var"}
_OF_HISTORY = {
    *("branch", "cat-file", "commit-tree", "for-each-ref", "log", "ls-tree", "merge-base"),
    *("reflog", "remote", "rev-list", "symbolic-ref", "update-ref", "worktree"),
}
# As the box uses them, these run no git hook, filter or merge driver. Some read the index.
_INERT = {
    *("cat-file", "commit-tree", "diff-tree", "for-each-ref", "log", "ls-tree", "merge-base"),
    *("remote", "rev-list", "show-ref"),
}
_SHIM_BYTES = 4096
_HOPE = ("-c", "user.name=Hope", "-c", "user.email=hope@pandoras-box.invalid")
_CONTENDED = re.compile(r"\.lock': File exists|could not lock config file|read .*/commondir")
# A path may hold a newline, and git before 2.36 cannot end it with anything else.
_LISTED = re.compile(
    r"^worktree (.*?)\n(?:(bare)|HEAD [0-9a-f]{40,}(?:\nbranch refs/heads/([^\n]*))?)$",
    re.DOTALL | re.MULTILINE,
)


def environment() -> dict[str, str]:
    """For git, and for programs that may call it."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or _KEPT.fullmatch(k)}
    return env | UNATTENDED


def overrides(checkout: Path) -> Path | None:
    """The file of git settings that hold in this checkout alone. Only our checkouts have one."""
    directory = linked_dir(checkout)
    return directory / OVERRIDES if directory and (directory / OVERRIDES).exists() else None


def twin(checkout: Path) -> Path | None:
    """The lent checkout in which this one's git hooks and merge drivers run, if there is one."""
    with suppress(FileNotFoundError):
        if own := linked_dir(checkout):
            return Path(os.fsdecode((own / TWIN).read_bytes()))
    return None


def override_variables(checkout: Path, env: Mapping[str, str]) -> dict[str, str]:
    """What makes git read that file, in that checkout and in no other repo that a test may make.

    git's own per-worktree config would have to be switched on in the person's config.
    """
    file = overrides(checkout)
    if file is None or not file.stat().st_size:
        return {}
    given = env.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    pattern = re.sub(r"[*\[\\\n]", "?", str(file.parent))
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": f"includeIf.gitdir:{pattern}.path",
        f"GIT_CONFIG_VALUE_{count}": str(file),
    }


def attempt(
    repo: Path,
    *args: str,
    timeout: float = QUICK,
    stdin: bytes | None = None,
    limit: int | None = None,
    index: Path | None = None,
) -> Finished:
    """Run git and leave the exit status to the caller. Waits out another git's lock."""
    env, flags = environment(), ["-c", "core.quotePath=false"]
    place, loan = repo, lent(repo)
    if loan:
        command = _command(args)
        if command not in _OF_SETTINGS | _OF_HISTORY or is_nested(repo, loan):
            from pdx.workspace.clones import inside

            return inside.look(
                loan, repo, args, timeout=timeout, stdin=stdin, limit=limit, index=index
            )
        place = loan.git_dir
        flags += NO_FILES[:1] if command in _OF_SETTINGS else NO_FILES
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    if overrides(repo):
        # What a git hook leaves running ends with the checkout. git's upkeep must not be among it.
        env |= {MARK: str(repo), **override_variables(repo, env)}
        flags += ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]
    argv = ["git", "-C", str(place), *flags, *args]
    what, waited = f"`git {' '.join(args[:2])}` in {repo}", Stopwatch()
    with guarded(place, (*flags, *args), env) as env:
        while True:
            done = bounded(argv, env, what, timeout=timeout, stdin=stdin, limit=limit)
            must_wait = done.status != 0 and _CONTENDED.search(done.stderr)
            if not must_wait or waited.read() > _LOCK_PATIENCE:
                return done
            time.sleep(random.uniform(0.05, 0.25))


def guarded(
    place: Path, args: Sequence[str], env: dict[str, str]
) -> AbstractContextManager[dict[str, str]]:
    """With the sandbox on, `env` with what confines all that git would run of the repo's."""
    command = _command(args)
    if command in _OF_SETTINGS or NO_FILES[0] in args:
        return nullcontext(env)
    # A twin stays confined if the sandbox is turned off meanwhile.
    loan = lent(other) if (other := twin(place)) else None
    if not (config := effective(loan.paths) if loan else sandboxing.in_force()):
        return nullcontext(env)
    if command in _INERT or (command and _is_forced_removal(args[args.index(command) :])):
        return nullcontext(env | {"GIT_CONFIG_PARAMETERS": "'core.fsmonitor='"})
    from pdx.workspace.confined import stand_ins

    return stand_ins.around(config, place, command, env, hooks=NO_HOOKS[1] not in args)


def _is_forced_removal(words: Sequence[str]) -> bool:
    """It looks at no file, and moves no ref."""
    return tuple(words[:3]) == ("worktree", "remove", "--force")


def bounded(
    argv: Sequence[str],
    env: Mapping[str, str],
    what: str,
    *,
    timeout: float,
    stdin: bytes | None,
    limit: int | None,
    ends_group: bool = False,
) -> Finished:
    limit = limit or limits.in_force().git_output_bytes
    try:
        return commands.run(
            argv, timeout=timeout, env=env, stdin=stdin, limit=limit, ends_group=ends_group
        )
    except commands.TooMuchOutput as error:
        refusal = over(
            f"The output of {what}", limit, "git_output_bytes", "Make the change smaller"
        )
        raise commands.TooMuchOutput(refusal, error.start) from None


def _command(args: Sequence[str]) -> str | None:
    """None if a flag before it is not known to be harmless."""
    words = iter(args)
    for word in words:
        if word == "-c":
            next(words, None)
        elif word != "--literal-pathspecs":
            return None if word.startswith("-") else word
    return None


def loan_file(checkout: Path) -> Path:
    """Beside the checkout, where whoever works in it cannot reach."""
    return checkout.with_name(f".{checkout.name}.lent")


def lent(directory: Path) -> "Loan | None":
    """The loan of the checkout that holds `directory`, if confined code has ever had that."""
    root = _lent_root(directory) or _lent_root(Path(os.path.realpath(directory)))
    if root is None:
        return None
    from pdx.workspace.clones import loans

    return loans.read(root.resolve())


def _lent_root(directory: Path) -> Path | None:
    """The outermost, since a run can write anything further in."""
    above = os.sep if directory.is_absolute() else ""
    for name in directory.parts[bool(above) :]:
        if os.access(f"{above}.{name}.lent", os.F_OK):
            return Path(above + name)
        above += name + os.sep
    return None


def is_nested(directory: Path, loan: "Loan") -> bool:
    """Whether it is the root of another repo, within a lent checkout."""
    return os.path.lexists(directory / ".git") and directory.resolve() != loan.checkout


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
    # A command that needs no open box meets an old git here, as a flag that it does not know.
    if done.status == _BAD_USAGE and (found := programs.find("git", os.environ)).is_too_old:
        said = f"{found.fault} {found.cure}"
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


def reset_keep(checkout: Path, commit: str) -> Finished:
    """Move its branch and its files to `commit`, unless that would lose an edit."""
    if loan := lent(checkout):
        from pdx.workspace.clones import returning

        return returning.reset_keep(loan, commit)
    return attempt(checkout, "reset", "--quiet", "--keep", commit, timeout=SLOW)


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
    listed = _LISTED.findall(run(repo, "worktree", "list", "--porcelain"))
    return {Path(path): branch or None for path, bare, branch in listed if not bare}


def persons_checkout(repo: Path, trunk: str | None = None) -> Path:
    """`repo`, unless it is bare: then the checkout that holds the trunk, or else their first."""
    if (repo / ".git/index").exists() or run(repo, "rev-parse", "--is-bare-repository") != "true":
        return repo
    theirs = {p: on for p, on in checkouts(repo).items() if p.is_dir() and not overrides(p)}
    trunk = trunk or current_branch(repo)
    return next((p for p, on in theirs.items() if on == trunk), next(iter(theirs), repo))


def hooks_dir(checkout: Path) -> Path:
    return checkout / run(checkout, "rev-parse", "--git-path", "hooks")


def hook(repo: Path, name: str) -> Path | None:
    """The git hook of that name, if the person's checkout would run one."""
    file = hooks_dir(persons_checkout(repo)) / name
    return file if is_hook(file) else None


def is_hook(file: Path) -> bool:
    if not file.is_file() or not os.access(file, os.X_OK):
        return False
    # husky has a shim for every name, which runs the script of that name one folder up, if any.
    shim = file.parent.name == "_" and (file.parent / "h").is_file()
    idle = shim and not (file.parent.parent / file.name).exists()
    return not (idle and start_of(file, _SHIM_BYTES).rstrip().endswith(b'/h"'))


def has_hook(repo: Path, worktree: Path, *names: str) -> bool:
    """In a fresh clone only the worktree's set-up may have installed them, as husky's does."""
    places, own = [repo], linked_dir(worktree)
    with suppress(OSError):
        if own and set(names) & set((own / INSTALLED_HOOKS).read_text().split()):
            return True
    if (worktree / ".git").exists() and ask(repo, "config", "core.hooksPath"):
        places.append(worktree)
    return any(hook(place, name) for place in places for name in names)


def identity(checkout: Path) -> tuple[str, ...]:
    """Flags that let git commit for a person who has not told it their name."""
    return () if attempt(checkout, "var", "GIT_COMMITTER_IDENT").status == 0 else _HOPE


def linked_dir(checkout: Path) -> Path | None:
    """The git dir that a checkout's `.git` file names, if it is a file. Starts no process."""
    if loan := lent(checkout):
        return loan.git_dir if checkout.resolve() == loan.checkout else None
    try:
        link = os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    except OSError:
        return None
    return (checkout / link).resolve()


def common_dir(git_dir: Path) -> Path:
    """The git dir that holds the refs, which a linked worktree's own does not."""
    return git_dir.parent.parent if (git_dir / "commondir").exists() else git_dir


def main_checkout(root: Path) -> Path:
    """The checkout that a linked worktree belongs to, or else `root`. Starts no process."""
    directory = linked_dir(root)
    linked = directory and directory.parent.parts[-2:] == (".git", "worktrees")
    return directory.parents[2] if directory and linked else root


def top_level(directory: Path) -> Path | None:
    """The root of the checkout that holds `directory`. Starts no process."""
    # A run may have made a repo of the folder that it works in.
    start = _lent_root(directory) or directory
    return next((d for d in (start, *start.parents) if (d / ".git").exists()), None)
