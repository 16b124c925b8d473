"""Whether a change must stop before trunk, for the person to read."""

from dataclasses import replace

from pdx.config.sections.landing import RepoSettings
from pdx.store.db import Store
from pdx.store.landing import held
from pdx.store.records import worktrees
from pdx.workspace.landing.change import Change


def judged(store: Store, settings: RepoSettings, work: Change, scope_id: str) -> Change:
    """The change, knowing whether it is to be held. A release is for one commit only."""
    with store.read() as tx:
        record = worktrees.landing(tx, work.task_id)
        wanted = settings.hold or held.is_asked_for(tx, work.task_id, scope_id)
    released = record is not None and record.released_commit == work.source.commit
    return replace(work, is_to_be_held=wanted and not released)
