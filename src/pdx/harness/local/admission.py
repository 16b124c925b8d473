"""Refuses a launch that a local model cannot serve, before anything is claimed or started."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pdx.config.agents.agent import HarnessChoice
from pdx.config.sections.limits import Limits
from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import choosing, verdicts
from pdx.harness.local import fit
from pdx.harness.local.server import Served, Server
from pdx.harness.local.unready import Unready
from pdx.harness.protocol import Assignment
from pdx.store.supervision import setbacks
from pdx.store.supervision.holdups import Holdup
from pdx.store.transaction import Tx

if TYPE_CHECKING:
    from pdx.config.load import Config

# Before anyone is told: about one minute and ten, at the usual backoff.
_QUIET_TRIES = {"down": 6, "loading": 15}


def admit(
    assignment: Assignment, config: "Config", env: Mapping[str, str], prompt: str, task: str
) -> Assignment:
    """With the model and the context that its server has. Raises `Unready` or a `Holdup`."""
    choice, role = assignment.agent.harness, assignment.agent.role.name
    server = Server(choice, env, config.section(Limits))
    if (served := server.describe()) is None:
        return assignment
    found = fit.measure(server, served, assignment, prompt, task)
    if found.room < 0:
        only_this_task = found.room + found.task >= 0
        instead = " Or shorten the task, with: pdx task edit" if only_this_task else ""
        raise _too_long(choice.name, role, f"{found.problem(role)} {found.fix}{instead}")
    return _told(assignment, served)


def _told(assignment: Assignment, served: Served) -> Assignment:
    choice = replace(assignment.agent.harness, model=served.model, context=served.context)
    most = assignment.context_tokens
    return replace(
        assignment,
        agent=assignment.agent.on(choice),
        # In a context as small as that, the harness itself knows best when to compact.
        context_tokens=most if most and most < served.context else None,
    )


def wait(
    tx: Tx, why: Unready, role: str, options: Sequence[HarnessChoice], first_wait: float
) -> None:
    """Pause the harness until the next look. `options` are the role's."""
    setbacks.harness_unfit(
        tx,
        why.harness,
        setbacks.AWAY if why.passes else why.cause,
        why.title,
        why.message,
        first_wait,
        role if choosing.has_no_other(tx, options, why.harness) else None,
        _QUIET_TRIES.get(why.cause, 0),
    )


def overflow(run: Run, verdict: Verdict) -> Holdup | None:
    """For a local run with no reply. Its harness may add what nobody could count beforehand."""
    if not verdicts.of_one_conversation(verdict):
        return None
    return _too_long(
        run.harness,
        run.agent,
        f"Its first request was refused: {verdict.detail.rstrip('.')}. Give the model a larger "
        "context (--ctx-size in llama-server), or the role fewer skills and MCP servers.",
    )


def _too_long(harness: str, role: str, detail: str) -> Holdup:
    title = f"The prompt of {role} does not fit on {harness}"
    return Holdup(f"context:{harness}:{role}", title, detail)
