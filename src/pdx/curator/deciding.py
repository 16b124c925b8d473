"""A person's answer to a proposal."""

from pdx.config.load import Config
from pdx.config.sections.memory import Memory
from pdx.curator import reach
from pdx.domain.errors import Invalid
from pdx.memory import files as memory
from pdx.skills import history
from pdx.store.curating import proposals
from pdx.store.curating.proposals import Proposal
from pdx.store.records import local_work, scopes, validation
from pdx.store.transaction import Tx


def approve(tx: Tx, config: Config, prefix: str) -> Proposal:
    """Write exactly the files that its diff shows. The transaction keeps out a second answer."""
    proposals.require_open(proposal := proposals.resolve(tx, prefix))
    # An approval that was cut off may have written the files, and not the store.
    is_written = reach.are_as(config.paths, proposal.after)
    expected = proposal.after if is_written else proposal.before
    if reach.are_as(config.paths, expected):
        _require_still_fit(tx, config, proposal)
    message = f"{proposal.why} ({proposal.id})\n\nEvidence: {', '.join(proposal.evidence)}"
    try:
        commit = history.commit_change(config.paths, proposal.after, message, expected=expected)
    except history.Outdated as error:
        raise history.Outdated(
            f"{error.message} To put it away, run: pdx proposal reject {proposal.id}"
        ) from None
    return proposals.decide(tx, proposal.id, "approved", commit)


def reject(tx: Tx, prefix: str, reason: str = "") -> Proposal:
    validation.short(tx, "reason", reason)
    proposal = proposals.resolve(tx, prefix)
    return proposals.decide(tx, proposal.id, "rejected", answer=reason.strip() or None)


def _require_still_fit(tx: Tx, config: Config, proposal: Proposal) -> None:
    """Its text was checked when it was made, but the config may have changed since."""
    scope = scopes.get(tx, proposal.scope_id)
    if proposal.skill is None:
        cap = config.section(Memory).repo_chars
        try:
            for text in proposal.after.values():
                memory.file_for(config.paths, scope).require_room(text.splitlines(), cap)
        except Invalid:
            raise Invalid(
                f"With {proposal.id}, the repo's memory would be over its limit of {cap:,} "
                "characters. Raise memory.repo_chars in supervisor.toml, or reject it."
            ) from None
        return
    folder = config.paths.skills / proposal.skill
    is_shared = (folder / "SKILL.md").exists() and reach.goes_beyond(config, folder, scope)
    if is_shared and local_work.is_local_only(tx, scope):
        raise Invalid(
            f"{proposal.id} came of a local-only repo, and runs elsewhere get {proposal.skill}. "
            "Reject it, and copy by hand whatever they may read."
        )
