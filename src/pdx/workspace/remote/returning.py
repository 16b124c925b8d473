"""Bringing a run's commits and uncommitted files back from its host. Each step may be repeated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pdx.config.load import Config, effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import Invalid
from pdx.remote.requests import Ask
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.system.files import private_dir
from pdx.system.paths import Paths
from pdx.workspace import git, trunk
from pdx.workspace.clones import bundles, large_files, returning
from pdx.workspace.clones.returning import Diverged
from pdx.workspace.remote import cargo, packs, sending, snapshots, submodule_work, trips
from pdx.workspace.remote.cargo import Cargo
from pdx.workspace.remote.trips import Trip
from pdx.workspace.settings import settings_of_worktree
from pdx.workspace.target import Target

_LEFT = "The files that are not committed stay on the host."


class _TooMuch(Invalid):
    """The commits have come back, and the other files cannot."""


@dataclass(frozen=True)
class _Found:
    """How the far side's checkout stands, by its own account."""

    tip: str
    # Its files, as a commit. If they could not be read, the tip, and `failure` says why.
    files: str
    failure: str
    # False in a rebase, or on another branch: its files then say nothing of the tip.
    is_on_tip: bool
    made: set[str]
    # Stashes, side branches and the like.
    side_work: list[str]
    large_files: list[str]
    # The paths of those that hold work.
    submodules: list[str]


def bring_back(
    ask: Ask, paths: Paths, run_id: str, *, is_finished: bool = False, ended: bool = False
) -> list[str]:
    """With `is_finished`, refuses unless what is checked out there is what came back.

    Once the run has `ended`, whatever has no other place gets a branch. Returns those.
    """
    with trips.turn(paths, run_id) as trip:
        if trip is None or trip.is_given_up:
            return []
        way = _Way(ask, paths, run_id, trip)
        if (found := way.survey(is_finished, ended)) is None:
            return []
        try:
            homeless = way.take(found)
        except Diverged:
            if not ended:
                way.update(with_branch=False)
                raise
            homeless = [found.files]
        except _TooMuch as error:
            homeless, found = [], replace(found, failure=error.message)
        saved = way.save(homeless, found) if ended else []
        if found.failure:
            raise Invalid(found.failure)
        return saved


def before_claim(ask: Ask, store: Store, config: Config, run_id: str) -> None:
    """For a run's second task, such as a mend, which needs the trunk as it is now."""
    with store.read() as tx:
        run = runs.live(tx, run_id)
    if not run.has_claimed_task or run.task_id:
        return
    with trips.turn(config.paths, run_id) as trip:
        if trip is None or trip.is_given_up:
            return
        with store.read() as tx:
            settings = settings_of_worktree(tx, config, run.scope_id)
        way, agree = _Way(ask, config.paths, run_id, trip), False
        # The run can put that right, and is told how when it tries to complete.
        with suppress(Invalid):
            if found := way.survey(is_finished=False, ended=False):
                way.take(found)
                agree = found.is_on_tip
        way.update(agree, sending.target_of(config.paths, trip.theirs, settings))


def save_aside(ask: Ask, paths: Paths, run_id: str) -> list[str]:
    """For a run that was given up. Returns where it put the work that the box lacked.

    Raises if some of its work is still only there.
    """
    with trips.turn(paths, run_id) as trip:
        if trip is None:
            return []
        way = _Way(ask, paths, run_id, trip)
        way.note(is_given_up=True)
        if (found := way.survey(is_finished=False, ended=True)) is None:
            return []
        try:
            way.fetch([found.tip, found.files], found)
        except Invalid as error:
            way.fetch([found.tip], found)
            found = replace(found, files=found.tip, failure=f"{_LEFT} {error.message}")
        # The files that it was given, or that came back in time, are the task's already.
        is_known = way.tree_of(found.files) == trip.trees[0] and found.tip == trip.commit
        work = (
            []
            if is_known and not trip.clashes
            else [found.files, *[found.tip] * (not found.is_on_tip)]
        )
        saved = way.save(work, found)
        if found.failure:
            raise Invalid(found.failure + (f" Its commits are on {saved[0]}." if saved else ""))
        return saved


