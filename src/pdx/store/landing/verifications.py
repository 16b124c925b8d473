"""What Doubt was asked to read, and what she said of it.

Her task is done once it has a verdict, for or against. A broken one never has a verdict.
"""

import json
from dataclasses import dataclass
from typing import Literal, TypedDict

from pdx.config.harnesses import runs_any_program
from pdx.domain.records import Run, Task
from pdx.domain.roles import ESCALATE, READING, VERIFY
from pdx.store.graph import artifacts
from pdx.store.records import tasks
from pdx.store.transaction import Tx

# "overruled" was rejected, and the person has let it land all the same.
Verdict = Literal["passed", "rejected", "overruled"]

_NO_EDITS = json.dumps(sorted({*READING, ESCALATE, VERIFY, "land"}))
_EDITS = "capability NOT IN (SELECT value FROM json_each(:no_edits))"


@dataclass(frozen=True)
class Verification:
    task_id: str
    # The worktree's.
    scope_id: str
    # The tip of its git branch, which she has checked out.
    source_commit: str
    # Digests of the change's own commits, of its patch, and of the tasks that made it.
    commits_mark: str
    patch_mark: str
    work_mark: str
    verdict: Verdict | None = None
    # What she ran on, and how that differs from the author's, in words.
    reader: str | None = None

    @property
    def words(self) -> str:
        did = "passed it" if self.verdict == "passed" else "rejected it"
        return f"Doubt {did} {self.reader}." + " You overruled her." * (self.verdict == "overruled")


@dataclass(frozen=True)
class Mind:
    """A harness by its name, and the model that it was asked for, if any."""

    harness: str
    kind: str
    model: str | None
    is_local: bool = False

    def is_same(self, other: "Mind") -> bool:
        """A second login is no second opinion. Two programs of the person's own may be."""
        if self.harness != other.harness and runs_any_program(self.kind):
            return False
        return (self.kind, self.model, self.is_local) == (other.kind, other.model, other.is_local)

    def __str__(self) -> str:
        return f"{self.harness} ({self.model})" if self.model else self.harness


class MindShape(TypedDict):
    harness: str
    model: str | None


class Outcome(MindShape):
    """In the result of her task. The harness and the model are hers."""

    verdict: Verdict
    commit: str
    authors: list[MindShape]
    # No author had the same harness and model.
    independent: bool
    reader: str


class VerificationShape(TypedDict):
    task_id: str
    verdict: Verdict
    words: str


def add(tx: Tx, asked: Verification) -> None:
    tx.insert("verifications", **vars(asked))


def get(tx: Tx, task_id: str) -> Verification | None:
    row = tx.one("SELECT * FROM verifications WHERE task_id = ?", (task_id,))
    return Verification(**row) if row else None


def given(tx: Tx, scope_id: str) -> list[Verification]:
    """Those of a worktree that have a verdict, the newest first."""
    sql = "SELECT * FROM verifications WHERE scope_id = ? AND verdict NOTNULL ORDER BY rowid DESC"
    return [Verification(**row) for row in tx.all(sql, (scope_id,))]


def ever_asked(tx: Tx) -> bool:
    return tx.one("SELECT 1 FROM verifications LIMIT 1") is not None


def unanswered(tx: Tx) -> list[Verification]:
    """Those that are still wanted, and that no run holds."""
    rows = tx.all(
        """SELECT v.* FROM verifications v INDEXED BY verifications_open
           JOIN tasks ON id = task_id
           WHERE verdict IS NULL AND +status IN ('queued', 'failed', 'dead_letter')"""
    )
    return [Verification(**row) for row in rows]


def of_landing(tx: Tx, land_id: str) -> Verification | None:
    """The one that Hope last asked for, or went by."""
    task_id = tx.value("SELECT verify_task_id FROM landings WHERE task_id = ?", (land_id,))
    return get(tx, task_id) if task_id else None


def shape(tx: Tx, task: Task) -> VerificationShape | None:
    """The verdict of a verify task, or the one that a land task has."""
    if task.capability not in (VERIFY, "land"):
        return None
    found = get(tx, task.id) if task.capability == VERIFY else of_landing(tx, task.id)
    # In a rewind, her task may not be done yet.
    sql = "SELECT 1 FROM tasks WHERE id = ? AND status = 'done'"
    if not (found and found.verdict and tx.one(sql, (found.task_id,))):
        return None
    return {"task_id": found.task_id, "verdict": found.verdict, "words": found.words}


def work_in(tx: Tx, scope_id: str) -> list[Task]:
    """The tasks that may have edited a worktree, finished or not, oldest first."""
    sql = f"""SELECT {tasks.COLUMNS} FROM tasks
              WHERE scope_id = :scope AND claim_sequence > 0 AND {_EDITS} ORDER BY seq"""
    return [tasks.from_row(row) for row in tx.all(sql, {"scope": scope_id, "no_edits": _NO_EDITS})]


def authors(tx: Tx, scope_id: str) -> list[Mind]:
    """What the runs that may have edited a worktree ran on. One that got no answer did not."""
    rows = tx.all(
        f"""SELECT DISTINCT coalesce(harness, harness_kind), harness_kind, model, is_local
            FROM runs JOIN launches ON run_id = id
            WHERE scope_id = :scope AND has_claimed_task AND {_EDITS} AND NOT EXISTS (
                SELECT 1 FROM events e WHERE e.run_id = runs.id AND e.type = 'task.reclaimed'
                AND json_extract(e.payload_json, '$.untried'))
            ORDER BY launched_at""",
        {"scope": scope_id, "no_edits": _NO_EDITS},
    )
    return [Mind(*row) for row in rows]


def decide(tx: Tx, asked: Verification, run: Run, verdict: Verdict) -> Outcome:
    model = tx.value("SELECT model FROM launches WHERE run_id = ?", (run.id,))
    hers = Mind(run.harness, run.harness_kind, model, run.is_local)
    theirs = authors(tx, asked.scope_id)
    is_shared = any(map(hers.is_same, theirs))
    if is_shared:
        reader = f"on {hers}, the same as the author, since she had no other to use"
    elif theirs:
        reader = f"on {hers}, and the author was on {' and '.join(map(str, theirs))}"
    else:
        reader = f"on {hers}"
    sql = "UPDATE verifications SET verdict = ?, reader = ? WHERE task_id = ?"
    tx.run(sql, (verdict, reader, asked.task_id))
    tx.event(f"verify.{verdict}", task_id=asked.task_id, run_id=run.id, commit=asked.source_commit)
    return {
        "verdict": verdict,
        "commit": asked.source_commit,
        "harness": hers.harness,
        "model": hers.model,
        "authors": [{"harness": each.harness, "model": each.model} for each in theirs],
        "independent": not is_shared,
        "reader": reader,
    }


def overrule(tx: Tx, rejected: Verification) -> None:
    tx.run("UPDATE verifications SET verdict = 'overruled' WHERE task_id = ?", (rejected.task_id,))
    tx.event("verify.overruled", task_id=rejected.task_id, commit=rejected.source_commit)


def findings(tx: Tx, rejected: Verification) -> str:
    """Her reason, and then her report."""
    reason = json.loads(tasks.stored_result(tx, rejected.task_id))["reason"]
    attached = artifacts.listing(tx, rejected.task_id, active_only=True)
    reports = [artifacts.body(tx, each.id) for each in attached if each.kind == "report"]
    return "\n\n".join(dict.fromkeys(text.strip() for text in (reason, *reports[-1:])))
