"""How a landing ended: its result, its artifacts and its event."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.store.landing import pull_requests, verifications, waits
from pdx.store.records import tasks, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git
from pdx.workspace.land_tasks import NOTHING, landed_under
from pdx.workspace.landing import checking, merging, parking
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.source import Source
from pdx.workspace.target import Target


class Result(TypedDict):
    landed: bool
    commit: NotRequired[str]
    trunk: NotRequired[str]
    pushed: NotRequired[bool]
    branch: NotRequired[str]
    url: NotRequired[str]
    landed_by: NotRequired[list[str]]
    # The check passed on exactly the tree that landed, or that the pull request would make.
    checked: NotRequired[bool]
    # "checked", or "unchecked" and why.
    check: NotRequired[str]
    # These are there only where `verify` is on. It is true if Doubt passed this change.
    verified: NotRequired[bool]
    # Her verdict and what she ran on, or why there is none.
    verification: NotRequired[str]


@dataclass(frozen=True)
class Recorder:
    job: Job
    # As it stood at the claim.
    record: worktrees.Landing
    target: Target
    settings: RepoSettings

    def landed(self, base: str | None, commit: str) -> Result:
        job, target = self.job, self.target
        is_news = self.record.landed_at is None or self.record.merge_commit != commit
        summary = merging.summary(target.repo, commit, base) if is_news else ""
        with job.store.write() as tx:
            result: Result = {"landed": True, "commit": commit, "trunk": target.name}
            result["pushed"] = self.settings.push
            checked = self._say_if_checked(tx, result, commit)
            if is_news:
                worktrees.note_landing(tx, job.task.id, landed_at=tx.stamp)
                self._attach(tx, summary, f"Landed on {target.label}", commit, checked)
                job.announce(tx, "land.landed", commit=commit, trunk=target.name, checked=checked)
            if checked:
                waits.end(tx, parking.key("red_trunk", target.repo, self.settings))
        return result

    def proposed(
        self, branch: str, commit: str, merged: str, summary: str, url: str, number: int | None
    ) -> Result:
        """With its `number`, the pull request is followed from here on."""
        job = self.job
        with job.store.write() as tx:
            result: Result = {"landed": False, "commit": commit, "branch": branch, "url": url}
            checked = self._say_if_checked(tx, result, merged)
            worktrees.note_landing(tx, job.task.id, pull_request_url=url, source_commit=commit)
            if (url, commit) != worktrees.last_proposed(tx, job.task.id):
                self._attach(tx, summary, f"Pushed to {branch}", commit, checked)
                job.attach(tx, "pull_request", "Pull request", url)
                job.announce(tx, "land.proposed", url=url, commit=commit, checked=checked)
            if number is not None:
                where = (self.record.scope_id, job.task.id, number, url, branch)
                pull_requests.opened(tx, *where, commit, checked)
        return result

    def nothing_new(self, work: Source, tip: str) -> Result:
        """No commits to merge is a failure, unless the work reached the trunk another way."""
        job, target = self.job, self.target
        with job.store.read() as tx:
            # One that was over before this was queued cannot have carried this task's work.
            earlier = [
                landing
                for landing in worktrees.landings(tx, self.record.scope_id)
                if (over := tasks.get(tx, landing.task_id)).status != "done"
                or (over.completed_at or "") >= job.task.created_at
            ]
            handed_on = landed_under(tx, job.task.id)
        for landing in reversed(earlier):
            merged = landing.merge_commit if self._contains(tip, landing.merge_commit) else None
            commit = landing.source_commit if self._contains(tip, landing.source_commit) else merged
            if commit and landing.landed_at and landing.pull_request_url:
                # The merge of its pull request has been told already.
                return {"landed": False, "landed_by": [landing.task_id]}
            if commit:
                result: Result = {"landed": True, "commit": commit, "trunk": target.name}
                with job.store.write() as tx:
                    checked = self._say_if_checked(tx, result, merged)
                    job.attach(tx, "commit", _title(f"Already on {target.label}", checked), commit)
                    job.announce(
                        tx, "land.landed", commit=commit, trunk=target.name, checked=checked
                    )
                return result
        if handed_on:
            return {"landed": False, "landed_by": handed_on}
        if self.record.is_implied:
            return {"landed": False}
        raise Invalid(
            f"The branch {work.branch} has no commits of its own that {target.label} lacks, so "
            f"{NOTHING}. Commit the work in {work.worktree}, or cancel this task "
            "if no change was needed."
        )

    def is_checked(self, commit: str) -> bool:
        return self.verdict(commit) == "checked"

    def verdict(self, commit: str) -> str:
        result: Result = {"landed": False}
        with self.job.store.read() as tx:
            self._say_if_checked(tx, result, commit)
        return result["check"]

    def _say_if_checked(self, tx: Tx, result: Result, commit: str | None) -> bool:
        say_if_verified(tx, self.settings, result, self.job.task.id)
        return say_if_checked(tx, self.settings, result, commit)

    def _attach(self, tx: Tx, summary: str, title: str, commit: str, checked: bool) -> None:
        self.job.attach(tx, "diff_summary", "What changed", summary.strip() or "Nothing.")
        self.job.attach(tx, "commit", _title(title, checked), commit)

    def _contains(self, tip: str, commit: str | None) -> bool:
        repo = self.target.repo
        return bool(commit and git.commit_of(repo, commit) and git.contains(repo, tip, commit))


def say_if_checked(tx: Tx, settings: RepoSettings, result: Result, commit: str | None) -> bool:
    known = checking.recall(tx, commit, settings) if commit else None
    if not settings.check:
        why = "this repo has no check. To give it one, run: pdx repo add"
    elif known is None or not known.passed:
        why = "there is no record of the check passing on this commit"
    else:
        why = known.evidence
    result["checked"] = not why
    result["check"] = f"unchecked: {why}" if why else "checked"
    return not why


def say_if_verified(tx: Tx, settings: RepoSettings, result: Result, land_id: str) -> None:
    found = verifications.of_landing(tx, land_id)
    if found and found.verdict:
        result["verified"], result["verification"] = found.verdict == "passed", found.words
    elif settings.verify:
        result["verified"], result["verification"] = False, "Doubt did not read this version."


def _title(title: str, checked: bool) -> str:
    return title if checked else f"{title}, unchecked"
