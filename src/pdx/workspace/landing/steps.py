"""One land task, from its claim to its result.

Each step can be repeated. The checked commit is stored before the trunk moves to it, so after a
crash the trunk itself says whether the work has landed.
"""

import shlex
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, PdxError
from pdx.store.landing import waits
from pdx.store.records import scopes, worktrees
from pdx.workspace import git, locks
from pdx.workspace.changes import reverting
from pdx.workspace.land_tasks import landing_of, title_of
from pdx.workspace.landing import change, checking, merging, ownership, parking, remotes, scratch
from pdx.workspace.landing.blame import Blame
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.lookahead import Lookahead
from pdx.workspace.landing.results import Recorder, Result
from pdx.workspace.landing_errors import Mendable, MustHold, MustWait
from pdx.workspace.local_trunk import following, moving
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

_MOST_ROUNDS = 10


def land(job: Job, lookahead: Lookahead | None = None) -> Result:
    """Return the task's result, or raise an error that says what to fix or wait for."""
    if lookahead is None:
        with closing(Lookahead()) as own:
            return land(job, own)
    repo, settings = place_of(job)
    paths = job.config.paths
    with locks.turn(paths, "landing", git.main_checkout(repo)):
        scratch.clear_scratch(paths, repo)
        moving.recover(paths)
        with job.store.write() as tx:
            record = landing_of(tx, job.task)
        reverting.prepare(job.store, job.config, record, title_of(job.task))
        landing = _Landing(job, record, Target.of(paths, repo, settings), settings, lookahead)
        try:
            return landing.run()
        except MustWait:
            lookahead.keep_passes(job, settings)
            raise


def place_of(job: Job) -> tuple[Path, RepoSettings]:
    """The root of the repo that the task lands in, and the settings there."""
    with job.store.write() as tx:
        parent = Path(scopes.get(tx, landing_of(tx, job.task).scope_id).parent_repo_path or "")
    repo = git.top_level(parent)
    if repo is None:
        raise Invalid(f"{parent} is not a git repository. Put it back.")
    return repo, settings_for(job.config, parent)


