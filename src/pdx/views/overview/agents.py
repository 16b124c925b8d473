"""A run as the views show it: its state, its cost, and the files that it wrote."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.domain.times import epoch, stamp
from pdx.harness import registry
from pdx.store.records import runs
from pdx.store.supervision import launches, spending
from pdx.store.transaction import Tx
from pdx.views.shapes import Shape

# From a file in the person's own checkout, to the live runs that wrote it or a copy of it.
Clashes = dict[str, list[str]]
_WRITES = "FROM events WHERE run_id = {} AND type = 'run.wrote'".format
_FILE_COUNTS = f"""SELECT run.value,
    (SELECT count(DISTINCT json_extract(payload_json, '$.path')) {_WRITES("run.value")})
    FROM json_each(?) run"""


def has_hooks(run: Run) -> bool:
    return run.harness_kind != "system" and registry.harness(run.harness_kind).has_hooks


def shape(tx: Tx, run: Run, clashes: Clashes) -> Shape:
    return shapes(tx, [run.id], clashes)[run.id]


def shapes(tx: Tx, run_ids: Sequence[str], clashes: Clashes) -> dict[str, Shape]:
    """Those of the runs that exist, in three queries for all that the box launched."""
    if not run_ids:
        return {}
    launched, spent = launches.of(tx, run_ids), spending.of_runs(tx, run_ids)
    found = {}
    for run_id, count in tx.all(_FILE_COUNTS, (json.dumps(run_ids),)):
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
) -> Shape:
    began = launch.launched_at if launch else epoch(run.created_at)
    ended = None if run.status == "live" else epoch(run.updated_at)
    state = _state(run, launch)
    # Names are dear to work out, and only a run in a clash needs them.
    clashing = any(run.id in writers for writers in clashes.values())
    files = written(tx, run) if clashing else {}
    return {
        "id": run.id,
        "agent": run.agent,
        "mode": run.mode,
        "status": run.status,
        "state": state,
        "since": stamp(ended or (launch.activity_since if launch else began)),
        "harness_kind": run.harness_kind,
        "hooks": bool(launch) and has_hooks(run),
        "reported": bool(launch and launch.activity != "starting"),
        "duration_seconds": max(int((ended or tx.now) - began), 0),
        "usd": spent and spent.usd,
        "tokens": spent and spent.tokens,
        "files_written": files_written,
        "clashes": [
            name for name, original in files.items() if run.id in clashes.get(original, ())
        ],
    }


def _state(run: Run, launch: Launch | None) -> str:
    """The end of a turn is "idle". Only the store's own record of its end is "ended"."""
    if run.status != "live":
        return "ended"
    if launch and (launch.activity != "starting" or has_hooks(run)):
        return launch.activity
    return "unobserved"


def written(tx: Tx, run: Run) -> dict[str, str]:
    """From each file's name in the run's checkout, to its path in the person's own."""
    rows = tx.all(f"SELECT payload_json {_WRITES('?')}", (run.id,))
    if not rows:
        return {}
    root, repo = tx.all(
        """SELECT coalesce(w.path, s.canonical_path),
                  coalesce(w.repo_path, s.parent_repo_path, s.canonical_path)
           FROM scopes s LEFT JOIN worktrees w ON w.scope_id = s.id WHERE s.id = ?""",
        (run.scope_id,),
    )[0]
    found = {}
    for path in sorted(json.loads(row[0])["path"] for row in rows):
        name = path.removeprefix(f"{root}/")
        found[name] = path if name == path else f"{repo}/{name}"
    return found


def clashes_among(tx: Tx, live: Iterable[Run]) -> Clashes:
    writers = defaultdict(list)
    for run in live:
        for original in written(tx, run).values():
            writers[original].append(run.id)
    return {path: ids for path, ids in sorted(writers.items()) if len(ids) > 1}


def tree(tx: Tx, run: Run, clashes: Clashes) -> list[Shape]:
    """The files that a run wrote. Each node has `name`, `children` and `also_written_by`."""
    top: list[Shape] = []
    for name, original in written(tx, run).items():
        level, node = top, {}
        for part in PurePosixPath(name).parts:
            node = next((each for each in level if each["name"] == part), {})
            if not node:
                level.append(node := {"name": part, "children": [], "also_written_by": []})
            level = node["children"]
        if run.id in (writers := clashes.get(original, [])):
            node["also_written_by"] = [other for other in writers if other != run.id]
    return top
