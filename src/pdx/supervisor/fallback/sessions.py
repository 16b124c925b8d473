"""Whether an interactive session would be better off in another of its role's harnesses."""

from collections.abc import Collection
from dataclasses import dataclass

from pdx.domain.errors import PdxError
from pdx.domain.records import Run
from pdx.harness import choosing, run_facts
from pdx.store.records import scopes
from pdx.store.supervision import pauses, setbacks
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box


@dataclass(frozen=True)
class Alternative:
    """A launch would now get another harness than the session's."""

    # The provider refused the session's last turn.
    was_refused: bool


def alternative(box: Box, tx: Tx, run: Run, paused: Collection[str]) -> Alternative | None:
    config, scope = box.config, scopes.get(tx, run.scope_id)
    try:
        agent = config.agent(run.agent, scope, config.paths.data)
        options = choosing.candidates(tx, config, agent, scope, run.task_id, box.env)
    except PdxError:
        return None
    # A harness that config has dropped since is no reason to end a conversation.
    if run.harness not in (each.name for each in options):
        return None
    if (own := pauses.harness_key(run.harness)) not in paused:
        # Such a pause runs out so that a launch may look again, which is not worth a conversation.
        paused = {*paused, *setbacks.unmended(tx)} - {own}
    best = choosing.pick(options, paused)
    # What a local model has read would go along in the note.
    if best.name == run.harness or choosing.is_paused(best, paused) or run.is_local > best.local:
        return None
    return Alternative(bool(run_facts.read(config.paths.run_files(run.id), "refusal")))