@dataclass(frozen=True)
class _Landing:
    job: Job
    # As it stood at the claim.
    record: worktrees.Landing
    target: Target
    settings: RepoSettings
    lookahead: Lookahead

    def run(self) -> Result:
        job, target = self.job, self.target
        recorder = Recorder(job, self.record, target, self.settings)
        tip = target.fetch()
        if self.settings.mode == "merge" and (earlier := self._arrived(tip)):
            return self._then_follow(recorder.landed(self.record.base_commit, earlier))
        for _ in range(_MOST_ROUNDS):
            work = change.read(job.store, target, job.task, self.record.scope_id, tip)
            if work.own.is_empty:
                return recorder.nothing_new(work.source, tip)
            work = self._with_hold(work)
            # A busy checkout is often about to move trunk, which would waste the check.
            moves_ours = not target.remote and not work.is_to_be_held
            if moves_ours and (busy := moving.obstacle(target.paths, target.repo, target.name)):
                raise busy
            commit = self._checked(work, tip)
            # Asked again, since the person may have put a hold on it during the check.
            if self._with_hold(work).is_to_be_held:
                raise MustHold(str(work.source.commit), recorder.is_checked(commit))
            if self.settings.mode == "pr":
                return self._then_follow(self._propose(recorder, work, tip, commit))
            if self._deliver(work, tip, commit):
                return self._then_follow(recorder.landed(tip, commit))
            tip = target.fetch()
        raise MustWait(
            "passing",
            f"{target.label} keeps moving in {target.repo}",
            f"It moved during the check {_MOST_ROUNDS} times in a row. The box tries again.",
        )

    def _with_hold(self, work: Change) -> Change:
        return change.with_hold(self.job.store, self.settings, work, self.record.scope_id)

    def _arrived(self, tip: str) -> str | None:
        """The commit of an attempt that was cut short just after it moved the trunk."""
        commit, repo = self.record.merge_commit, self.target.repo
        # One that never landed is on no branch, so git may have pruned it.
        if commit is None or git.commit_of(repo, commit) is None:
            return None
        # The person may have rebased it since. The branch's own tip they may only have tried out.
        is_ours = self.target.remote or commit != self.record.source_commit
        once = is_ours and commit in ownership.former_tips(repo, self.target.ref)
        return commit if once or git.contains(repo, tip, commit) else None

    def _checked(self, work: Change, tip: str) -> str:
        """The change on top of `tip`, once that has passed whatever check there is."""
        job, settings = self.job, self.settings
        candidate = self.lookahead.judge(job, self.target, settings, work, tip)
        if isinstance(candidate.commit, PdxError):
            raise candidate.commit
        verdict = candidate.check and candidate.check.result.result()
        with job.store.write() as tx:
            job.beat(tx)
            if verdict:
                self._refuse_outside_imports(verdict)
            self.lookahead.record(tx, job, settings, candidate)
        if verdict and not verdict.passed:
            raise self._blame(work, tip).for_check(verdict)
        return candidate.commit

    def _refuse_outside_imports(self, verdict: checking.Verdict) -> None:
        if verdict.outside:
            raise MustWait(
                "settings",
                f"The check reads your own checkout in {self.target.repo}",
                f"So it says nothing of the merged tree. It used "
                f"{', '.join(verdict.outside[:5])}. {verdict.cure}",
                f"pdx repo add {shlex.quote(str(self.target.repo))} --fresh",
                needs_person=True,
            )

    def _blame(self, work: Change, tip: str) -> Blame:
        return Blame(self.job, self.target, self.settings, work, tip)

    def _deliver(self, work: Change, tip: str, commit: str) -> bool:
        """False if someone else moved the trunk first."""
        target = self.target
        if commit == tip:
            return True
        if target.remote is None:
            return moving.advance(target.repo, target.name, tip, commit, target.paths)
        # A push would also succeed if the remote had been wound back, and so undo that.
        if self.settings.check and target.fetch() != tip:
            return False
        send = partial(remotes.push_trunk, target, base=tip, commit=commit)
        return self._blame(work, tip).push(commit, target.name, send)

    def _propose(self, recorder: Recorder, work: Change, tip: str, merged: str) -> Result:
        target, source = self.target, work.source
        commit = str(source.commit)
        if work.own.foreign_tips:
            commit = merging.transplant(target, self.settings, work, tip, self._pushed(work))
            # So that the next push from this worktree builds on this one.
            if source.worktree.is_relative_to(target.paths.worktrees.resolve()):
                moved = git.reset_keep(source.worktree, commit)
                if moved.status == 0 and self.record.released_commit == source.commit:
                    # It is the change that the person read, so a retry must not hold it again.
                    with self.job.store.write() as tx:
                        worktrees.note_landing(tx, self.job.task.id, released_commit=commit)
        summary = merging.summary(target.repo, merged, tip)
        send = partial(remotes.push_branch, target, commit=commit, branch=source.branch)
        try:
            self._blame(work, tip).push(commit, source.branch, send)
        except remotes.BranchMoved:
            pull = ["pull", "--no-rebase", "--ff", "--no-edit", str(target.remote), source.branch]
            raise Mendable(
                f"Someone has pushed to {source.branch} on {target.remote}. To keep their commits, "
                f"run `{shlex.join(['git', '-C', str(source.worktree), *pull])}`."
            ) from None
        body = f"{work.title}\n\n```\n{summary}\n```\n"
        url = remotes.pull_request(target.repo, source.branch, target.name, work.title, body)
        return recorder.proposed(source.branch, commit, merged, summary, url)

    def _pushed(self, work: Change) -> str | None:
        """The newest of its own commits that an earlier landing put in the pull request."""
        with self.job.store.read() as tx:
            earlier = worktrees.landings(tx, self.record.scope_id)
        pushed = [each.source_commit for each in earlier if each.pull_request_url]
        return next(
            (each for each in reversed(pushed) if each in (*work.own.commits, *work.own.merges)),
            None,
        )

    def _then_follow(self, result: Result) -> Result:
        target = self.target
        if target.remote:
            behind = following.follow(target)
            with self.job.store.write() as tx:
                waits.end(tx, parking.key("remote", target.repo, self.settings))
                waits.overtake(tx, parking.key("refused", target.repo, self.settings))
                if behind:
                    parking.begin(tx, self.job.task.scope_id, target.repo, self.settings, behind)
                else:
                    waits.end(tx, parking.key("behind", target.repo, self.settings))
        return result
