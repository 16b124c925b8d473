"""What a forge holds against a pull request: a failed CI run, a review, or a conflict.

Each has a key, and is stored once. That is why a restart makes no second task of it.
"""

from dataclasses import asdict, dataclass, replace
from typing import Literal

from pdx.store.graph import alerts
from pdx.store.landing import pull_requests
from pdx.store.transaction import Tx

# "push" is somebody else's commit, which Hope must check before the box may merge it.
# "behind" is a branch that the forge merges only once trunk has been merged into it.
Kind = Literal["ci", "review", "conflict", "push", "behind"]
# "new" waits for its worktree to be free, and "waiting" for the person. "sent" is with War or
# Hope, or is a review that is still owed its answer.
State = Literal["new", "waiting", "sent", "over"]

CHANGED = "finding.changed"


@dataclass(frozen=True)
class Finding:
    pull_id: str
    key: str
    kind: Kind
    title: str
    # The head of the pull request when it was found.
    head_commit: str
    since: float
    # Outside text.
    evidence: str = ""
    state: State = "new"
    # The task that it went back as.
    task_id: str | None = None


def add(tx: Tx, finding: Finding) -> None:
    """One that had lapsed before anyone took it up may come back."""
    values = asdict(finding)
    names, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
    tx.run(f"REPLACE INTO findings ({names}) VALUES ({marks})", values)
    _announce(tx, finding)


def move(tx: Tx, finding: Finding, state: State, task_id: str | None = None) -> None:
    moved = replace(finding, state=state, task_id=task_id or finding.task_id)
    if moved == finding:
        return
    # War's task has the evidence from then on.
    tx.run(
        """UPDATE findings SET state = :state, task_id = :task_id,
               evidence = iif(:state IN ('new', 'waiting'), evidence, '')
           WHERE pull_id = :pull_id AND key = :key""",
        {"state": state, "task_id": moved.task_id, "pull_id": moved.pull_id, "key": moved.key},
    )
    _announce(tx, moved)
    if not _read(tx, "pull_id = ? AND state = 'waiting'", moved.pull_id):
        alerts.settle(tx, pull_requests.get(tx, moved.pull_id).unmended_key, "nothing waits now")


def of(tx: Tx, pull_id: str) -> list[Finding]:
    """Oldest first."""
    return _read(tx, "pull_id = ?", pull_id)


def waiting(tx: Tx) -> list[Finding]:
    """Those that wait on the person. Past the cap, their pull request has one alert for them."""
    return _read(
        tx,
        """state = 'waiting' AND EXISTS (SELECT 1 FROM pull_requests p
           WHERE p.id = pull_id AND p.state = 'open' AND followed = 1 AND NOT given_up)""",
    )


def evidence_for_person(tx: Tx, scope_id: str) -> str:
    """What War is to read when the person sends the worktree's pull request back."""
    return "\n\n".join(each.evidence for each in _unsent(tx, scope_id))


def hand_over(tx: Tx, scope_id: str, task_id: str) -> None:
    """The person has sent it back as this task."""
    for each in _unsent(tx, scope_id):
        move(tx, each, "sent", task_id)


def _unsent(tx: Tx, scope_id: str) -> list[Finding]:
    pull = pull_requests.of_scope(tx, scope_id)
    return _read(tx, "pull_id = ? AND state IN ('new', 'waiting')", pull.id) if pull else []


def _announce(tx: Tx, finding: Finding) -> None:
    row = asdict(replace(finding, evidence=""))
    tx.event(CHANGED, task_id=pull_requests.get(tx, finding.pull_id).task_id, finding=row)


def _read(tx: Tx, where: str, *values: str) -> list[Finding]:
    rows = tx.all(f"SELECT * FROM findings WHERE {where} ORDER BY since, rowid", values)
    return [Finding(**row) for row in rows]
