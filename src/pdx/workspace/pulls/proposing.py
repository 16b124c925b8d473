"""Hope's steps in `pr` mode. Each can be repeated, and none opens a second pull request."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.times import epoch
from pdx.forges import finding
from pdx.forges.errors import ForgeError, Missing, Refused
from pdx.forges.protocol import Forge
from pdx.forges.records import PullRequest
from pdx.store.landing import findings, pull_requests, verifications
from pdx.store.landing.waits import Cause
from pdx.store.records import events, worktrees
from pdx.workspace import git
from pdx.workspace.landing import merging, remotes, source
from pdx.workspace.landing.blame import Blame
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.results import Recorder, Result
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.pulls import description, merged, outgoing, templates
from pdx.workspace.pulls.branch import Branch
from pdx.workspace.target import Target


@dataclass(frozen=True)
class Proposal:
    """One round of a landing. `begin` makes it."""

    job: Job
    branch: Branch
    # None if the remote's address does not tell. Then `gh` opens it, and nothing follows it.
    forge: Forge | None
    # The one to push to, if no new one is wanted.
    pull: PullRequest | None
    # The tips of the remote's trunk and branch.
    tip: str
    theirs: str | None

    def offer(self, recorder: Recorder, work: Change, candidate: str) -> Result | None:
        """Push the checked change and describe it. None if someone has just pushed there."""
        branch, trunk, tip = self.branch, self.branch.trunk, self.tip
        if self._was_merged_unseen(recorder.record, work, candidate):
            return recorder.landed(tip, tip)
        commit, name = outgoing.prepare(branch, work, tip, self.theirs), branch.there.name
        if commit != self.theirs:
            send = partial(remotes.push_branch, branch.there, commit=commit, branch=name)
            try:
                Blame(self.job, trunk, branch.settings, work, tip).push(commit, name, send)
            except remotes.BranchMoved:
                if branch.there.fetch_if_there() == self.theirs:
                    raise
                return None
        summary = merging.summary(trunk.repo, candidate, tip)
        verdict = recorder.verdict(candidate)
        with self.job.store.read() as tx:
            read = verifications.of_landing(tx, self.job.task.id)
        facts = verdict, commit, trunk.name, tip, bool(read and read.verdict == "passed")
        check = description.check_part(branch.settings.check, *facts)
        with _waiting_for_the_forge():
            url, number = self._describe(check) if self.pull else self._open(check)
        return recorder.proposed(name, commit, candidate, summary, url, number)

    def _was_merged_unseen(self, record: worktrees.Landing, work: Change, candidate: str) -> bool:
        """An attempt was killed as it opened one, and that has been squashed onto trunk since."""
        is_retry = self.pull is None and record.source_commit == work.source.commit
        files = ("diff-tree", "--name-only", self.tip, candidate)
        return is_retry and not git.run(work.source.repo, *files)

    def _open(self, check: str) -> tuple[str, int | None]:
        forge, job, branch = self.forge, self.job, self.branch
        trunk, settings, name = branch.trunk, branch.settings, branch.there.name
        with job.store.read() as tx:
            told = description.story(tx, job.task, branch.scope_id, forge.repo.url if forge else "")
        kind = forge.repo.kind if forge else "github"
        template = templates.read(trunk.repo, self.tip, kind, description.LONGEST_TEMPLATE)
        body = description.body(told, template, check)
        if forge is None:
            plainly = (trunk.repo, name, trunk.name, told.title, body, settings.draft)
            return remotes.pull_request(*plainly), None
        head = finding.head_for(job.config, trunk.repo, settings, name)
        pull = forge.open_pull(head, trunk.name, told.title, body, draft=settings.draft)
        return pull.url, pull.number

    def _describe(self, check: str) -> tuple[str, int | None]:
        assert self.forge
        assert self.pull
        # The push is what matters, and the old text names the commit that it is about.
        with suppress(Refused, Missing):
            old = self.forge.description(self.pull.number)
            if (new := description.with_check(old, check)) != old:
                self.forge.describe(self.pull.number, new)
        return self.pull.url, self.pull.number


def begin(
    job: Job, record: worktrees.Landing, trunk: Target, settings: RepoSettings, is_retry: bool
) -> Proposal:
    """Learn how the pull request stands, and bring what others have done into the worktree."""
    with _waiting_for_the_forge():
        forge = _forge(job, trunk, settings)
        pull, needs_trunk = _standing(job, record, forge) if forge else (None, False)
    work = source.find(job.store, record.scope_id)
    branch = Branch.of(job.store, trunk, settings, record.scope_id, work.branch)
    if pull and pull.head.branch != branch.there.name:
        pull = None
    may_be_there = is_retry or branch.pushed or git.commit_of(trunk.repo, branch.there.ref)
    # The branch first, so that any commit of trunk's in it is in the tip too.
    theirs = branch.there.fetch_if_there() if may_be_there else None
    tip = trunk.fetch()
    if theirs:
        work = branch.take_in(work, theirs)
    # A push may dismiss an approval, so trunk is merged in only where that is needed or asked for.
    if theirs and (needs_trunk or record.owed_mend):
        branch.take_in_trunk(work, tip)
    return Proposal(job, branch, forge, pull, tip, theirs)


def _forge(job: Job, trunk: Target, settings: RepoSettings) -> Forge | None:
    forge = finding.forge_for(job.config, trunk.repo, settings)
    if forge:
        # Before anything is pushed to what may be no fork of it.
        finding.head_for(job.config, trunk.repo, settings, trunk.name)
    elif settings.wait_for_merge or settings.auto_merge or settings.head_remote != settings.remote:
        raise MustWait(
            "settings",
            f"The box cannot tell which forge holds {trunk.repo}",
            "`wait_for_merge`, `auto_merge` and `push_remote` need that. Set `forge` and "
            "`forge_url` under [landing] in supervisor.toml.",
            needs_person=True,
        )
    return forge


def _standing(job: Job, record: worktrees.Landing, forge: Forge) -> tuple[PullRequest | None, bool]:
    """The pull request to push to, and whether the forge wants trunk merged into it."""
    with job.store.read() as tx:
        known = pull_requests.of_scope(tx, record.scope_id)
        found_out = findings.of(tx, known.id) if known else []
        queued_at = events.first_at(tx, job.task.id) or epoch(job.task.created_at)
    if known is None or known.state == "merged":
        return None, False
    glance = forge.poll([known.number]).get(known.number)
    if glance is None or (pull := glance.pull).head.branch != known.branch:
        return None, False
    if pull.state == "merged":
        found = (record.scope_id, pull.merge_commit, pull.head_commit)
        if not merged.record(job.store, job.config, *found):
            title = f"{pull.url} is merged, but the trunk that git fetches does not have it"
            raise MustWait("passing", title, "The box tries again.")
        return None, False
    # Someone chose to close it, so only a person's word since then opens another.
    is_later = known.ended_at is not None and queued_at >= known.ended_at
    is_asked_for = not known.followed or (is_later and job.task.origin != "system")
    if pull.state == "closed" and is_asked_for:
        return None, False
    is_behind = any((each.kind, each.state) == ("behind", "sent") for each in found_out)
    return pull, known.conflicts or is_behind


@contextmanager
def _waiting_for_the_forge() -> Iterator[None]:
    """The change is not at fault, unless the forge refuses just this pull request."""
    try:
        yield
    except Refused as refusal:
        raise Invalid(
            f"Its branch is pushed, but it has no pull request. {refusal.message}"
        ) from None
    except ForgeError as error:
        cause: Cause = "refused" if error.needs_person else "passing"
        command = error.command if error.needs_person else "pdx resume"
        raise MustWait(
            cause, error.title, error.detail, command, needs_person=error.needs_person
        ) from None
    except ConfigError as error:
        title = "The settings of the forge are wrong"
        raise MustWait("refused", title, error.message, needs_person=True) from None
