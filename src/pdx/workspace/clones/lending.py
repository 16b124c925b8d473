"""Lending a checkout to confined code: making its clone, keeping that up to date, and ending it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pdx.domain.errors import Invalid, PdxError
from pdx.domain.text import one_line
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.clones import git_dirs, inside, loans, returning, submodules, survey
from pdx.workspace.clones.git_dirs import Refs
from pdx.workspace.clones.loans import Handed, Loan

_MOST_PINS = 32
_DRAFT = "draft"
# A name that clashes with one of the run's own is left out. The files have moved already.
_CATCH_UP = """
while read -r ref commit; do
  if [ "$commit" ]; then git update-ref "$ref" "$commit"; else git update-ref -d "$ref"; fi
done
[ "$2" ] || exit 0
rm -f "$GIT_DIR/index.lock" "$GIT_DIR/HEAD.lock" "$GIT_DIR/$1.lock"
git update-ref -m 'reset: moved outside the sandbox' "$1" "$2" &&
  git symbolic-ref HEAD "$1" && git read-tree --reset -i HEAD
"""


def lend(paths: Paths, checkout: Path, branch: str | None = None) -> Loan:
    """Call before confined code runs in a linked checkout of ours, each time.

    The clone then shows the repo as it is now. Only with `branch` can commits come back.
    """
    loan = git.lent(checkout) or loans.begin(paths, checkout, branch)
    if branch and not loan.branch:
        loan = loans.begin(paths, checkout, branch)
    with loan.turn():
        handed = loan.handed() if os.path.lexists(loan.private) else None
        if handed and not loan.branch:
            inside.prepare(loan)
            return loan
        # Side by side, since a launch waits for each of these, and most wait for git.
        with ThreadPoolExecutor(2) as aside:
            preparing = aside.submit(inside.prepare, loan)
            refs = _refs(loan)
            pinning, read = aside.submit(_pin, loan, refs), preparing.result()
            if handed is None:
                _draft(loan, refs)
            pinning.result()
        if handed is None:
            _put_in_place(loan, Handed(str(refs.head), refs.direct, read))
            return loan
        if handed.read != read:
            loan.note(replace(handed, read=read))
        if not os.path.lexists(loan.private / "HEAD") or _differ(loan, handed, refs):
            _catch_up(loan, refs)
    return loan


def end(loan: Loan) -> None:
    """Once the checkout is gone."""
    if loan.checkout.exists():
        return
    if loan.branch:
        # The repo may be gone too.
        with suppress(PdxError):
            form = "--format=delete %(refname)"
            if gone := loan.in_repo("for-each-ref", form, returning.pins(loan)):
                loan.in_repo("update-ref", "--stdin", stdin=f"{gone}\n".encode())
    loans.forget(loan)


def _draft(loan: Loan, refs: Refs) -> None:
    draft = loan.home / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    git_dirs.write(draft, loan.git_dir, loan.given, refs)
    git_dirs.copy_hooks(draft, loan.git_dir, loan.checkout)
    submodules.write(draft, loan.common)


def _put_in_place(loan: Loan, handed: Handed) -> None:
    if os.path.lexists(loan.private):
        # The box has lost its notes on this one. It may hold work, so it is only set aside.
        loan.private.rename(loan.home.with_name(f"{loan.key}-old-{os.urandom(3).hex()}"))
    loan.note(handed)
    (loan.home / _DRAFT).rename(loan.private)


def _differ(loan: Loan, handed: Handed, refs: Refs) -> bool:
    return {**handed.refs, loan.ref: handed.commit} != refs.direct


def _catch_up(loan: Loan, refs: Refs) -> None:
    found, agree = survey.of(loan), True
    try:
        returning.take(loan, found)
    except Invalid:
        # The run that starts can put it right, and is told how when it tries to complete.
        agree = False
    handed, head = loan.handed(), loan.in_repo("rev-parse", loan.ref)
    assert handed
    moves: dict[str, str | None] = {}
    for ref in sorted({*handed.refs, *refs.direct} - {loan.ref}):
        was, now, theirs = handed.refs.get(ref), refs.direct.get(ref), found.refs.get(ref)
        if now in (was, theirs) or (theirs != was and (now is None or ref == found.on)):
            continue
        if theirs not in (None, was) and not ref.startswith("refs/remotes/"):
            moves[f"refs/heads/set-aside-{str(theirs)[:12]}"] = theirs
        moves[ref] = now
    moved = head if agree and head != handed.commit else ""
    if moves or moved:
        # Deletions first, since a new name may need a deleted one's place.
        lines = [
            f"{ref} {moves[ref] or ''}\n" for ref in sorted(moves, key=lambda r: bool(moves[r]))
        ]
        with inside.scratch(loan) as folder:
            given = os.fsencode("".join(lines))
            done = inside.script(loan, folder, _CATCH_UP, loan.ref, moved, stdin=given, edits=True)
        if done.status != 0:
            raise Invalid(
                f"The clone of {loan.checkout} cannot follow its branch: "
                f"{one_line(done.stderr, 300)} To have it made again, delete {loan.private}"
            )
    loan.note(replace(handed, commit=moved or handed.commit, refs=refs.direct))


def _refs(loan: Loan) -> Refs:
    """The repo's, with the checkout on its own branch."""
    refs = git_dirs.refs_of(loan.checkout)
    if not loan.branch or refs.on == loan.ref:
        return refs
    rejoin(loan, str(refs.head))
    return git_dirs.refs_of(loan.checkout)


def _pin(loan: Loan, refs: Refs) -> None:
    if loan.branch:
        lines = (f"update {returning.pins(loan)}{id} {id}\n" for id in _worth_pinning(refs))
        loan.in_repo("update-ref", "--stdin", stdin="".join(lines).encode())


def rejoin(loan: Loan, head: str) -> None:
    """A person, or a run that was not confined, has carried on under another name."""
    tip = git.commit_of(loan.checkout, loan.ref)
    if tip and not git.contains(loan.checkout, head, tip):
        raise Invalid(
            f"The worktree {loan.checkout} has left {loan.branch} behind, or is in the middle of "
            f"a rebase. Finish that, or run `git switch {loan.branch}` there."
        )
    loan.in_repo("update-ref", loan.ref, head, tip or "")
    loan.in_worktree("symbolic-ref", "HEAD", loan.ref)


def _worth_pinning(refs: Refs) -> list[str]:
    """Trunks first, then the person's other branches, here and on their remotes."""
    local = {
        ref.removeprefix("refs/heads/") for ref in refs.direct if ref.startswith("refs/heads/")
    }
    trunks = {"main", "master", *(ref.split("/", 3)[-1] for ref in refs.symbolic.values())}
    branches = {
        ref: ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
        for ref in refs.direct
        if not ref.startswith("refs/tags/")
    }
    wanted = [ref for ref, name in branches.items() if name in local or name in trunks]
    wanted.sort(key=lambda ref: (ref != refs.on, branches[ref] not in trunks))
    return list(dict.fromkeys(refs.direct[ref] for ref in wanted))[:_MOST_PINS]
