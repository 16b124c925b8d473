"""The steps of `pdx repo add`: show, prove, ask, save."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from pdx.cli.pdx.repo import _approval
from pdx.cli.shared import context, output
from pdx.cli.shared.caller import calling_run, require_person
from pdx.cli.shared.opening import ready_store
from pdx.config import edits, sandboxing
from pdx.config.load import Config, load
from pdx.domain.errors import Invalid
from pdx.domain.times import span
from pdx.store.reports import listings
from pdx.system.files import absolute
from pdx.views import repos
from pdx.workspace import work
from pdx.workspace.landing import checking
from pdx.workspace.proposal import confining, proposing, proving
from pdx.workspace.proposal.proposing import Proposal

Say = Callable[[str], None]


class Answer(TypedDict):
    repo: repos.ProposedRepo


def add(
    directory: Path,
    given: Mapping[str, object],
    fresh: bool,
    yes: bool,
    as_json: bool,
    token_file: str | None = None,
    sandbox: bool | None = None,
) -> None:
    def say(text: str) -> None:
        if not as_json:
            output.say(text)
            sys.stdout.flush()

    repo = proposing.repo_at(directory)
    # TOML holds only UTF-8, and this refuses any other name before the work begins.
    str(repo).encode()
    store, paths = ready_store(), context.paths()
    config = load(paths)
    with store.read() as tx:
        agent = calling_run(tx)
        used = [*map(Path, listings.repos(tx, archived=False))]
    if agent is None:
        require_person("change how a repo lands")
    elif token_file is not None:
        raise Invalid("Only the person can give the box a token. Ask them to run this command.")
    elif sandbox is False and sandboxing.is_on(config):
        raise Invalid("Only the person can turn the sandbox off. Ask them to run this command.")
    elif "local_only" in given:
        # Nor may it set that: by then the proposal would have shown it what the repo holds.
        raise Invalid("Only the person can say whether a repo is local only. Ask them to run this.")
    file = None if token_file is None else _token_path(token_file)
    proposal = proposing.propose(config, repo, given, fresh, file)
    if proposal.lacks_check:
        raise _no_check(proposal)
    choice = confining.choose(config, repo, sandbox, used)
    # What the person approves as confined never runs outside instead.
    proposal = replace(proposal, sandbox=replace(choice, is_offer=False) if agent else choice)
    tools = ", ".join(proposal.detected.tools)
    say(f"The trunk of {repo} is {proposal.trunk}.{f' It uses {tools}.' if tools else ''}\n")
    say(repos.describe(paths, proposal) + "\n")

    proof, saved = None, False
    if agent and not yes:
        say("Nothing was run or saved. With --yes, this waits for the person's approval.")
    else:
        with _stoppable():
            if agent:
                say("Waiting for the person to approve this. They see it with: pdx approvals")
                _approval.require(store, config, agent, proposal)
            proof = _prove(config, proposal, say)
        what = "these settings" if proof.proposal is proposal else "these, without the sandbox"
        proposal = proof.proposal
        saved = yes or proposal.changes_nothing or (not as_json and _agreed(what))
        if saved:
            _save(proof)
        say(_ending(proposal, saved))
    if as_json:
        output.ok(**Answer(repo=repos.proposed(config, proposal, proof, saved)))


def _token_path(spelling: str) -> str:
    # It is never quoted back, since it may be the token itself.
    if not (file := absolute(spelling)).is_file() or "$" in str(file):
        raise Invalid("--token-file must name a file that holds the token, with no $ in its path.")
    return str(file)


def _no_check(proposal: Proposal) -> Invalid:
    return Invalid(
        "\n".join(
            [
                f"Nothing was saved: found no tests to run on {proposal.trunk} in {proposal.repo}.",
                *proposal.notes,
                "Name the command with --check COMMAND, or land unchecked with --no-check.",
            ]
        )
    )


def _prove(config: Config, proposal: Proposal, say: Say) -> proving.Proof:
    began = time.monotonic()
    proof = proving.prove(config, proposal, say)
    took = span(time.monotonic() - began)
    if proposal.settings.check:
        say(f"It passed in {took}. No import from your own checkout was seen.")
    else:
        say(f"The checkout was ready in {took}.")
    for note in proof.notes:
        say(f"- {note}")
    if proof.proposal.sandbox != proposal.sandbox:
        say(f"\n{proof.proposal.sandbox.note}\n")
    return proof


def _at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _agreed(what: str) -> bool:
    if not _at_terminal():
        return False
    import termios

    # What was typed while the proof ran is no answer.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(f"\nSave {what}? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _save(proof: proving.Proof) -> None:
    proposal = proof.proposal
    for table, values in proposal.tables.items():
        edits.set_settings(context.paths(), table, values)
    with context.store().write() as tx:
        work.scope_at(tx, proposal.repo)
        if proposal.settings.check:
            checking.remember(tx, proposal.commit, proof.settings, proof.verdict)


def _ending(proposal: Proposal, saved: bool) -> str:
    if not saved:
        return "Nothing was saved." + ("" if _at_terminal() else " To save it, add --yes.")
    if proposal.changes_nothing:
        return "There is nothing to change. To detect the commands again: --fresh"
    return "Saved. It applies from the next worktree and the next landing."


@contextmanager
def _stoppable() -> Iterator[None]:
    """A closed terminal, or a harness that gives up, is cleared up after as Ctrl-C is."""
    stops = (signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(each, signal.default_int_handler) for each in stops]
    try:
        yield
    finally:
        for each, handler in zip(stops, before, strict=True):
            signal.signal(each, handler)
