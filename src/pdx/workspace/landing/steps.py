"""One land task, from its claim to its result.

Each step can be repeated. The merge commit is stored before the trunk moves to it, so after a
crash the trunk itself says whether the work has landed.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.domain.records import Task
from pdx.domain.text import one_line, printable
from pdx.store import claims
from pdx.store.db import Store
from pdx.store.graph import artifacts
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import checkouts, git, locks, trunk
from pdx.workspace.land_tasks import TITLE_PREFIX, landed_under, landing_of
from pdx.workspace.landing import merging, remotes, source
from pdx.workspace.settings import settings_for

_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Job:
    store: Store
    config: Config
    run_id: str
    task: Task

    def beat(self, tx: Tx) -> None:
        """Raises `StaleToken` if the task has been taken away."""
        claims.heartbeat(tx, self.run_id, self.task.id, self.task.fencing_token)

    def attach(self, tx: Tx, kind: str, title: str, body: str) -> None:
        token = self.task.fencing_token
        artifacts.add(tx, self.run_id, self.task.id, token, kind, title, printable(body))

    def announce(self, tx: Tx, event: str, **payload: Any) -> None:
        tx.event(event, task_id=self.task.id, actor_run_id=self.run_id, **payload)


def land(job: Job) -> dict[str, Any]:
    """Return the task's result, or raise an error that tells a person what to fix."""
    with job.store.write() as tx:
        record = landing_of(tx, job.task)
        parent = Path(scopes.get(tx, record.scope_id).parent_repo_path or "")
    repo = git.top_level(parent)
    if repo is None:
        raise Invalid(f"{parent} is not a git repository. Put it back.")
    settings = settings_for(job.config, parent)
    with locks.turn(job.config.paths, "landing", repo):
        merging.clear_scratch(job.config.paths, repo)
        return _Landing(job, record, repo, settings, trunk.name(repo, settings.trunk)).run()


