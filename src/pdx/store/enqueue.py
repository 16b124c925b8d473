"""Queueing a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from pdx.domain import chains
from pdx.domain.errors import Invalid
from pdx.domain.graph import check_edges
from pdx.domain.records import SYSTEM_RUN, Edge, Origin, Run, Scope, Task
from pdx.domain.roles import CURATE, INTAKE, SYSTEM_ROLE
from pdx.store.graph import branches, caps, edges, pieces, priorities
from pdx.store.landing import held as held_work
from pdx.store.records import local_work, runs, scopes, tasks, validation
from pdx.store.transaction import Tx

_SOURCE_KINDS = {"about": "chain_source", "repair": "repair_source"}


class ChainReport(TypedDict):
    """What `--chain` did."""

    policy: str
    applied: str
    held_task_id: str | None
    source_task_id: str | None
    source_kind: str | None
    implicit_dependency_ids: list[str]
    final_dependency_ids: list[str]


@dataclass(frozen=True)
class Enqueued:
    task: Task
    chain: ChainReport
    # The intake key was known, and `task` is the one that it first made.
    repeated: bool = False


def enqueue(
    tx: Tx,
    *,
    run_id: str,
    scope_id: str,
    capability: str,
    title: str,
    body: str,
    after: Sequence[str] = (),
    gate_on: Sequence[str] = (),
    about: str | None = None,
    repair: str | None = None,
    chain: str = "auto",
    origin: Origin = "agent",
    intake_key: str | None = None,
    scope_must_exist: bool = True,
    vouched: bool = False,
    chain_id: str | None = None,
    priority: int | None = None,
    causes: Sequence[str] = (),
) -> Enqueued:
    """A person, the intake socket or a schedule passes the system run and its own origin.

    `vouched` work, such as a recipe's steps, need not be on the enqueue list of the run's role.
    `chain_id` is the chain to join when no edge gives one.
    `causes` are the tasks that it is queued for, if not the run's own. It takes their `priority`.
    """
    run = runs.live(tx, run_id)
    applied, implicit = _chain_link(tx, run, chain, capability)
    if first := tasks.with_intake_key(tx, intake_key):
        report = _report(chain, applied, run, edges.outgoing(tx, first.id), None)
        return Enqueued(first, report, repeated=True)

    scope = admit(tx, run, origin, scope_id, capability, title, body, scope_must_exist, vouched)
    if repair is not None and run.agent != SYSTEM_ROLE:
        raise Invalid("Only pdx may add a repair edge. To point at a task, use --about.")
    new_edges = [
        *(Edge("after", target) for target in after),
        *([implicit] if implicit else []),
        *([] if about is None else [Edge("about", about)]),
        *([] if repair is None else [Edge("repair", repair)]),
        *(Edge("gate", target) for target in gate_on),
    ]
    check_edges(new_edges, implicit)
    joins = _check_targets(tx, new_edges)

    joined, depth = caps.place(tx, run, origin, capability, joins.chain_id if joins else chain_id)
    served = [tasks.get(tx, id) for id in causes] or _served(tx, run, origin, implicit)
    if priority is None:
        priority = max((each.own_priority for each in served), default=0)
    with tx.savepoint():
        task = tasks.insert(
            tx,
            run_id=run.id,
            scope_id=scope.id,
            capability=capability,
            title=title,
            body=body,
            origin=origin,
            chain_id=joined,
            depth=depth,
            intake_key=intake_key,
            priority=priorities.check(priority),
        )
        pieces.note_causes(tx, task.id, (each.id for each in served))
        if held_work.passes_on(tx, run, origin, causes):
            held_work.mark(tx, task.id)
        branches.attach(tx, task.id, new_edges, run.id)
    return Enqueued(tasks.get(tx, task.id), _report(chain, applied, run, new_edges, implicit))


def admit(
    tx: Tx,
    run: Run,
    origin: Origin,
    scope_id: str,
    capability: str,
    title: str,
    body: str,
    scope_must_exist: bool = True,
    vouched: bool = False,
) -> Scope:
    """The checks that every new task passes, a replacement too."""
    validation.claimed_by_someone(tx, capability)
    if origin != "system" and tx.rules.verifies(capability):
        raise Invalid(
            f"Only Hope queues {capability} work, as a change lands. Set `verify = true` under "
            "[landing] for that repo. For a review of your own, queue a `review` task."
        )
    if capability == CURATE and tx.rules.has_curator:
        raise Invalid(
            "Only the box queues the curator's work, once it is idle and she has something to "
            "read. To see what she waits for, run: pdx proposal list"
        )
    if not vouched and (origin == "agent" or run.id != SYSTEM_RUN):
        validation.may_enqueue(tx, run, capability)
    scope = scopes.active(tx, scope_id, scope_must_exist)
    validation.fits_scope(tx, capability, scope)
    local_work.require_place(tx, run, scope)
    validation.title(tx, title)
    validation.wording(tx, "body", body)
    if capability == INTAKE and origin != "person":
        caps.check_intake(tx)
    return scope


def _served(tx: Tx, run: Run, origin: Origin, implicit: Edge | None) -> list[Task]:
    """What a resident queues apart from her task is the person's, whatever she happens to hold."""
    cause = caps.cause(tx, run) if origin == "agent" else None
    return [cause] if cause and (implicit or not validation.role(tx, run.agent).resident) else []


def _chain_link(tx: Tx, run: Run, policy: str, capability: str) -> tuple[str, Edge | None]:
    held: chains.Held = "nothing"
    if run.task_id:
        sql = "SELECT DISTINCT kind FROM task_edges WHERE task_id = ?"
        kinds = [row[0] for row in tx.all(sql, (run.task_id,))]
        held = chains.held_kind(tasks.get(tx, run.task_id).capability, kinds)
    applied, kind = chains.link(policy, held, capability)
    return applied, Edge(kind, run.task_id) if kind and run.task_id else None


def _check_targets(tx: Tx, new_edges: Sequence[Edge]) -> Task | None:
    """Returns the first target, whose chain the new task joins. Gate edges are listed last."""
    targets = [tasks.get(tx, edge.target_task_id) for edge in new_edges]
    for target in targets:
        edges.refuse_superseded(tx, target.id)
    return targets[0] if targets else None


def _report(
    policy: str, applied: str, run: Run, all_edges: Sequence[Edge], implicit: Edge | None
) -> ChainReport:
    source = next((edge for edge in all_edges if edge.kind in _SOURCE_KINDS), None)
    after = [edge for edge in all_edges if edge.kind == "after"]
    return {
        "policy": policy,
        "applied": applied,
        "held_task_id": run.task_id,
        "source_task_id": source.target_task_id if source else None,
        "source_kind": _SOURCE_KINDS[source.kind] if source else None,
        "implicit_dependency_ids": [edge.target_task_id for edge in after if edge == implicit],
        "final_dependency_ids": [edge.target_task_id for edge in after],
    }
