"""Trying a proposal on trunk, in a clean checkout, as a landing would."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pdx.domain.errors import Invalid, ProcessError
from pdx.domain.text import one_line
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.landing import checking
from pdx.workspace.proposal import lines, vacuous
from pdx.workspace.proposal.proposing import Proposal

_MOST_NAMED = 8


@dataclass(frozen=True)
class Proof:
    verdict: checking.Verdict
    notes: tuple[str, ...]


def prove(paths: Paths, proposal: Proposal) -> Proof:
    """Raises unless work could land under these settings, and the check could stop it."""
    verdict, left = _run(paths, proposal)
    where = f"on {proposal.trunk} ({proposal.commit[:12]}) in a clean checkout"
    if verdict.outside:
        raise Invalid(
            f"Nothing was saved. The check imports {_named(verdict.outside)} from outside the "
            f"checkout that it is to judge, so it would pass a breaking change. {verdict.cure} "
            "Then run this again, with --setup and --check, or with --fresh."
        )
    if not verdict.passed:
        # The output of a set-up that failed already says so, and quotes the command's own.
        of_check = verdict.summary.startswith(f"`{shlex.join(proposal.settings.check)}`")
        said = f"{verdict.summary}. {verdict.evidence}" if of_check else verdict.output
        raise Invalid(
            f"The proof failed {where}. {said}\n\nNothing was saved. {_ways_on(proposal)}"
        )
    if left:
        raise Invalid(
            f"Nothing was saved. Set-up changes {_named(left)}, which git does not ignore. "
            "In every worktree that would count as uncommitted work, and stop it landing. Add new "
            "files to the trunk's .gitignore, or give a --setup that leaves them alone."
        )
    if proposal.settings.check and vacuous.ran_nothing(verdict.output):
        raise Invalid(
            f"Nothing was saved. The check ran no tests {where}, so it would pass any change. "
            f"{verdict.evidence}\n\nGive another with --check, or land unchecked with --no-check."
        )
    if verdict.rewritten:
        raise Invalid(
            f"Nothing was saved. The check changes {_named(verdict.rewritten)}, which git tracks. "
            "It would judge other files than those that land, so every landing would be "
            f"unchecked. {_ways_on(proposal)}"
        )
    return Proof(verdict, tuple(_push_trouble(proposal)))


def _run(paths: Paths, proposal: Proposal) -> tuple[checking.Verdict, list[str]]:
    """The verdict, and the files that set-up left for git to see."""
    setup, left = proposal.settings.setup, list[str]()
    settings = proposal.settings.model_copy(update={"check": proposal.settings.check or ("true",)})
    check = checking.Check(paths, proposal.repo, proposal.commit, settings)
    with _git_hooks_kept(proposal.repo):
        verdict = check.run(
            lambda checkout: left.extend(git.uncommitted(checkout) if setup else ())
        )
    output = verdict.output.replace(shlex.join(setup), lines.line(setup))
    return replace(verdict, output=output), left


@contextmanager
def _git_hooks_kept(repo: Path) -> Iterator[None]:
    """A set-up that runs husky redirects the git hooks of the whole repo, and nobody said yes."""
    setting = ("config", "--local", "core.hooksPath")
    before = git.ask(repo, *setting)
    try:
        yield
    finally:
        if git.ask(repo, *setting) != before:
            undo = (*setting, before) if before else ("config", "--unset", "core.hooksPath")
            git.attempt(repo, *undo)


def _ways_on(proposal: Proposal) -> str:
    ways = [
        "Fix the trunk and run this again, or give your own commands with --setup and --check. "
        "If they need a file that git ignores, name it with --copy."
    ]
    if other := proposal.detected.other_check:
        ways.append(f"To go without make: --check {shlex.quote(lines.line(other))}")
    if {"setup", "check"} & set(proposal.kept):
        ways.append("To replace the commands that are set with what the repo suggests: --fresh")
    return "\n".join(ways)


def _push_trouble(proposal: Proposal) -> list[str]:
    """A clone of somebody else's project has a remote too. A dry run sends nothing."""
    settings = proposal.settings
    if not settings.lands_on_remote:
        return []
    trial = ("push", "--dry-run", "--no-verify", "--", settings.remote)
    try:
        done = git.attempt(proposal.repo, *trial, f"{proposal.commit}:refs/heads/pdx/trial")
        said = done.stderr if done.status else None
    except ProcessError as error:
        said = error.message
    if said is None:
        return []
    return [
        f"A trial push to {settings.remote} failed, and nothing can land until one works. To land "
        f"on your own trunk instead, use --mode merge --no-push. git said: {one_line(said, 300)}"
    ]


def _named(names: tuple[str, ...] | list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
