"""Land tasks in the graph: which worktree each one lands, and what it waits for."""

from pdx.domain.errors import Invalid
from pdx.domain.graph import walk
from pdx.domain.records import Task
from pdx.domain.text import one_line
from pdx.store.graph import blockers, branches, edges, gate_edges
from pdx.store.landing import awaiting, held
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.reports import escalations
from pdx.store.transaction import Tx

LAND = "land"
TITLE_PREFIX = held.TITLE_PREFIX
# In the reason that a landing with no commits fails with.
NOTHING = "there is nothing to land"


def title_of(land: Task) -> str:
    """The title of the work that it lands."""
    return one_line(land.title.removeprefix(TITLE_PREFIX), 200)


def had_nothing(tx: Tx, land: Task) -> bool:
    return f"lacks, so {NOTHING}." in escalations.why_broken(tx, land.id)[:1000]


def repair_command(tx: Tx, land: Task) -> str:
    """What puts a broken land task right."""
    return f"pdx task drop {land.id}" if had_nothing(tx, land) else f"pdx land {land.id}"


def landing_of(tx: Tx, task: Task) -> worktrees.Landing:
    """A land task's record. One that came without a record gets it from its place in the graph."""
    for task_id in walk([task.id], lambda id: filter(None, [edges.replaced(tx, id)])):
        if found := worktrees.landing(tx, task_id):
            return found if task_id == task.id else _adopt(tx, task, found.scope_id)
    near = [task, *(tasks.get(tx, edge.target_task_id) for edge in edges.outgoing(tx, task.id))]
    for each in near:
        if scopes.get(tx, each.scope_id).kind == "worktree":
            return _adopt(tx, task, each.scope_id)
    raise Invalid(
        "A land task needs a worktree to land. Queue it in a worktree scope, or after a task "
        "that is in one, or queue the work itself with --land."
    )


def scope_of(tx: Tx, land: Task) -> str:
    """The worktree of a land task. Unlike `landing_of`, it writes nothing."""
    versions = edges.versions(tx, land.id)
    return next(found.scope_id for id in versions if (found := worktrees.landing(tx, id)))


def land_tasks(tx: Tx, scope_id: str) -> list[Task]:
    """The land tasks of a worktree, oldest first."""
    ids = (edges.canonical(tx, landing.task_id) for landing in worktrees.landings(tx, scope_id))
    return [tasks.get(tx, task_id) for task_id in dict.fromkeys(ids)]


def wait_for_work(tx: Tx, land: Task, work_id: str, run_id: str) -> bool:
    """Make a land task wait for this work too. False if the work comes after the landing."""
    if not _waits_for(tx, land, work_id):
        try:
            branches.add_gate_edge(tx, land.id, work_id, run_id)
        except Invalid:
            return False
    # What is held is about to change, so it is checked and held afresh.
    held.requeue(tx, land.id)
    awaiting.requeue(tx, land.id)
    return True


def outcome_of(tx: Tx, task_id: str, seen_from: str) -> str:
    """What to follow so as to see a task's work from another scope: its landing, if it has one."""
    scope_id = tasks.get(tx, task_id).scope_id
    for land in land_tasks(tx, scope_id) if scope_id != seen_from else ():
        if land.status != "cancelled" and _waits_for(tx, land, task_id):
            return land.id
    return task_id


def landed_under(tx: Tx, land_id: str) -> list[str]:
    """The land tasks that this one waited for: its work was split, and each part landed itself."""
    members = (m.canonical_task_id for gate in gate_edges.of(tx, land_id) for m in gate.members)
    return [id for id in dict.fromkeys(members) if tasks.get(tx, id).capability == LAND]


def stranded(tx: Tx, scope_id: str) -> tuple[str, str] | None:
    """A worktree's land task that only cancelled work holds back, and one task of that work."""
    for land in land_tasks(tx, scope_id):
        left = [
            m for gate in gate_edges.of(tx, land.id) for m in gate.members if m.status != "done"
        ]
        if land.status == "queued" and {member.status for member in left} == {"cancelled"}:
            return land.id, left[0].canonical_task_id
    return None


def _waits_for(tx: Tx, land: Task, task_id: str) -> bool:
    gated = {edge.target_task_id for edge in edges.outgoing(tx, land.id) if edge.kind == "gate"}
    return not gated.isdisjoint(blockers.roots(tx, task_id))


def _adopt(tx: Tx, task: Task, scope_id: str) -> worktrees.Landing:
    worktrees.add_landing(tx, task.id, scope_id)
    return worktrees.Landing(task.id, scope_id, None, None, None, None)
