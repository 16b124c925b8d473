"""A run as the views show it: its state, its cost, and the files that it wrote."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.domain.roles import HOPE
from pdx.domain.times import epoch, stamp
from pdx.harness import registry
from pdx.store.records import runs
from pdx.store.reports import writes
from pdx.store.supervision import fallbacks, launches, spending
from pdx.store.transaction import Tx
from pdx.views.overview.shapes import (
    Agent,
    AgentState,
    FileNode,
)

# From a file in the person's own checkout, to the live runs that wrote it or a copy of it.
Clashes = dict[str, list[str]]


def has_hooks(run: Run) -> bool:
    return run.harness_kind != "system" and registry.harness(run.harness_kind).has_hooks


def reports_activity(run: Run) -> bool:
    return run.harness_kind != "system" and registry.declaration(run.harness_kind).reports_activity


def shape(tx: Tx, run: Run, clashes: Clashes) -> Agent:
    return shapes(tx, [run.id], clashes)[run.id]


def shapes(tx: Tx, run_ids: Sequence[str], clashes: Clashes) -> dict[str, Agent]:
    """Those of the runs that exist, in three queries for all that the box launched."""
    if not run_ids:
        return {}
    launched, spent = launches.of(tx, run_ids), spending.of_runs(tx, run_ids)
    found = {}
    for run_id, count in writes.counts(tx, run_ids):
        launch = launched.get(run_id)
        if run := launch.run if launch else runs.find(tx, run_id):
            found[run_id] = _shape(tx, run, launch, spent.get(run_id), count, clashes)
    return found


def _shape(
    tx: Tx,
    run: Run,
    launch: Launch | None,
    spent: spending.Spent | None,
    files_written: int,
    clashes: Clashes,
) -> Agent:
    began = launch.launched_at if launch else epoch(run.created_at)
    ended = None if run.status == "live" else epoch(run.updated_at)
    state = _state(run, launch)
    if run.agent == HOPE:
        spent = spending.Spent(0.0, 0, 1, 0)
    # Names are dear to work out, and only a run in a clash needs them.
    clashing = any(run.id in writers for writers in clashes.values())
    files = writes.written(tx, run) if clashing else {}
    shape: Agent = {
        "id": run.id,
        "agent": run.agent,
        "mode": run.mode,
        "status": run.status,
        "state": state,
        "since": stamp(ended or (launch.activity_since if launch else began)),
        "harness_kind": run.harness_kind,
        "harness": run.harness,
        "hooks": bool(launch) and has_hooks(run),
        "reported": bool(launch and launch.activity != "starting"),
        "duration_seconds": max(int((ended or tx.now) - began), 0),
        "usd": spent.usd if spent else None,
        "tokens": spent.tokens if spent else None,
        "files_written": files_written,
        "clashes": [
            name for name, original in files.items() if run.id in clashes.get(original, ())
        ],
    }
    if ended is None and (paused := fallbacks.stands_in_for(tx, run.id)):
        shape["in_place_of"] = paused
    if launch and launch.confined:
        shape["confined"] = True
    if launch and launch.remote:
        shape["host"] = launch.remote
    return shape


def _state(run: Run, launch: Launch | None) -> AgentState:
    """The end of a turn is "idle". Only the store's own record of its end is "ended"."""
    if run.status != "live":
        return "ended"
    if launch and (launch.activity != "starting" or reports_activity(run)):
        return launch.activity
    return "unobserved"


def clashes_among(tx: Tx, live: Iterable[Run]) -> Clashes:
    writers = defaultdict(list)
    for run in live:
        for original in writes.written(tx, run).values():
            writers[original].append(run.id)
    return {path: ids for path, ids in sorted(writers.items()) if len(ids) > 1}


def tree(tx: Tx, run: Run, clashes: Clashes) -> list[FileNode]:
    """The files that a run wrote."""
    top = _node("")
    for name, original in writes.written(tx, run).items():
        node = top
        for part in PurePosixPath(name).parts:
            child = next((each for each in node["children"] if each["name"] == part), None)
            if child is None:
                node["children"].append(child := _node(part))
            node = child
        if run.id in (writers := clashes.get(original, [])):
            node["also_written_by"] = [other for other in writers if other != run.id]
    return top["children"]


def _node(name: str) -> FileNode:
    return {"name": name, "children": [], "also_written_by": []}
