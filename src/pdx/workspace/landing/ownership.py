"""Which commits of a branch are the task's own, and so may land.

A branch also holds the trunk that it was cut from, or that was merged into it. Whatever of that
the target lacks is foreign: the person has not pushed it, or has since dropped or amended it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pdx.workspace import git
from pdx.workspace.landing.source import Source
from pdx.workspace.target import Target

_REFLOG_ENTRIES = 2000


@dataclass(frozen=True)
class Own:
    # Oldest first, merges left out.
    commits: tuple[str, ...]
    has_merges: bool
    # The newest foreign commits that they stand on.
    foreign_tips: tuple[str, ...]

    @property
    def is_empty(self) -> bool:
        return not self.commits and not self.has_merges


def find(target: Target, source: Source, tip: str, never: Sequence[str] = ()) -> Own:
    """`tip` is the target's. `never` are where the branch was cut, and what of it has landed."""
    repo, head = source.repo, source.commit
    if head is None:
        return Own((), False, ())
    trunks = {ref: former_tips(repo, ref) for ref in (target.ref, f"refs/heads/{target.name}")}
    former = {commit for tips in trunks.values() for commit in tips}
    lacking = _walk(repo, head, [tip])
    own = _walk(repo, head, [tip, *never, *former])
    # A trunk that once held the task's work, as when the person tried it out, disowns none of it.
    if len(own) < len(lacking) and (tried := _born(source) & (lacking.keys() - own.keys())):
        for commit in tried:
            later = _rev_list(repo, ["--ancestry-path"], [*former, f"^{commit}"])
            former -= {commit, *later}
        own = _walk(repo, head, [tip, *never, *former])
    under = {parent for parents in own.values() for parent in parents}
    foreign = sorted(under & (lacking.keys() - own.keys()))
    if len(foreign) > 1:
        foreign = git.run(repo, "merge-base", "--independent", *foreign).split()
    plain = tuple(commit for commit, parents in own.items() if len(parents) < 2)
    return Own(plain, len(plain) < len(own), tuple(foreign))


def former_tips(repo: Path, ref: str) -> list[str]:
    """Where a ref stands, and where its reflog says that it has stood."""
    tip = git.commit_of(repo, ref)
    if tip is None:
        return []
    walk = ("rev-list", "--walk-reflogs", f"--max-count={_REFLOG_ENTRIES}", ref, "--")
    return [tip, *git.run(repo, *walk).split()]


def _born(source: Source) -> set[str]:
    """The commits that were made on the branch itself."""
    args = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    done = git.attempt(source.repo, "log", *args, f"refs/heads/{source.branch}", "--")
    entries = (line.partition(" ") for line in done.stdout.split("\n"))
    return {commit for commit, _, what in entries if what.startswith("commit")}


def _walk(repo: Path, head: str, without: Iterable[str]) -> dict[str, list[str]]:
    """From each commit to its parents, oldest first."""
    flags = ["--parents", "--topo-order", "--reverse"]
    lines = _rev_list(repo, flags, [head, *(f"^{commit}" for commit in without)])
    return {commit: parents for commit, *parents in map(str.split, lines)}


def _rev_list(repo: Path, flags: list[str], revisions: list[str]) -> list[str]:
    given = "".join(f"{each}\n" for each in revisions).encode()
    found = git.run(repo, "rev-list", *flags, "--ignore-missing", "--stdin", stdin=given)
    return found.splitlines()
