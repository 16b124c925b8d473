"""Trying a proposal on trunk, in a clean checkout, as a landing would."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pdx.config import sandboxing
from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, PdxError, ProcessError
from pdx.domain.text import one_line
from pdx.store.supervision.holdups import Holdup
from pdx.workspace import git
from pdx.workspace.confined import failures
from pdx.workspace.landing import checking, scratch
from pdx.workspace.proposal import confining, lines, vacuous
from pdx.workspace.proposal.proposing import Proposal, repo_at
from pdx.workspace.settings import confined, settings_for
from pdx.workspace.target import Target

_MOST_NAMED = 8


@dataclass(frozen=True)
class Proof:
    # As it was proved. That is without the sandbox, if the check passes only outside.
    proposal: Proposal
    # What the verdict holds for.
    settings: RepoSettings
    verdict: checking.Verdict
    notes: tuple[str, ...]


class _Failed(Invalid):
    """In a way that the sandbox could have caused. `what` is the failure, without the advice."""

    def __init__(self, message: str, what: str) -> None:
        super().__init__(message)
        self.what = what


def prove(config: Config, proposal: Proposal, say: Callable[[str], None]) -> Proof:
    """Raises unless work could land under these settings, and the check could stop it.

    Nothing runs outside a sandbox that is on, or that was asked for.
    """
    say(f"Trying it {_where(proposal)}...")
    try:
        proof = _prove(config, proposal)
    except _Failed as inside:
        if not proposal.sandbox.is_offer:
            raise
        say("It failed there. Trying it outside the sandbox...")
        only_outside = (
            "It passes only outside the sandbox, so [sandbox] is left out, and agents stay "
            f"unconfined. In the sandbox:\n\n{inside.what}\n\n"
            "Once that is put right, run this again."
        )
        return _prove(config, replace(proposal, sandbox=confining.Choice(note=only_outside)))
    for place in proposal.sandbox.others:
        say(f"Trying {place} in the sandbox...")
        _prove_other(config, place)
    return proof


def _where(proposal: Proposal) -> str:
    inside = ", in the sandbox" if proposal.sandbox.on else ""
    return f"on {proposal.trunk} ({proposal.commit[:12]}) in a clean checkout{inside}"


def _prove(config: Config, proposal: Proposal) -> Proof:
    is_on, where = proposal.sandbox.on, _where(proposal)
    settings = confined(config, proposal.settings) if is_on else proposal.settings

    def failed(said: str) -> _Failed:
        said = failures.explained(said) if is_on else said
        ending = f"Nothing was saved. {_ways_on(proposal)}"
        return _Failed(f"The proof failed {where}. {said}\n\n{ending}", said)

    try:
        verdict, left = _run(config, proposal.repo, proposal.commit, settings, is_on)
    except PdxError as error:
        # Such as a git hook or a filter that fails while the checkout is made.
        if not is_on or isinstance(error, Holdup):
            raise
        raise failed(error.message) from None
    if verdict.outside:
        raise Invalid(
            f"Nothing was saved. The check imports {_named(verdict.outside)} from outside the "
            f"checkout that it is to judge, so it would pass a breaking change. {verdict.cure} "
            "Then run this again, with --setup and --check, or with --fresh."
        )
    if not verdict.passed:
        raise failed(_failure(verdict))
    if left:
        raise Invalid(
            f"Nothing was saved. Set-up changes {_named(left)}, which git does not ignore. "
            "In every worktree that would count as uncommitted work, and stop it landing. Add new "
            "files to the trunk's .gitignore, or give a --setup that leaves them alone."
        )
    if proposal.settings.check and vacuous.ran_nothing(verdict.output):
        evidence = failures.explained(verdict.evidence) if is_on else verdict.evidence
        raise _Failed(
            f"Nothing was saved. The check ran no tests {where}, so it would pass any change. "
            f"{evidence}\n\nGive another with --check, or land unchecked with --no-check.",
            f"The check ran no tests. {evidence}",
        )
    if verdict.rewritten:
        raise Invalid(
            f"Nothing was saved. The check changes {_named(verdict.rewritten)}, which git tracks. "
            "It would judge other files than those that land, so every landing would be "
            f"unchecked. {_ways_on(proposal)}"
        )
    return Proof(proposal, settings, verdict, tuple(_push_trouble(proposal)))


def _prove_other(config: Config, place: Path) -> None:
    repo, settings = repo_at(place), confined(config, settings_for(config, place))
    try:
        commit = Target.of(config.paths, repo, settings).latest()
        verdict, _ = _run(config, repo, commit, settings, is_on=True)
    except PdxError as error:
        said = error.message
    else:
        if not verdict.passed:
            said = _failure(verdict)
        elif vacuous.ran_nothing(verdict.output):
            said = f"The check ran no tests. {verdict.evidence}"
        else:
            return
    raise Invalid(
        f"Nothing was saved. The sandbox would hold for {place} too, and its trunk does not pass "
        f"there. {failures.explained(said)}\n\nPut that right, or leave out --sandbox. If it fails "
        "outside too, you can set `enabled = true` under [sandbox] in supervisor.toml yourself."
    )


def _failure(verdict: checking.Verdict) -> str:
    # The output of a set-up that failed already says so, and quotes the command's own.
    if verdict.summary == checking.SETUP_FAILED:
        return verdict.output
    return f"{verdict.summary}. {verdict.evidence}"


def _run(
    config: Config, repo: Path, commit: str, settings: RepoSettings, is_on: bool
) -> tuple[checking.Verdict, list[str]]:
    """The verdict, and the files that set-up left for git to see."""
    setup, left = settings.setup, list[str]()
    settings = settings.model_copy(update={"check": settings.check or ("true",)})
    check = checking.Check(config.paths, repo, commit, settings)
    with sandboxing.supposing(config, is_on), _git_hooks_kept(repo):
        try:
            verdict = check.run(
                lambda checkout: left.extend(git.uncommitted(checkout) if setup else ())
            )
        finally:
            # Ctrl-C may have come while a large checkout was being removed, now or last time.
            scratch.clear_scratch(config.paths, repo)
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
    if proposal.sandbox.on and proposal.sandbox.is_written:
        ways.append("To go without the sandbox: --no-sandbox")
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
