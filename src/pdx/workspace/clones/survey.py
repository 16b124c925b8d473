"""How a clone stands, by its own account. Only ids and names of the right form are believed."""

import re
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.sandbox.errors import Unavailable
from pdx.system import commands
from pdx.workspace import git
from pdx.workspace.clones import inside
from pdx.workspace.clones.loans import Loan
from pdx.workspace.landing import ownership

_SCRIPT = f"""
git for-each-ref --format='ref %(objectname) %(refname)' refs/heads refs/remotes refs/tags || exit
echo "head $(git rev-parse -q --verify HEAD) $(git symbolic-ref -q HEAD)"
git merge-base --is-ancestor "$1" HEAD 2>/dev/null && echo carries-on
[ -e "$GIT_DIR/rebase-merge" ] || [ -e "$GIT_DIR/rebase-apply" ] && echo rebasing
git log --walk-reflogs --no-show-signature --format='stash %H' refs/stash -- 2>/dev/null
echo reflog
git log --walk-reflogs --no-show-signature --format='{ownership.REFLOG_FORMAT}' HEAD -- 2>/dev/null
exit 0
"""
_ID = "([0-9a-f]{40}|[0-9a-f]{64})"


@dataclass(frozen=True)
class Survey:
    refs: dict[str, str]
    head: str | None
    # The ref that HEAD names.
    on: str | None
    stashes: list[str]
    is_rebasing: bool
    # The newest commit of the task's work, if its branch or HEAD has one.
    tip: str | None
    # The likeness of each commit that was made there, as `ownership` matches them.
    made: set[str]


def of(loan: Loan) -> Survey:
    try:
        with inside.scratch(loan) as folder:
            done = inside.script(loan, folder, _SCRIPT, loan.ref, timeout=git.QUICK)
    except Unavailable as why:
        if loan.checkout.exists():
            raise
        instead = f"Or give up what only the deleted worktree's clone has: delete {loan.private}"
        raise Unavailable(why.cause, f"{why.fix}\n{instead}") from None
    if done.status != 0:
        raise Invalid(
            f"git cannot read the clone of {loan.checkout}: {one_line(done.stderr, 300)} "
            f"To give up the commits that only it has, and keep the files, delete {loan.private}"
        )
    return _parsed(done.stdout, loan.ref)


def of_worktree(git_dir: Path, ref: str) -> Survey:
    """The same of a linked worktree's own git dir, which no confined code can write."""
    env = git.environment() | {"GIT_DIR": str(git_dir)}
    done = commands.run(["sh", "-c", _SCRIPT, "sh", ref], timeout=git.QUICK, cwd=git_dir, env=env)
    if done.status != 0:
        raise Invalid(f"git cannot read {git_dir}: {one_line(done.stderr, 300)}")
    return _parsed(done.stdout, ref)


def _parsed(output: str, branch_ref: str) -> Survey:
    said, _, reflog = output.partition("\nreflog\n")
    lines = said.split("\n")
    refs = {ref: id for id, ref in re.findall(rf"(?m)^ref {_ID} (refs/[^\0- \x7f]+)$", said)}
    found = re.search(rf"(?m)^head {_ID} (refs/[^\0- \x7f]+)?$", said)
    head, on = found.groups() if found else (None, None)
    is_rebasing = "rebasing" in lines
    # An agent may carry on under a branch name of its own, so long as nothing is dropped.
    carries_on = not is_rebasing and ("carries-on" in lines or branch_ref not in refs)
    tip = head if carries_on else refs.get(branch_ref)
    stashes = re.findall(rf"(?m)^stash {_ID}$", said)
    return Survey(refs, head, on, stashes, is_rebasing, tip, ownership.made_in(reflog))
