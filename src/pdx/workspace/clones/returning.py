"""Bringing a clone's commits back to its branch in the repo."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.system.commands import Finished
from pdx.workspace import git
from pdx.workspace.clones import bundles, inside, large_files, survey
from pdx.workspace.clones.loans import Loan
from pdx.workspace.clones.survey import Survey
from pdx.workspace.landing import ownership

# One byte more than the limit shows that it is over.
_BUNDLE = """
most=$1; shift
{ git bundle create -q - "$@" || : > failed; } | head -c "$most" > bundle
[ ! -e failed ]
"""


class Diverged(Invalid):
    """The branch and the clone each have commits that the other lacks."""


def bring_back(loan: Loan, *, is_finished: bool = False) -> None:
    """Safe to repeat. With `is_finished`, refuses unless what is checked out is what came back."""
    with loan.turn():
        if not has_clone(loan):
            return
        found = survey.of(loan)
        if is_finished:
            refuse_unfinished(found, str(loan.branch), "the sandbox")
        take(loan, found)


def has_clone(loan: Loan) -> bool:
    return bool(loan.branch and loan.handed() and os.path.lexists(loan.private))


def take(loan: Loan, found: Survey) -> None:
    """In the loan's turn. If the branch has gained other commits meanwhile, both sides stay."""
    handed, tip = loan.handed(), found.tip
    if handed is None or tip is None or tip == handed.commit:
        return
    fetch(loan, [tip], ["HEAD" if tip == found.head else loan.ref])
    now = loan.ask_repo("rev-parse", "--quiet", "--verify", loan.ref)
    has_moved = now is not None and now != handed.commit
    if has_moved and loan.ask_repo("merge-base", "--is-ancestor", str(now), tip) is None:
        raise Diverged(
            f"{loan.branch} has moved outside the sandbox, so the commits made inside cannot "
            f"take its place. The task's agent must run `git merge {now}` there first."
        )
    if now != tip:
        move(loan.common, loan.ref, now, tip, found.made, "the sandbox")
    if loan.git_dir.is_dir():
        _follow_branch(loan)
    loan.note(replace(handed, commit=tip))


def fetch(loan: Loan, commits: Sequence[str], names: Sequence[str]) -> None:
    """Get these commits into the repo. `names` are what the clone calls them."""
    limit = effective(loan.paths).section(Limits).bundle_bytes
    # First, so that the repo never has a commit without them.
    large_files.bring_back(loan, limit)
    if bundles.has_all(loan.common, commits):
        return
    ours = loan.in_repo("for-each-ref", "--format=^%(objectname)", loan.ref, pins(loan))
    args = (str(limit + 1), *names, *commits, *sorted(set(ours.split())))
    with inside.scratch(loan) as folder:
        done = inside.script(loan, folder, _BUNDLE, *args)
        with bundles.plain_file(folder / "bundle") as file:
            if done.status != 0 and os.fstat(file.fileno()).st_size <= limit:
                raise Invalid(f"git cannot bundle the commits: {one_line(done.stderr, 500)}")
        bundles.take(loan.common, folder / "bundle", commits, limit)


def pins(loan: Loan) -> str:
    """Under this are the refs that keep git from pruning what the clone stands on."""
    return f"refs/pdx-lent/{loan.key}/"


def reset_keep(loan: Loan, commit: str) -> Finished:
    """`git reset --keep` on the repo's side. The clone follows at its next run."""
    with loan.turn():
        old, new = loan.in_worktree("rev-parse", "HEAD", f"{commit}^{{commit}}").split()
        # The index knows no times for what came back, and would take those files for edited.
        both = "alias.move=!git update-index -q --refresh; git read-tree -m -u"
        args = ("-c", both, "move", old, new)
        done = inside.look(loan, loan.checkout, args, timeout=git.SLOW, edits=True)
        if done.status == 0:
            loan.in_worktree("update-ref", "-m", f"reset: moving to {new}", "HEAD", new, old)
            read_index(loan.git_dir)
        return done


def _follow_branch(loan: Loan) -> None:
    """Make the repo's side of the checkout stand on its branch. No file is touched."""
    if git.current_branch(loan.checkout) != loan.branch:
        loan.in_worktree("symbolic-ref", "HEAD", loan.ref)
    read_index(loan.git_dir)


def read_index(git_dir: Path, since: str | None = None) -> None:
    """From its HEAD. No file is touched. What was staged on the commit `since` stays, if it can."""
    index, before = git_dir / "index", None
    with suppress(FileNotFoundError):
        before = index.stat()
    keeping = (*git.NO_FILES, "read-tree", "-m", "-i", str(since), "HEAD")
    if since is None or git.attempt(git_dir, *keeping, timeout=git.SLOW).status != 0:
        git.run(git_dir, *git.NO_FILES, "read-tree", "--reset", "-i", "HEAD", timeout=git.SLOW)
    if before:
        # A later time would vouch for a file that was edited in the moment that it was written.
        os.utime(index, ns=(before.st_atime_ns, before.st_mtime_ns))


def refuse_unfinished(found: Survey, branch: str, place: str) -> None:
    if found.is_rebasing:
        raise Invalid("A rebase is under way. Finish it, or run `git rebase --abort`.")
    if found.head is None or found.head != found.tip:
        raise Invalid(
            f"What is checked out lacks commits of {branch}, and only that branch leaves "
            f"{place}. Run `git switch {branch}`, and merge in what belongs to the task."
        )


def move(common: Path, ref: str, old: str | None, new: str, made: set[str], whence: str) -> None:
    """The branch's reflog must show which commits were made on it. See `ownership`."""
    form = f"--format=%H {ownership.LIKENESS}"
    walk = ("log", "--no-show-signature", "--topo-order", "--reverse", form, new, "--not", "--all")
    listed = git.run(common, *git.NO_FILES, *walk, "--", timeout=git.SLOW)
    arrived = (line.partition(" ") for line in listed.split("\n"))
    own = [commit for commit, _, likeness in arrived if likeness in made]
    for why, stops in (("commit", own), ("reset", [new] * (own[-1:] != [new]))):
        steps = []
        for stop in stops:
            steps.append(f"start\nupdate {ref} {stop} {old or '0' * len(new)}\ncommit\n")
            old = stop
        if steps:
            args = ("update-ref", "-m", f"{why}: brought back from {whence}", "--stdin")
            git.run(common, *git.NO_FILES, *args, stdin="".join(steps).encode(), timeout=git.SLOW)