class _Way:
    """One visit to a run's checkout, in its trip's turn."""

    def __init__(self, ask: Ask, paths: Paths, run_id: str, trip: Trip) -> None:
        self._ask, self._paths, self._run_id, self._trip = ask, paths, run_id, trip
        self._limit = effective(paths).section(Limits).bundle_bytes

    def note(self, **changes: Any) -> None:
        self._trip = replace(self._trip, **changes)
        trips.write(self._paths, self._run_id, self._trip)

    def survey(self, is_finished: bool, ended: bool) -> _Found | None:
        args = {"owner": self._run_id, "is_finished": is_finished, "ended": ended}
        if (said := self._ask("repos.survey", args)) is None:
            return None
        failure, made, modules = sending.texts(said, "failure", "made", "submodules")
        commits, large = cargo.ids(said, "commits"), cargo.ids(said, "large_files")
        if len(commits) < 2:
            raise cargo.nonsense()
        tip, files, *side_work = commits
        is_on_tip, likenesses = said.get("is_on_tip") is True, set(made.split("\n"))
        inner = [path for path in modules.split("\0") if path]
        return _Found(
            tip, files, sending.shown(failure), is_on_tip, likenesses, side_work, large, inner
        )

    def take(self, found: _Found) -> list[str]:
        """Returns the commit of its files, if those could not all be put in the worktree."""
        trip, too_much = self._trip, None
        try:
            self.fetch([found.tip, found.files], found)
        except Invalid as error:
            # A huge file that was left lying about must not keep the commits away.
            self.fetch([found.tip], found)
            too_much = _TooMuch(f"{_LEFT} {error.message}")
        if found.tip != trip.commit:
            self._move(found)
        has_files = found.is_on_tip and not (found.failure or too_much)
        is_laid = self._lay(found.files if has_files else found.tip, found.tip)
        if self._trip != trip and self._worktree() and not git.lent(trip.root):
            # Or `git reset --keep` would take what came back for edited.
            git.attempt(trip.root, *git.NO_HOOKS, "update-index", "-q", "--refresh")
        if too_much:
            raise too_much
        return [] if is_laid and has_files else [found.files]

    def fetch(self, commits: Sequence[str], found: _Found) -> None:
        trip, owner = self._trip, {"owner": self._run_id}
        if bundles.has_all(trip.common, commits):
            return
        with snapshots.scratch(self._paths) as outer:
            folder = private_dir(outer / "arrived")
            # First, so that the repo never has a commit without them.
            for each in found.large_files:
                if not (trip.common / "lfs/objects" / each[:2] / each[2:4] / each).exists():
                    self._ask("repos.large_file", {**owner, "id": each}, into=folder / each)
                    if sum(file.stat().st_size for file in folder.iterdir()) > self._limit:
                        raise bundles.too_large(self._limit)
            large_files.take(folder, trip.common, self._limit)
            had = packs.commits_among(trip.common, [trip.commit, *trip.given])
            args = {**owner, "wanted": commits, "had": had}
            self._ask("repos.bundle", args, into=folder / "bundle")
            bundles.take(trip.common, folder / "bundle", commits, self._limit)

    def save(self, work: Sequence[str], found: _Found) -> list[str]:
        """Give these and its side work a branch each, unless the repo holds that already."""
        trip, saved = self._trip, []
        if commits := [*work, *found.side_work]:
            self.fetch(commits, found)
        for commit in dict.fromkeys(commits):
            name = f"{trip.branch}{trunk.SAVED}{commit[:12]}"
            # What came back in time may have been squashed onto trunk since.
            known = ("--not", "--all", trip.commit, "--")
            if packs.run(trip.common, "rev-list", "-1", "--ignore-missing", commit, *known):
                packs.run(trip.common, "update-ref", f"refs/heads/{name}", commit)
            if self._stands_at(f"refs/heads/{name}"):
                saved.append(name)
        where = (self._ask, self._paths, self._run_id, trip)
        inner = (submodule_work.save(*where, each, self._limit) for each in found.submodules)
        return [*saved, *filter(None, inner)]

    def update(self, with_branch: bool, target: Target | None = None) -> None:
        """Give the far side the commits and refs that are new here."""
        trip = self._trip
        head = self._stands_at(trip.ref) or trip.commit
        refs = cargo.refs_for(trip.theirs, head, trip.ref, target)
        commits = [head, *([target.tip()] if target else [])]
        load = Cargo(self._run_id, trip.theirs, trip.theirs, refs, commits, is_update=True)
        move = [trip.commit, head] if with_branch and head != trip.commit else None
        has_moved = cargo.deliver(self._ask, self._paths, load, "repos.update", {"move": move})
        self.note(given=sorted({*trip.given, *commits}))
        if move and has_moved is True:
            left = snapshots.changes(trip.common, trip.commit, self._agreed()[0])
            tree = snapshots.amended(self._paths, trip.common, self.tree_of(head), left)
            self.note(commit=head, trees=[tree])

    def tree_of(self, commit: str) -> str:
        return packs.run(self._trip.common, "rev-parse", f"{commit}^{{tree}}")

    def _move(self, found: _Found) -> None:
        trip, tip = self._trip, found.tip
        now = self._stands_at(trip.ref)
        if now not in (None, trip.commit) and packs.run(
            trip.common, "rev-list", "-1", f"{tip}..{now}"
        ):
            raise Diverged(
                f"{trip.branch} has moved in the box, so the commits made on the host cannot "
                f"take its place. The task's agent must run `git merge {now}` there first."
            )
        if now != tip:
            returning.move(trip.common, trip.ref, now, tip, found.made, "a host")
        if own := self._worktree():
            returning.read_index(own, since=None if now == tip else now)
        self.note(commit=tip)

    def _lay(self, files: str, tip: str) -> bool:
        """Whether the worktree now has all that the run has not committed."""
        trip, paths, wanted = self._trip, self._paths, self.tree_of(files)
        if not self._worktree():
            return False
        if trip.trees == [wanted]:
            return not trip.clashes
        agreed, *begun = self._agreed()
        now = snapshots.take(paths, trip.root, agreed).tree
        theirs = snapshots.changes(trip.common, agreed, now)
        for tree in (*begun, wanted) if theirs else ():
            differing = snapshots.changes(trip.common, tree, now)
            theirs = {path: entry for path, entry in theirs.items() if path in differing}
        self.note(trees=list(dict.fromkeys([agreed, *begun, wanted])))
        both = snapshots.amended(paths, trip.common, wanted, theirs)
        if both != now:
            snapshots.lay(paths, trip.root, now, both)
        lost = snapshots.changes(trip.common, wanted, both).keys()
        clashes = bool(lost and lost & snapshots.changes(trip.common, tip, files).keys())
        self.note(trees=[wanted], clashes=clashes)
        return not clashes

    def _agreed(self) -> list[str]:
        """No ref holds these trees, so git may have pruned them."""
        trip = self._trip
        kept = [each for each in trip.trees if self._stands_at(f"{each}^{{tree}}")]
        return kept or [self.tree_of(trip.commit)]

    def _worktree(self) -> Path | None:
        """Its git dir, unless the person has deleted it, or has taken it off its branch."""
        root = self._trip.root
        own = git.linked_dir(root) if (root / ".git").exists() else None
        return (
            own if own and own.is_dir() and git.current_branch(root) == self._trip.branch else None
        )

    def _stands_at(self, name: str) -> str | None:
        return git.ask(self._trip.common, *git.NO_FILES, "rev-parse", "--quiet", "--verify", name)
