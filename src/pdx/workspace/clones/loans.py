"""What the box remembers of a checkout that is lent, where nothing confined can change it."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.sandbox import clearing
from pdx.system.files import private_dir, sync, write_atomic
from pdx.system.locks import locked_briefly
from pdx.system.paths import Paths
from pdx.workspace import git, locks

# git checks out no file with this mode, so no commit can pass one off as a record of ours.
_MODE = 0o400


@dataclass(frozen=True)
class Handed:
    """What the clone was last given."""

    # Where the branch stood when the repo and the clone last agreed.
    commit: str
    refs: dict[str, str] = field(default_factory=dict)
    # What git in the clone reads outside it: objects, git hooks and lists of patterns.
    read: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Loan:
    checkout: Path
    # The checkout's git dir in the repo. Nothing confined can write it.
    git_dir: Path
    paths: Paths
    # The one branch that the clone's commits may move. None if nothing is to come back.
    branch: str | None

    @cached_property
    def home(self) -> Path:
        return self.paths.data.resolve() / "clones" / self.key

    @cached_property
    def key(self) -> str:
        return locks.key(self.checkout)

    @property
    def private(self) -> Path:
        """The clone's git dir, which confined code controls. The box opens nothing in it."""
        return self.home / "git"

    @property
    def given(self) -> Path:
        """Files for the clone to read."""
        return self.home / "given"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def handed(self) -> Handed | None:
        """None until the clone is whole."""
        try:
            return Handed(**json.loads((self.home / "handed.json").read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            raise _damaged(self.home / "handed.json") from None

    def note(self, handed: Handed) -> None:
        write_atomic(self.home / "handed.json", json.dumps(asdict(handed)))

    @contextmanager
    def turn(self) -> Iterator[None]:
        with locked_briefly(private_dir(self.home.parent) / f".{self.key}.lock"):
            yield

    @property
    def common(self) -> Path:
        """The repo's git dir. It is still there if the worktree has been deleted and pruned."""
        return self.git_dir.parent.parent

    def in_repo(self, *args: str, stdin: bytes | None = None) -> str:
        """Run git on the repo's refs and objects. HEAD is the person's there."""
        return git.run(self.common, *git.NO_FILES, *args, stdin=stdin, timeout=git.SLOW)

    def ask_repo(self, *args: str) -> str | None:
        return git.ask(self.common, *git.NO_FILES, *args)

    def in_worktree(self, *args: str) -> str:
        """Run git on the checkout's HEAD and index. It sees none of the files."""
        return git.run(self.git_dir, *git.NO_FILES, *args, timeout=git.SLOW)


def begin(paths: Paths, checkout: Path, branch: str | None) -> Loan:
    checkout, git_dir = checkout.resolve(), git.linked_dir(checkout)
    if git_dir is None or not git_dir.is_dir():
        raise Invalid(f"git no longer knows {checkout} as a worktree. Run `git worktree repair`.")
    facts = [str(git_dir), str(paths.data), str(paths.user), branch]
    write_atomic(git.loan_file(checkout), json.dumps(facts), _MODE)
    # Were it lost in a power cut, what a run wrote would be trusted.
    sync(git.loan_file(checkout))
    sync(checkout.parent)
    return Loan(checkout, git_dir, paths, branch)


def read(checkout: Path) -> Loan:
    file = git.loan_file(checkout)
    try:
        found = file.lstat()
        if (found.st_mode, found.st_uid) != (stat.S_IFREG | _MODE, file.parent.stat().st_uid):
            raise Invalid(
                f"{file} is not as the box writes it, so it runs no git in {checkout}. If it is "
                "the box's own, give it mode 400 again. If it came with a commit, remove it."
            )
        git_dir, data, user, branch = json.loads(file.read_bytes())
        return Loan(checkout, Path(git_dir), Paths(Path(data), Path(user)), branch)
    except (OSError, ValueError, TypeError):
        raise _damaged(file) from None


def forget(loan: Loan) -> None:
    clearing.remove(loan.home)
    git.loan_file(loan.checkout).unlink(missing_ok=True)


def _damaged(file: Path) -> Invalid:
    return Invalid(
        f"{file} is damaged, so the box runs no git in the worktree that it describes. "
        "Copy out what you need of that worktree, then delete it and this file."
    )
