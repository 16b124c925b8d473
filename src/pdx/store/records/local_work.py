"""Work that stays on local models: that of a local-only repo, and what a local run has had."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, Run, Scope, Task
from pdx.domain.roles import ESCALATE, HOPE
from pdx.store.transaction import Tx
from pdx.store.withholding.places import keeps, traced

_MARK = "INSERT OR IGNORE INTO local_work (task_id, is_allowed)"
# The tasks in one of the box's worktrees, and those that land it.
_OF_WORKTREE = """SELECT t.id FROM worktrees JOIN tasks t USING (scope_id) WHERE scope_id = :scope
    UNION SELECT task_id FROM worktrees JOIN landings USING (scope_id) WHERE scope_id = :scope"""


def is_local_only(tx: Tx, scope: Scope) -> bool:
    return keeps(tx.places, scope.repo_path)


def began_locally(tx: Tx, task_id: str) -> bool:
    """And the person has not let it go to the cloud."""
    sql = "SELECT 1 FROM local_work WHERE task_id = ? AND NOT is_allowed"
    return tx.one(sql, (task_id,)) is not None


def is_of_a_repo(tx: Tx, task_id: str) -> bool:
    """Whether it is in a local-only repo, or came of one."""
    return bool(tx.subjects and tx.subjects.source(task_id))


def withholds_task(tx: Tx, task_id: str) -> bool:
    """From a reader whose model is not local. A box with no local-only repo withholds nothing."""
    return bool(tx.subjects and tx.subjects.task(task_id))


def withholds_run(tx: Tx, run_id: str) -> bool:
    return bool(tx.subjects and tx.subjects.run(run_id))


def withholds_message(tx: Tx, message_id: str) -> bool:
    return bool(tx.subjects and tx.subjects.message(message_id))


def stays_local(tx: Tx, task_id: str) -> bool:
    return began_locally(tx, task_id) or withholds_task(tx, task_id)


def quoting_for(tx: Tx, task_id: str) -> AbstractContextManager[None]:
    """Around reading other tasks into this one's text, which must not get what it may not show."""
    return nullcontext() if withholds_task(tx, task_id) else tx.screened()


def may_hold(tx: Tx, run: Run, task: Task) -> bool:
    """Hope has no model, and a resident may close an escalation that she cannot read."""
    if run.is_local or run.agent == HOPE:
        return True
    role = tx.rules.roles.get(run.agent)
    closes = task.capability == ESCALATE and bool(role and role.resident)
    return closes or not stays_local(tx, task.id)


def require_place(tx: Tx, run: Run, scope: Scope) -> None:
    """Whatever lands in another repo, a commit's title too, is there for any model to read."""
    is_kept = bool(tx.subjects and tx.subjects.scope(run.scope_id))
    if is_kept and scope.canonical_path and not is_local_only(tx, scope):
        raise Invalid(
            f"This run works in a local-only repo, so it cannot queue work in {scope.id}, "
            "which cloud models read. Escalate, so that the person can decide what to pass on."
        )


def require_memory(tx: Tx, run: Run, own: Scope, scope: Scope) -> None:
    """A memory goes into the prompt of every run in its place, whatever the model."""
    # A run may write its own repo's files anyway.
    is_own = scope.canonical_path is not None and scope.repo_path == own.repo_path
    if withholds_run(tx, run.id) and not (is_own or is_local_only(tx, scope)):
        raise Invalid(
            "Cloud models read that memory, and this run may have read a local-only repo. "
            "Remember it for that repo with --in DIR, or ask the person to add the line."
        )


def require_schedule(tx: Tx, run_id: str, directory: str | None) -> None:
    """The box queues a schedule's work in its own name, so that would start on any harness."""
    if withholds_run(tx, run_id) and not keeps(tx.places, directory or ""):
        raise Invalid(
            "Cloud models read that schedule, and this run may have read a local-only repo. "
            "Schedule it for that repo with --in DIR, or give the person the command to run."
        )


def note_touch(tx: Tx, task: Task, run_id: str | None) -> None:
    """A run has made, taken or changed a task."""
    found = tx.one("SELECT agent_kind FROM runs WHERE id = ? AND is_local", (run_id,))
    if found is None:
        return
    role = tx.rules.roles.get(found[0])
    # A resident only passes on the person's wishes, and Doubt only reads what another began. That
    # holds unless there is local-only text to mix in.
    if role and (role.resident or role.verifies) and not tx.subjects:
        return
    if tx.run(f"{_MARK} VALUES (?, 0)", (task.id,)):
        tx.run(f"{_MARK} SELECT id, 0 FROM ({_OF_WORKTREE})", {"scope": task.scope_id})


def carry_on(tx: Tx, task_id: str, earlier: Sequence[str]) -> None:
    """A task is queued for these, or takes their place."""
    _inherit(tx, task_id, earlier)
    for each in earlier:
        if tx.subjects and (source := tx.subjects.source(each)):
            note_source(tx, task_id, source)


def _inherit(tx: Tx, task_id: str, earlier: Iterable[str]) -> None:
    """It stays local if one of them does, and may go to the cloud if they may."""
    sql = "SELECT is_allowed FROM local_work WHERE task_id = ?"
    if marks := [mark for each in earlier if (mark := tx.value(sql, (each,))) is not None]:
        tx.run("REPLACE INTO local_work (task_id, is_allowed) VALUES (?, ?)", (task_id, min(marks)))


def join_worktree(tx: Tx, task_id: str, scope_id: str) -> None:
    """A mend, a review or a landing is more of the work that the worktree holds."""
    sql = f"SELECT task_id FROM local_work WHERE task_id IN ({_OF_WORKTREE}) AND NOT is_allowed"
    _inherit(tx, task_id, (row[0] for row in tx.all(sql, {"scope": scope_id})))


def note_source(tx: Tx, task_id: str, scope_id: str) -> None:
    """A global task quotes this scope. The global one stands for the box's own words."""
    tx.run("REPLACE INTO task_sources (task_id, scope_id) VALUES (?, ?)", (task_id, scope_id))


def note_sent_from(tx: Tx, task: Task, directory: str) -> bool:
    """A global task that is sent from within a local-only repo, as by a git hook, is the repo's."""
    if task.scope_id != GLOBAL or not (path := traced(tx.places, directory)):
        return False
    note_source(tx, task.id, f"repo:{path}")
    return True


def allow_cloud(tx: Tx, chain_id: str) -> list[str]:
    """Returns the tasks that were kept local only because a local run had had them."""
    sql = """SELECT id FROM tasks JOIN local_work ON task_id = id
             WHERE chain_id = ? AND NOT is_allowed ORDER BY seq"""
    allowed = [id for (id,) in tx.all(sql, (chain_id,)) if not is_of_a_repo(tx, id)]
    for each in allowed:
        tx.run("UPDATE local_work SET is_allowed = 1 WHERE task_id = ?", (each,))
        tx.event("edit.cloud_allowed", task_id=each)
    return allowed


def transcripts(tx: Tx) -> list[str]:
    """Where the harnesses of withheld runs keep their conversations."""
    if not tx.subjects:
        return []
    sql = "SELECT session_log_path, is_local, scope_id FROM runs WHERE session_log_path GLOB '/*'"
    is_kept = cache(tx.subjects.scope)
    return [path for path, is_local, scope_id in tx.all(sql) if is_local or is_kept(scope_id)]
