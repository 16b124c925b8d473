"""The files that runs wrote."""

import json
from collections.abc import Sequence

from pdx.domain.records import Run
from pdx.store.transaction import Tx

_WRITES = "FROM events WHERE run_id = {} AND type = 'run.wrote'".format
_FILE_COUNTS = f"""SELECT run.value,
    (SELECT count(DISTINCT json_extract(payload_json, '$.path')) {_WRITES("run.value")})
    FROM json_each(?) run"""


def counts(tx: Tx, run_ids: Sequence[str]) -> list[tuple[str, int]]:
    """Each id as given, with the number of files that its run wrote."""
    return [(run_id, count) for run_id, count in tx.all(_FILE_COUNTS, (json.dumps(run_ids),))]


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
