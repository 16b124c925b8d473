"""Hope's side: whether a change has a verdict that still stands, and asking for one if not."""

import hashlib
import re
from dataclasses import dataclass, replace

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Task
from pdx.domain.roles import VERIFY
from pdx.store import claims, repair
from pdx.store.db import Store
from pdx.store.enqueue import enqueue
from pdx.store.graph import branches, edges
from pdx.store.landing import stuck, verifications
from pdx.store.landing.verifications import Verification
from pdx.store.records import validation, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git
from pdx.workspace.changes import diffs
from pdx.workspace.land_tasks import title_of
from pdx.workspace.landing import ownership
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing_errors import Mendable
from pdx.workspace.settings import settings_of_worktree
from pdx.workspace.verifying import brief

# What a rebase changes in a patch: line numbers, and the ids of blobs whose text is there anyway.
_POSITIONS = re.compile(r"^@@ .*|^index .*(?=\n--- )", re.MULTILINE)
_LONGEST_FINDINGS = 20_000


class MustVerify(Invalid):
    """The change has passed its check, and Doubt has not read this version of it."""

    def __init__(self, asked: Verification, body: str) -> None:
        super().__init__(f"Doubt is to read {asked.source_commit[:12]}.")
        self.asked = asked
        self.body = body


class Rejected(Mendable):
    """Doubt has findings."""


@dataclass(frozen=True)
class Verdicts:
    """Those of one worktree."""

    job: Job
    settings: RepoSettings
    scope_id: str

    def marked(self, work: Change) -> Change:
        """The change, knowing whether it will stop for Doubt."""
        if not self._is_wanted(work):
            return work
        found = self._standing(work)
        return replace(work, is_to_be_verified=found is None or found.verdict == "rejected")

    def refuse_rejected(self, work: Change) -> None:
        """Before the check, which would be wasted on it. An older version's verdict is let go."""
        if work.is_to_be_verified:
            self._go_by(self._standing(work))

    def require(self, work: Change, tip: str, candidate: str) -> None:
        """Return only if what `candidate` adds to `tip` may land."""
        if not self._is_wanted(work):
            return self._go_by(None)
        if found := self._standing(work):
            return self._go_by(found)
        diff = diffs.between(work.source.repo, tip, candidate)
        if not diff.files:
            return self._go_by(None)
        patch = diffs.patch(diff)
        patch_mark = _patch_mark(work, patch)
        if found := self._standing(work, patch_mark):
            return self._go_by(found)
        with self.job.store.read() as tx:
            marks = _commits_mark(work), patch_mark, _work_mark(tx, self.scope_id)
            told = brief.history(tx, self.job.task, self.scope_id)
            room = tx.rules.max_body_bytes
        asked = Verification("", self.scope_id, str(work.source.commit), *marks)
        raise MustVerify(asked, brief.compose(told, work, diff, patch, self.settings.check, room))

    def _is_wanted(self, work: Change) -> bool:
        if not self.settings.verify:
            return False
        with self.job.store.read() as tx:
            is_undo = any(each.undoes for each in worktrees.landings(tx, self.scope_id))
            is_untouched = is_undo and not verifications.work_in(tx, self.scope_id)
        # An exact revert has no author to doubt, and must not wait for a model.
        return not (is_untouched and len(work.own.commits) == 1 and not work.own.merges)

    def _standing(self, work: Change, patch_mark: str | None = None) -> Verification | None:
        """A verdict on these very commits, or on those that a clean rebase made them from."""
        with self.job.store.read() as tx:
            work_mark = _work_mark(tx, self.scope_id)
            given = verifications.given(tx, self.scope_id)
        for each in given:
            is_same = each.commits_mark == _commits_mark(work) or each.patch_mark == patch_mark
            if is_same and each.work_mark == work_mark:
                return each
        return None

    def _go_by(self, found: Verification | None) -> None:
        job = self.job
        with job.store.read() as tx:
            is_news = verifications.of_landing(tx, job.task.id) != found
            is_rejected = found is not None and found.verdict == "rejected"
            findings = verifications.findings(tx, found) if found and is_rejected else ""
        if is_news:
            with job.store.write() as tx:
                task_id = found.task_id if found else None
                worktrees.note_landing(tx, job.task.id, verify_task_id=task_id)
        if found and is_rejected:
            raise Rejected(
                f"Doubt rejected it: {brief.cut(findings, _LONGEST_FINDINGS, found.task_id)}\n\n"
                f"She read {found.source_commit[:12]} {found.reader}."
            )


def ask(tx: Tx, run_id: str, land: Task, wanted: MustVerify) -> Task:
    """Queue Doubt's task, and requeue the landing behind it."""
    task = enqueue(
        tx,
        run_id=run_id,
        origin="system",
        scope_id=wanted.asked.scope_id,
        capability=VERIFY,
        title=validation.fitted(tx, f"Verify: {title_of(land)}"),
        body=wanted.body,
        chain="none",
        chain_id=land.chain_id,
        vouched=True,
        causes=[land.id],
    ).task
    verifications.add(tx, replace(wanted.asked, task_id=task.id))
    claims.give_back(tx, run_id, land.id, land.fencing_token, f"to be verified by {task.id}")
    branches.add_gate_edge(tx, land.id, task.id, run_id)
    worktrees.note_landing(tx, land.id, wait_key=None, verify_task_id=task.id)
    return task


def call_off(store: Store, config: Config) -> None:
    """Where `verify` has been turned off, landings stop waiting for her."""

    def unwanted(tx: Tx) -> list[str]:
        return [
            each.task_id
            for each in verifications.unanswered(tx)
            if not settings_of_worktree(tx, config, each.scope_id).verify
        ]

    with store.read() as tx:
        if not unwanted(tx):
            return
    with store.write() as tx:
        for task_id in unwanted(tx):
            repair.cancel(tx, SYSTEM_RUN, task_id, "`verify` was turned off")
            for land_id in edges.sources(tx, task_id, "gate"):
                stuck.stop_waiting_for(tx, land_id, task_id, SYSTEM_RUN)


def _commits_mark(work: Change) -> str:
    return _digest(str(work.source.commit), *work.own.commits, *work.own.merges)


def _patch_mark(work: Change, patch: str) -> str:
    """Not `git patch-id`, which takes no notice of indentation."""
    args = ("--no-walk=unsorted", "--no-show-signature", f"--format={ownership.LIKENESS}")
    commits = "".join(f"{each}\n" for each in work.own.commits).encode()
    made = git.run(work.source.repo, "log", *args, "--stdin", stdin=commits) if commits else ""
    return _digest(made, _POSITIONS.sub("", patch))


def _work_mark(tx: Tx, scope_id: str) -> str:
    """More work may have been asked for, or answered her findings, without a commit."""
    return _digest(*(f"{it.id} {it.claim_sequence}" for it in verifications.work_in(tx, scope_id)))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()
