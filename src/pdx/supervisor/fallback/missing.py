"""Passing over a listed harness whose program is not there, so that the next gets its turn."""

from pdx.config.agents.agent import HarnessChoice
from pdx.config.harnesses import runs_any_program
from pdx.harness import choosing
from pdx.store.records import scopes
from pdx.store.supervision import setbacks
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box
from pdx.supervisor.observe import workdir


def passed_over(box: Box, action: Start, choice: HarnessChoice, why: str) -> bool:
    """Pause it, if the role has others. Otherwise it is the role that cannot start."""
    config, role = box.config, action.role.name
    table = config.settings.harnesses.get(choice.name)
    # A pause holds for every role, and this program may be only one role's.
    if runs_any_program(choice.kind) and not (table and table.argv):
        return False
    with box.store.write() as tx:
        scope = scopes.get(tx, action.scope_id)
        agent = config.agent(role, scope, workdir(box, scope))
        if all(each.name == choice.name for each in agent.harnesses):
            return False
        stranded = role if choosing.has_no_other(tx, agent.harnesses, choice.name) else None
        title, wait = f"{choice.name} is not installed", box.settings.backoff_seconds
        setbacks.harness_unfit(tx, choice.name, "missing", title, why, wait, stranded)
    return True
