"""Checks the change at the head of the queue, and those behind it ahead of time.

Each is put on top of those before it, as if they will pass. A result counts only for the commit
that it was built on, so when one fails or trunk moves, those behind it are simply not found again.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.workspace.landing import checking, merging
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.job import Job
from pdx.workspace.target import Target

# How often to look for newly queued landings while a check runs.
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Candidate:
    """A change on top of one commit."""

    change: Change
    base: str
    # What trunk would move to, or why there is no such commit.
    commit: str | PdxError
    # None if there is no check, or if it has passed on this commit before.
    check: checking.Check | None = None

    @property
    def is_running(self) -> bool:
        return self.check is not None and not self.check.result.done()

    @property
    def has_failed(self) -> bool:
        if self.check is None or self.is_running:
            return isinstance(self.commit, PdxError)
        result = self.check.result
        return result.exception() is not None or not result.result().passed


# The commit that a change made on a base in an earlier attempt, if it may land as it is.
Earlier = Callable[[Change, str], str | None]
_Key = tuple[Change, str]


class Pipeline:
    """It outlives one land task, so that the next finds its check done or under way."""

    def __init__(self) -> None:
        self._candidates: dict[_Key, Candidate] = {}

    def judge(
        self,
        target: Target,
        settings: RepoSettings,
        queue: Callable[[], Sequence[Change]],
        base: str,
        earlier: Earlier,
        job: Job | None = None,
    ) -> Candidate:
        """The first change of the queue on top of `base`, once its check has ended."""

        def build(change: Change, on: str) -> Candidate:
            if commit := earlier(change, on):
                return Candidate(change, on, commit)
            try:
                commit = merging.combine(target, settings, change, on)
            except PdxError as error:
                return Candidate(change, on, error)
            what = (target.repo, commit, settings)
            check = checking.placed(job, *what) if job else checking.Check(target.paths, *what)
            return Candidate(change, on, commit, check.start() if settings.check else None)

        while True:
            changes = queue()
            self._fill(changes, base, settings, build)
            head = self._candidates[_key(changes[0], base)]
            if not head.is_running:
                return self._candidates.pop(_key(changes[0], base))
            running = [
                c.check.result for c in self._candidates.values() if c.check and c.is_running
            ]
            wait(running, _LOOK_SECONDS if settings.parallel > 1 else None, FIRST_COMPLETED)

    def ahead(self) -> list[Candidate]:
        """Those that were built for landings still in the queue."""
        return list(self._candidates.values())

    def close(self) -> None:
        self._drop(lambda key: True)

    def _fill(
        self,
        changes: Sequence[Change],
        base: str,
        settings: RepoSettings,
        build: Callable[[Change, str], Candidate],
    ) -> None:
        """Stop the checks that can no longer count, and start others as far as there is room."""
        wanted: set[_Key] = set()
        # With the head failed, one place is left for a check of trunk alone.
        room = settings.parallel
        for at, change in enumerate(changes):
            key = _key(change, base)
            if key not in self._candidates:
                # Nothing stacks on a pull request or a held change, so later ones still count.
                keep = wanted | {_key(later, base) for later in changes[at:]}
                self._drop(lambda each: each not in keep)  # noqa: B023
                if sum(each.is_running for each in self._candidates.values()) >= room:
                    if at > 0:
                        return
                    self.close()
                self._candidates[key] = build(change, base)
            wanted.add(key)
            candidate = self._candidates[key]
            if candidate.has_failed:
                room -= at == 0
            elif settings.mode == "merge" and not change.stops:
                base = str(candidate.commit)
        self._drop(lambda each: each not in wanted)

    def _drop(self, is_stale: Callable[[_Key], bool]) -> None:
        for key in list(filter(is_stale, self._candidates)):
            if check := self._candidates.pop(key).check:
                check.stop()


def _key(change: Change, base: str) -> _Key:
    # The whole change, since which commits are its own depends on the trunk that it was read by.
    return change, base
