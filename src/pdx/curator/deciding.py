"""A person's answer to a proposal."""

from collections.abc import Mapping

from pdx.config.load import Config
from pdx.config.sections.memory import Memory
from pdx.curator import reach
from pdx.domain.errors import Invalid
from pdx.domain.records import Scope
from pdx.memory import files as memory
from pdx.skills import history
from pdx.store.curating import proposals
from pdx.store.curating.proposals import Proposal
from pdx.store.records import local_work, scopes, validation
from pdx.store.transaction import Tx


def approve(tx: Tx, config: Config, prefix: str) -> Proposal:
    """Make exactly the change that its diff shows. The transaction keeps out a second answer."""
    proposals.require_open(proposal := proposals.resolve(tx, prefix))
    scope = scopes.get(tx, proposal.scope_id)
    expected, files = proposal.before, proposal.after
    if proposal.skill is None:
        expected, files = _memory_as_now(config, scope, proposal)
    else:
        _require_unshared(tx, config, scope, proposal.id, proposal.skill)
        # An approval that was cut off may have written the files, and not the store.
        if reach.are_as(config.paths, files):
            expected = files
    message = f"{proposal.why} ({proposal.id})\n\nEvidence: {', '.join(proposal.evidence)}"
    try:
        commit = history.commit_change(config.paths, files, message, expected=expected)
    except history.Outdated as error:
        raise history.Outdated(
            f"{error.message} To put it away, run: pdx proposal reject {proposal.id}"
        ) from None
    return proposals.decide(tx, proposal.id, "approved", commit)


def reject(tx: Tx, prefix: str, reason: str = "") -> Proposal:
    validation.short(tx, "reason", reason)
    proposal = proposals.resolve(tx, prefix)
    return proposals.decide(tx, proposal.id, "rejected", answer=reason.strip() or None)


def _memory_as_now(
    config: Config, scope: Scope, proposal: Proposal
) -> tuple[Mapping[str, str | None], Mapping[str, str]]:
    """Agents go on remembering meanwhile, so its lines go into the file as that now is."""
    [(name, after)] = proposal.after.items()
    now, cap = history.current(config.paths, name), config.section(Memory).repo_chars
    file = memory.file_for(config.paths, scope)
    try:
        text = file.with_change(now or "", proposal.before[name] or "", after, cap)
    except Invalid:
        raise Invalid(
            f"With {proposal.id}, the repo's memory would be over its limit of {cap:,} characters. "
            f"Shorten {file.path}, raise memory.repo_chars in supervisor.toml, or reject it."
        ) from None
    return {name: now}, {name: text}


def _require_unshared(tx: Tx, config: Config, scope: Scope, proposal_id: str, skill: str) -> None:
    """That was checked when it was made, but the config may have changed since."""
    folder = config.paths.skills / skill
    if local_work.is_local_only(tx, scope) and reach.goes_beyond(config, folder, scope):
        raise Invalid(
            f"{proposal_id} came of a local-only repo, and runs elsewhere get {skill}. "
            "Reject it, and copy by hand whatever they may read."
        )
