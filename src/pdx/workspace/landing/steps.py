"""One land task, from its claim to its result.

Each step can be repeated. The checked commit is stored before the trunk moves to it, so after a
crash the trunk itself says whether the work has landed.
"""

import shlex
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, PdxError
from pdx.store.records import scopes, worktrees
from pdx.store.supervision.holdups import Holdup
from pdx.workspace import git, locks
from pdx.workspace.changes import reverting
from pdx.workspace.land_tasks import landing_of, title_of
from pdx.workspace.landing import change, checking, ownership, parking, remotes, scratch
from pdx.workspace.landing.blame import Blame
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.lookahead import Lookahead
from pdx.workspace.landing.results import Recorder, Result
from pdx.workspace.landing_errors import MustHold, MustWait
from pdx.workspace.local_trunk import moving
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target
from pdx.workspace.verifying.verdicts import Verdicts

if TYPE_CHECKING:
    from pdx.workspace.pulls.proposing import Proposal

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
        except (MustWait, Holdup):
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
        verdicts = Verdicts(job, self.settings, self.record.scope_id)
        proposal = self._proposal(is_retry=False)
        tip = proposal.tip if proposal else target.fetch()
        if self.settings.mode == "merge" and (earlier := self._arrived(tip)):
            return self._then_follow(recorder.landed(self.record.base_commit, earlier))
        for _ in range(_MOST_ROUNDS):
            work = change.read(job.store, target, job.task, self.record.scope_id, tip)
            if work.own.is_empty:
                return recorder.nothing_new(work.source, tip)
            work = self._with_hold(verdicts.marked(work))
            verdicts.refuse_rejected(work)
            # A busy checkout is often about to move trunk, which would waste the check.
            moves_ours = not target.remote and not work.stops
            if moves_ours and (busy := moving.obstacle(target.paths, target.repo, target.name)):
                raise busy
            commit = self._checked(work, tip)
            verdicts.require(work, tip, commit)
            # Asked again, since the person may have put a hold on it during the check.
            if (work := self._with_hold(work)).is_to_be_held:
                raise MustHold(str(work.source.commit), recorder.is_checked(commit), work.why_held)
            if proposal and (result := proposal.offer(recorder, work, commit)):
                return self._then_follow(result)
            if not proposal and self._deliver(work, tip, commit):
                return self._then_follow(recorder.landed(tip, commit))
            proposal = self._proposal(is_retry=True)
            tip = proposal.tip if proposal else target.fetch()
        restless = proposal.branch.there if proposal else target
        raise MustWait(
            "passing",
            f"{restless.label} keeps moving in {target.repo}",
            f"It moved during the check {_MOST_ROUNDS} times in a row. The box tries again.",
        )

    def _proposal(self, is_retry: bool) -> "Proposal | None":
        if self.settings.mode != "pr":
            return None
        # Not at the top: a landing on trunk needs nothing of a forge.
        from pdx.workspace.pulls import proposing

        return proposing.begin(self.job, self.record, self.target, self.settings, is_retry)

    def _with_hold(self, work: Change) -> Change:
        return change.with_hold(self.job, self.settings, work, self.record.scope_id)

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

    def _then_follow(self, result: Result) -> Result:
        if self.target.remote:
            parking.follow_remote(
                self.job.store, self.job.task.scope_id, self.target, self.settings
            )
        return result
