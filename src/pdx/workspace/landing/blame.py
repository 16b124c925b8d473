"""Whether the change is at fault when a check, a git hook or the remote says no."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.store.landing import verdicts, waits
from pdx.workspace import checkouts, git, making
from pdx.workspace.disks import shortages
from pdx.workspace.land_tasks import landing_of
from pdx.workspace.landing import checking, merging, parking, remotes, scratch
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.landing_errors import Mendable, MustWait
from pdx.workspace.target import Target

T = TypeVar("T")

# A pass may stop being true without a commit, as when a database goes down.
_TRUSTED_SECONDS = 600


@dataclass(frozen=True)
class Blame:
    job: Job
    target: Target
    settings: RepoSettings
    change: Change
    # The trunk's commit that the change was put on.
    tip: str

    def for_check(self, verdict: checking.Verdict) -> Invalid:
        target, work = self.target, self.change.source
        alone, once_passed = self._trunk_verdict(verdict)
        if alone.passed:
            return Mendable(
                f"The check failed on {work.branch} merged onto {target.label}: {verdict.summary}. "
                f"It passes on {target.label} alone. {verdict.evidence}\n\n{self._advice}"
            )
        found = f"At {self.tip[:12]}, with no change on top, {alone.summary}. {alone.evidence}\n\n"
        if once_passed:
            return MustWait(
                "passing",
                f"The check has stopped passing on {target.label} in {target.repo}",
                f"{found}It passed on that same commit before, so the cause is outside the repo, "
                "such as a service that is down. The box tries again, ever less often.",
                needs_person=True,
            )
        in_setup = alone.summary == checking.SETUP_FAILED
        command = shlex.join(self.settings.setup if in_setup else self.settings.check)
        fix = ["pdx", "add", f"Make `{command}` pass on {target.name}", "--to", "execute", "--land"]
        return MustWait(
            "red_trunk",
            f"{target.label} fails its own check in {target.repo}",
            f"{found}A change that makes it pass can land. If the cause is outside the repo, fix "
            "that and run `pdx resume`.",
            shlex.join([*fix, "--in", str(self.job.directory)]),
            trunk_commit=self.tip,
            needs_person=True,
        )

    def push(self, commit: str, branch: str, send: Callable[[Path], T]) -> T:
        """`send` pushes from the checkout that it is given."""
        try:
            if self._may_push_from_worktree():
                with suppress(remotes.GitHookRefused):
                    return send(self.change.source.worktree)
            # The worktree may lack a fix that trunk has had since.
            with self._checkout(commit) as exact:
                return send(exact)
        except remotes.GitHookRefused as refused:
            raise self._for_git_hook(refused, branch) from None
        except remotes.RemoteRefused as refused:
            raise self._for_remote(refused) from None

    def _may_push_from_worktree(self) -> bool:
        """A git hook needs a new checkout if it must be confined, or this has had no set-up."""
        target, worktree = self.target, self.change.source.worktree
        is_plain = not (checkouts.confines(target.paths, self.settings) or git.lent(worktree))
        is_plain = is_plain and not making.is_unfurnished(worktree)
        return is_plain or not git.has_hook(target.repo, worktree, "pre-push")

    def _for_git_hook(self, refused: Invalid, branch: str) -> Invalid:
        target = self.target
        with self._checkout(self.tip) as alone:
            said = remotes.git_hook_objection(target, alone, branch)
        if said is None:
            return Mendable(f"{refused.message}\n\n{self._advice}")
        return MustWait(
            "refused",
            f"The pre-push git hook refuses {target.label} itself in {target.repo}",
            f"With no change on top, git said:\n\n{said}\n\nPut that right. The box tries again.",
            needs_person=True,
        )

    def _for_remote(self, refused: MustWait) -> Invalid:
        with self.job.store.read() as tx:
            record = landing_of(tx, self.job.task)
        key = parking.key("refused", self.target.repo, self.settings)
        if record.wait_key != key or not record.overtaken:
            return refused
        return Mendable(
            f"{self.target.remote} takes other changes, and refuses this one. {refused.detail}\n\n"
            f"Change the commits in {self.change.source.worktree}, so that it takes them."
        )

    @property
    def _advice(self) -> str:
        return f"Run `{merging.catch_up(self.change, self.target.label)}`, fix it there and commit."

    def _checkout(self, commit: str) -> AbstractContextManager[Path]:
        return scratch.with_hooks(self.target.paths, self.target.repo, commit, self.settings)

    def _trunk_verdict(self, failure: checking.Verdict) -> tuple[verdicts.Known, bool]:
        """What the check says of trunk alone, and whether it has ever passed on that commit."""
        job, target, settings, tip = self.job, self.target, self.settings, self.tip
        mark = checking.alone_mark(settings)
        with job.store.read() as tx:
            landed = checking.recall(tx, tip, settings)
            once_passed = bool(landed and landed.passed)
            known = verdicts.get(tx, tip, mark, _TRUSTED_SECONDS if once_passed else None)
        # A set-up usually needs the network. And a machine that is short fails trunk as well.
        short = not failure.host and shortages.behind(target.paths, failure.output, target.repo)
        # One host may lack what another has, so trunk is tried on the same one.
        is_doubted = short or failure.host or failure.summary == checking.SETUP_FAILED
        if known and known.passed and is_doubted:
            known = None
        check = checking.placed(job, target.repo, tip, settings, failure.host)
        verdict = None if known else check.run()
        said = verdict.output if short and verdict and not verdict.passed else None
        if said and (also := shortages.behind(target.paths, said, target.repo)):
            raise also
        with job.store.write() as tx:
            if verdict:
                known = verdict.known
                verdicts.record(tx, tip, mark, known)
                if verdict.passed:
                    checking.remember(tx, tip, settings, verdict)
                title = one_line(f"On {target.label} alone, {verdict.summary}", 200)
                job.attach(tx, "trunk_check_output", title, verdict.output)
            assert known
            if known.passed:
                waits.end(tx, parking.key("red_trunk", target.repo, settings))
        return known, once_passed
