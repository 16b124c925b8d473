"""The git branch of a pull request, on which other people may commit too. Nothing is forced."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.store.db import Store
from pdx.store.landing import pull_requests
from pdx.store.records import scopes, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git, locks
from pdx.workspace.landing import ownership, source
from pdx.workspace.landing.source import Source
from pdx.workspace.landing_errors import Mendable, Untidy
from pdx.workspace.pulls import commits
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target


@dataclass(frozen=True)
class Branch:
    store: Store
    trunk: Target
    settings: RepoSettings
    # The worktree's.
    scope_id: str
    # On the remote that branches go to.
    there: Target
    # What Hope has pushed to it.
    pushed: tuple[str, ...]

    @classmethod
    def of(
        cls, store: Store, trunk: Target, settings: RepoSettings, scope_id: str, local: str
    ) -> "Branch":
        with store.read() as tx:
            name, pushed = _name_and_pushes(tx, scope_id, local)
        there = replace(trunk, name=name, remote=settings.head_remote)
        return cls(store, trunk, settings, scope_id, there, pushed)

    def is_ours(self, work: Source) -> bool:
        """Hope never moves the branch of a worktree that the person made."""
        return work.worktree.is_relative_to(self.trunk.paths.worktrees.resolve())

    def take_in(self, work: Source, theirs: str) -> Source:
        """Move the worktree to a commit that has all of `theirs`, which is the remote's tip."""
        repo, mine, label = work.repo, work.commit, self.there.label
        if mine is None or git.contains(repo, theirs, mine):
            return self.move(work, theirs)
        known = [*self.pushed, *ownership.former_tips(repo, self.there.ref)]
        shared = self._newest_in(mine, known)
        if theirs in shared:
            return work
        git_there = f"git -C {shlex.quote(str(work.worktree))}"
        merge = f"{git_there} merge --ff {shlex.quote(label)}"
        if not self.is_ours(work):
            raise Mendable(f"Someone has pushed to {label}. To keep their commits, run `{merge}`.")
        amended = [
            each
            for each in self._newest_in(theirs, list(self.pushed))
            if not git.contains(repo, mine, each)
        ]
        unpushed = ownership.walk(repo, [mine], *shared)
        has_merges = any(len(each.parents) > 1 for each in unpushed.values())
        is_rewritten = not all(git.contains(repo, theirs, each) for each in shared)
        if shared and not unpushed:
            return self.move(work, theirs)
        if shared and not amended and not has_merges:
            how = f"{git_there} rebase --onto {shlex.quote(label)} {shared[0][:12]}"
            with commits.maker(self.trunk, self.settings, work, theirs) as maker:
                return self.move(work, maker.pick(list(unpushed), label, how))
        if is_rewritten:
            raise Mendable(
                f"Someone has rewritten {label}, and a merge would bring back what they dropped. "
                f"Note what the worktree has gained since {shared[0][:12]}. Then run "
                f"`{git_there} reset --keep {shlex.quote(label)}`, do that again and commit."
            )
        with commits.maker(self.trunk, self.settings, work, mine) as maker:
            # The agent has amended or rebased what was pushed. Its version stands.
            for each in amended:
                maker.merge(each, label, merge, "-s", "ours")
            return self.move(work, maker.merge(theirs, label, merge))

    def take_in_trunk(self, work: Source, tip: str) -> Source:
        if not work.commit or not self.is_ours(work) or git.contains(work.repo, work.commit, tip):
            return work
        how = shlex.join(["git", "-C", str(work.worktree), "merge", "--ff", self.trunk.label])
        with commits.maker(self.trunk, self.settings, work, work.commit) as maker:
            return self.move(work, maker.merge(tip, self.trunk.label, how))

    def move(self, work: Source, commit: str) -> Source:
        """So that the next commit and the next push build on this one."""
        if commit == work.commit or not self.is_ours(work):
            return replace(work, commit=commit)
        if not (work.worktree / ".git").exists():
            git.run(work.repo, "branch", "--force", "--no-track", work.branch, commit)
        elif (done := git.reset_keep(work.worktree, commit)).status != 0:
            raise Untidy(
                f"git would not move the worktree {work.worktree} to {commit[:12]}. It said:\n\n"
                f"{done.stderr.strip()[-2000:]}\n\nPut that right."
            )
        # It adds no work of an agent's to what the person read, so it is not held again.
        with self.store.write() as tx:
            for each in worktrees.landings(tx, self.scope_id):
                if work.commit and each.released_commit == work.commit:
                    worktrees.note_landing(tx, each.task_id, released_commit=commit)
        return replace(work, commit=commit)

    def _newest_in(self, history: str, candidates: list[str]) -> list[str]:
        """Those of the candidates in that history, less any that another of them contains."""
        repo = self.trunk.repo
        found = [each for each in dict.fromkeys(candidates) if git.commit_of(repo, each)]
        inside = [each for each in found if git.contains(repo, history, each)]
        return git.run(repo, "merge-base", "--independent", *inside).split() if inside else []


def catch_up(store: Store, config: Config, scope_id: str) -> None:
    """Before an agent starts there. What cannot be done now, Hope meets again and reports."""
    with store.read() as tx:
        pull, ours = pull_requests.of_scope(tx, scope_id), worktrees.get(tx, scope_id)
        if not pull or not ours or pull.state != "open" or worktrees.is_at_work(tx, scope_id):
            return
        directory = Path(scopes.get(tx, scope_id).parent_repo_path or "")
    with suppress(PdxError, OSError), locks.turn(config.paths, "worktree", ours.path):
        settings = settings_for(config, directory)
        trunk = Target.of(config.paths, ours.repo, settings)
        branch = Branch.of(store, trunk, settings, scope_id, ours.branch)
        theirs = branch.there.fetch_if_there(git.QUICK)
        trunk.latest()
        if theirs:
            branch.take_in(source.find(store, scope_id), theirs)


def _name_and_pushes(tx: Tx, scope_id: str, local: str) -> tuple[str, tuple[str, ...]]:
    pull = pull_requests.of_scope(tx, scope_id)
    if pull and pull.state == "merged":
        # The old branch may still be there, with commits that trunk has only copies of.
        return f"{local}-after-{pull.number}", ()
    if pull and (pull.branch == local or worktrees.get(tx, scope_id)):
        return pull.branch, (pull.pushed_commit,)
    # The forge is not known, so only the landings say what was pushed.
    proposed = (each for each in worktrees.landings(tx, scope_id) if each.pull_request_url)
    pushed = [each.source_commit for each in proposed if each.source_commit and not pull]
    return local, tuple(pushed[-1:])
