"""Which commits of a branch are the task's own, and so may land.

A branch also holds the trunk that it was cut from, or that was merged into it. Whatever of that
the target lacks is foreign: the person has not pushed it, or has since dropped or amended it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pdx.workspace import git
from pdx.workspace.landing.source import Source
from pdx.workspace.target import Target

_REFLOG_ENTRIES = 2000
# A rebase gives a commit a new id, and keeps these.
LIKENESS = "%ae %at %s"
REFLOG_FORMAT = f"{LIKENESS}%x00%gs"


@dataclass(frozen=True)
class Own:
    # Oldest first, merges left out.
    commits: tuple[str, ...]
    merges: tuple[str, ...]
    # The newest foreign commits in the branch.
    foreign_tips: tuple[str, ...]
    # A foreign commit stands on an own one, so no single diff is the change.
    is_interleaved: bool = False

    @property
    def is_empty(self) -> bool:
        return not self.commits and not self.merges


class Commit(NamedTuple):
    parents: list[str]
    likeness: str


def find(target: Target, source: Source, tip: str, never: Sequence[str] = ()) -> Own:
    """`tip` is the target's. `never` are where the branch was cut, and what of it has landed."""
    repo, head = source.repo, source.commit
    if head is None:
        return Own((), (), ())
    refs = {target.ref, f"refs/heads/{target.name}"}
    former = [commit for ref in refs for commit in former_tips(repo, ref)]
    lacking = walk(repo, [head], tip)
    foreign: set[str] = set()
    if once_on_trunk := walk(repo, [*former, *never], tip):
        # The task's work stays its own if the person has tried it out on their trunk.
        theirs = {each.likeness for each in once_on_trunk.values()} - _made_on_branch(source)
        settled = walk(repo, never, tip)
        foreign = {id for id, each in lacking.items() if id in settled or each.likeness in theirs}
    own = {id: each.parents for id, each in lacking.items() if id not in foreign}
    under_foreign = {parent for id in foreign for parent in lacking[id].parents}
    tips = sorted(foreign - under_foreign)
    plain = tuple(id for id, parents in own.items() if len(parents) < 2)
    merges = tuple(id for id, parents in own.items() if len(parents) > 1)
    return Own(plain, merges, tuple(tips), not under_foreign.isdisjoint(own))


def former_tips(repo: Path, ref: str) -> list[str]:
    """Where a ref stands, and where its reflog says that it has stood."""
    tip = git.commit_of(repo, ref)
    if tip is None:
        return []
    walk = ("rev-list", "--walk-reflogs", f"--max-count={_REFLOG_ENTRIES}", ref, "--")
    return [tip, *git.run(repo, *walk).split()]


def _made_on_branch(source: Source) -> set[str]:
    """The likeness of each commit that was made on the branch itself."""
    args = ("--walk-reflogs", "--no-show-signature", f"--format={REFLOG_FORMAT}")
    done = git.attempt(source.repo, "log", *args, f"refs/heads/{source.branch}", "--")
    return made_in(done.stdout)


def made_in(reflog: str) -> set[str]:
    return {
        likeness
        for likeness, _, what in (line.partition("\0") for line in reflog.split("\n"))
        if what.startswith(("commit", "cherry-pick", "revert")) or ": Merge made by" in what
    }


def walk(repo: Path, heads: Iterable[str], *without: str) -> dict[str, Commit]:
    """Oldest first."""
    flags = ("--topo-order", "--reverse", f"--format=%H %P%x00{LIKENESS}", "--ignore-missing")
    given = "".join(f"{each}\n" for each in (*heads, *(f"^{id}" for id in without))).encode()
    found = {}
    for line in git.run(repo, "rev-list", *flags, "--stdin", stdin=given).split("\n"):
        ids, is_entry, likeness = line.partition("\0")
        if is_entry:
            commit, *parents = ids.split()
            found[commit] = Commit(parents, likeness)
    return found
