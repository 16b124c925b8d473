"""Ties the pipeline to the store: which landings come next, and what was checked before."""

import time
import zlib
from contextlib import suppress

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.domain.text import one_line
from pdx.store.graph import queue
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git, making
from pdx.workspace.land_tasks import LAND
from pdx.workspace.landing import change, checking
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.pipeline import Candidate, Pipeline
from pdx.workspace.target import Target
from pdx.workspace.verifying.verdicts import Verdicts

# After this a run takes on no more, so that it ends inside its budget of time.
_STINT_SECONDS = 600


class Lookahead:
    def __init__(self) -> None:
        self._pipeline = Pipeline()
        self._began = time.monotonic()
        # None for a landing that cannot be read ahead of time. Its own turn says why.
        self._read: dict[str, Change | None] = {}

    @property
    def has_more(self) -> bool:
        return bool(self._pipeline.ahead())

    def close(self) -> None:
        self._pipeline.close()

    def judge(
        self, job: Job, target: Target, settings: RepoSettings, work: Change, tip: str
    ) -> Candidate:
        def earlier(each: Change, base: str) -> str | None:
            with job.store.read() as tx:
                commit = _passed_before(tx, settings, each, base)
            return commit and git.commit_of(target.repo, commit)

        self._read.pop(work.task_id, None)
        return self._pipeline.judge(
            target,
            settings,
            lambda: [work, *self._behind(job, target, settings, tip)],
            tip,
            earlier,
            job,
        )

    def record(self, tx: Tx, job: Job, settings: RepoSettings, candidate: Candidate) -> None:
        """Store a judged candidate on its land task, which `job` holds."""
        verdict = candidate.check and candidate.check.result.result()
        _note(tx, settings, candidate)
        if verdict:
            job.attach(tx, "check_output", one_line(verdict.summary, 200), verdict.output)
        known = verdict.known if verdict else checking.recall(tx, str(candidate.commit), settings)
        last = worktrees.last_checked(tx, job.task.id)
        if settings.check and known and (verdict or last != candidate.commit):
            job.announce(tx, "land.checked", passed=known.passed, commit=candidate.commit)

    def keep_passes(self, job: Job, settings: RepoSettings) -> None:
        """The head must wait. What passed behind it need not be checked again afterwards."""
        with job.store.write() as tx:
            for each in self._pipeline.ahead():
                if each.check and not each.is_running and not each.has_failed:
                    _note(tx, settings, each)

    def _behind(self, job: Job, target: Target, settings: RepoSettings, tip: str) -> list[Change]:
        if settings.parallel < 2 or not settings.check:
            return []
        with job.store.read() as tx:
            # Twice as many, so that a slow check at the head leaves no place idle.
            ids = queue.first_few(tx, job.task.scope_id, LAND, 2 * settings.parallel)
        for task_id in ids:
            if task_id not in self._read and time.monotonic() - self._began < _STINT_SECONDS:
                self._read[task_id] = _read(job, target, settings, task_id, tip)
        self._read = {task_id: self._read[task_id] for task_id in ids if task_id in self._read}
        return [each for each in self._read.values() if each]


def _read(
    job: Job, target: Target, settings: RepoSettings, task_id: str, tip: str
) -> Change | None:
    with job.store.read() as tx:
        task, record = tasks.get(tx, task_id), worktrees.landing(tx, task_id)
        mine = worktrees.landing(tx, job.task.id)
        if record is None or mine is None:
            return None
        places = {scopes.get(tx, each.scope_id).parent_repo_path for each in (record, mine)}
        ours = worktrees.get(tx, record.scope_id)
    if len(places) > 1 or (ours and not making.exists(ours)):
        return None
    with suppress(PdxError):
        # It may have landed just before a crash, and its record must then stay as it is.
        if record.merge_commit and git.contains(target.repo, tip, record.merge_commit):
            return None
        work = change.read(job.store, target, task, record.scope_id, tip)
        if not work.own.is_empty:
            work = Verdicts(job, settings, record.scope_id).marked(work)
            return change.with_hold(job, settings, work, record.scope_id)
    return None


def _note(tx: Tx, settings: RepoSettings, candidate: Candidate) -> None:
    commit, passed = str(candidate.commit), not candidate.has_failed
    if candidate.check and passed:
        checking.remember(tx, commit, settings, candidate.check.result.result())
    worktrees.note_landing(
        tx,
        candidate.change.task_id,
        source_commit=candidate.change.source.commit,
        base_commit=candidate.base,
        merge_commit=commit if passed else None,
        settings_mark=_mark(settings, candidate.change),
    )


def _mark(settings: RepoSettings, work: Change) -> str:
    return f"{checking.mark(settings)}:{zlib.crc32(ascii(work.own).encode()):x}"


def _passed_before(tx: Tx, settings: RepoSettings, work: Change, base: str) -> str | None:
    record = worktrees.landing(tx, work.task_id)
    if record is None or record.merge_commit is None:
        return None
    then = (record.source_commit, record.base_commit, record.settings_mark)
    if then != (work.source.commit, base, _mark(settings, work)):
        return None
    known = checking.recall(tx, record.merge_commit, settings)
    return record.merge_commit if not settings.check or (known and known.passed) else None