@dataclass(frozen=True)
class _Landing:
    job: Job
    record: worktrees.Landing
    repo: Path
    settings: RepoSettings
    trunk: str

    def run(self) -> dict[str, Any]:
        if self.record.merge_commit and self._on_trunk(self.record.merge_commit):
            return self._landed(self.record.merge_commit)
        for _ in range(_MOST_ROUNDS):
            work = source.find(self.job.store, self.record.scope_id)
            if work.commit is None or self._on_trunk(work.commit):
                return self._nothing_new(work)
            self._note(source_commit=work.commit)
            base = trunk.tip(self.repo, self.trunk)
            merged = self._merge_and_check(work, base)
            if self.settings.mode == "pr":
                return self._propose(work, work.commit, merged)
            self._note(merge_commit=merged)
            if merging.advance(self.repo, self.trunk, base, merged):
                return self._landed(merged)
        raise Invalid(
            f"{self.trunk} moved during the check {_MOST_ROUNDS} times in a row. "
            "Wait until nobody is committing to it."
        )

    def _merge_and_check(self, work: source.Source, base: str) -> str:
        message = f"Merge branch '{work.branch}'\n\n{self._title}\n\nPdx-Task: {self.job.task.id}"
        with merging.scratch(self.job.config.paths, self.repo, base) as checkout:
            merged = merging.merge(checkout, work, self.trunk, message)
            if not self.settings.check:
                return merged
            checkouts.furnish(self.repo, checkout, self.settings)
            outcome = checkouts.run_command(
                self.settings.check, self.repo, checkout, self.settings.check_seconds
            )
        with self.job.store.write() as tx:
            self.job.attach(tx, "check_output", one_line(outcome.summary, 200), outcome.output)
            self.job.announce(tx, "land.checked", passed=outcome.passed, commit=merged)
        if not outcome.passed:
            raise Invalid(
                f"The check failed on {work.branch} merged onto {self.trunk}: {outcome.summary}. "
                f"{outcome.evidence}\n\nMerge {self.trunk} into {work.worktree}, fix it there "
                "and commit."
            )
        return merged

    def _landed(self, merged: str) -> dict[str, Any]:
        if self.record.landed_at is None or self.record.merge_commit != merged:
            summary = merging.summary(self.repo, merged)
            with self.job.store.write() as tx:
                worktrees.note_landing(tx, self.job.task.id, landed_at=tx.stamp)
                self._attach_result(tx, summary, f"Landed on {self.trunk}", merged)
                self.job.announce(tx, "land.landed", commit=merged, trunk=self.trunk)
        if self.settings.push:
            # The tip, not the merge: by a replay, the person may have pulled what was in the way.
            tip = trunk.tip(self.repo, self.trunk)
            try:
                remotes.push(self.repo, self.settings.remote, tip, self.trunk)
            except Invalid as error:
                raise Invalid(
                    f"The work is on {self.trunk} as {merged[:12]}. {error} If the remote is "
                    f"ahead, run `git pull --no-rebase` on {self.trunk}."
                ) from None
        return {"landed": True, "commit": merged, "trunk": self.trunk, "pushed": self.settings.push}

    def _propose(self, work: source.Source, commit: str, merged: str) -> dict[str, Any]:
        summary = merging.summary(self.repo, merged)
        remotes.push(self.repo, self.settings.remote, commit, work.branch)
        body = f"{self._title}\n\n```\n{summary}\n```\n"
        url = remotes.pull_request(self.repo, work.branch, self.trunk, self._title, body)
        if url != self.record.pull_request_url or commit != self.record.source_commit:
            with self.job.store.write() as tx:
                worktrees.note_landing(tx, self.job.task.id, pull_request_url=url)
                self._attach_result(tx, summary, f"Pushed to {work.branch}", commit)
                self.job.attach(tx, "pull_request", "Pull request", url)
                self.job.announce(tx, "land.proposed", url=url, commit=commit)
        return {"landed": False, "commit": commit, "branch": work.branch, "url": url}

    def _nothing_new(self, work: source.Source) -> dict[str, Any]:
        """No commits to merge is a failure, unless the work reached the trunk another way."""
        with self.job.store.read() as tx:
            # One that was over before this was queued cannot have carried this task's work.
            earlier = [
                landing
                for landing in worktrees.landings(tx, self.record.scope_id)
                if (over := tasks.get(tx, landing.task_id)).status != "done"
                or (over.completed_at or "") >= self.job.task.created_at
            ]
            handed_on = landed_under(tx, self.job.task.id)
        for commit in (landing.source_commit for landing in reversed(earlier)):
            if commit and self._on_trunk(commit):
                with self.job.store.write() as tx:
                    self.job.attach(tx, "commit", f"Already on {self.trunk}", commit)
                    self.job.announce(tx, "land.landed", commit=commit, trunk=self.trunk)
                return {"landed": True, "commit": commit, "trunk": self.trunk}
        if handed_on:
            return {"landed": False, "landed_by": handed_on}
        raise Invalid(
            f"The branch {work.branch} has no commits that {self.trunk} lacks, so there is "
            f"nothing to land. Commit the work in {work.worktree}, or cancel this task if no "
            "change was needed."
        )

    def _attach_result(self, tx: Tx, summary: str, title: str, commit: str) -> None:
        self.job.attach(tx, "diff_summary", "What changed", summary)
        self.job.attach(tx, "commit", title, commit)

    def _on_trunk(self, commit: str) -> bool:
        # A merge commit that never landed is on no branch, so git may have pruned it.
        known = git.commit_of(self.repo, commit) is not None
        return known and git.contains(self.repo, trunk.tip(self.repo, self.trunk), commit)

    def _note(self, **columns: str) -> None:
        with self.job.store.write() as tx:
            self.job.beat(tx)
            worktrees.note_landing(tx, self.job.task.id, **columns)

    @property
    def _title(self) -> str:
        return one_line(self.job.task.title.removeprefix(TITLE_PREFIX), 200)
