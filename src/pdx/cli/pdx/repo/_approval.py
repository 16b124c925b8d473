"""An agent's `pdx repo add`: the person approves the exact settings before any of them runs."""

import hashlib
import shlex

from pdx.config.load import Config
from pdx.config.sections.gate import Gate
from pdx.domain.errors import Invalid
from pdx.domain.records import Run
from pdx.domain.times import span
from pdx.gate.admission import await_answer
from pdx.gate.dry_run import check_argv
from pdx.store.db import Store
from pdx.store.supervision import approvals, launches
from pdx.views import repos
from pdx.workspace.proposal.proposing import Proposal


def require(store: Store, config: Config, agent: Run, proposal: Proposal) -> None:
    """Returns once a person has said yes."""
    for argv in filter(None, (proposal.settings.setup, proposal.settings.check)):
        decision = check_argv(
            config, agent.agent, argv, str(proposal.repo), is_local=agent.is_local
        )
        if decision.verdict == "deny":
            raise Invalid(f"Nothing was run or saved. The gate denies this: {decision.reason}")
    ask = _question(config, proposal)
    seconds = config.section(Gate).approval_seconds
    asked = None
    try:
        with store.write() as tx:
            if approvals.standing_for(tx, agent.scope_id, ask.fingerprint):
                return
            # A harness may have killed the call that asked before, and a yes to that would be lost.
            for old in approvals.pending(tx):
                if (old.run_id, old.tool, old.cwd) == (agent.id, ask.tool, ask.cwd):
                    approvals.close(tx, old.id, "abandoned", "It was asked again.")
            asked = approvals.request(tx, agent, ask, seconds)
            launches.report(tx, agent.id, "waiting")
        answer = await_answer(store, asked, seconds)
    except BaseException:
        # It may be stopped once the request is stored, and before the wait has begun.
        with store.write() as tx:
            if asked and approvals.is_pending(tx, asked.id):
                approvals.close(tx, asked.id, "abandoned", "The call that asked was stopped.")
        raise
    if answer.status == "approved":
        return
    if answer.status == "denied":
        why = f"Their reason: {answer.answer}" if answer.answer else "They gave no reason."
        raise Invalid(f"Nothing was run or saved. The person denied these settings. {why}")
    cause = f"Nobody answered within {span(seconds)}." if answer.status == "expired" else None
    raise Invalid(
        f"Nothing was run or saved. {cause or answer.answer} The person can run this themselves: "
        f"pdx repo add {shlex.quote(str(proposal.repo))}"
    )


def _question(config: Config, proposal: Proposal) -> approvals.Ask:
    exactly = f"{proposal.repo}\0{proposal.settings.model_dump_json(exclude={'repos'})}"
    exactly += f"\0{proposal.sandbox}"
    how = "in the sandbox" if proposal.sandbox.on else "as you"
    return approvals.Ask(
        tool="pdx repo add",
        summary=f"pdx repo add {shlex.quote(str(proposal.repo))}",
        detail=repos.describe(config.paths, proposal),
        cwd=str(proposal.repo),
        rule="box-config",
        reason=f"It runs these commands on trunk {how}, and saves the settings if they pass.",
        fingerprint=hashlib.sha256(exactly.encode()).hexdigest(),
    )
