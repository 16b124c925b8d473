"""Runs each repo's rounds in a thread, so that a forge that hangs holds up nothing else."""

import time
from collections import Counter
from dataclasses import dataclass, field

import anyio
import structlog
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from pdx.domain.errors import PdxError
from pdx.forges import finding
from pdx.forges.errors import BadReply, ForgeError, RateLimited
from pdx.forges.records import ForgeRepo
from pdx.integrations import async_store
from pdx.integrations.pull_requests import pacing, troubles
from pdx.integrations.pull_requests.rounds import Memory, Round
from pdx.integrations.pull_requests.troubles import Trouble
from pdx.integrations.pull_requests.watched import Survey, Surveyor, Watched
from pdx.store.landing import waits
from pdx.store.landing.waits import Wait
from pdx.supervisor.box import Box

log = structlog.get_logger(span="pull_requests")
# Commits come in bursts, and one survey serves them all.
_BREATH_SECONDS = 0.5
# Apart from the supervisor's threads.
_THREADS = 16
# How soon a place whose forge cannot be told is tried again.
_RETRY_SECONDS = 60


@dataclass
class _Repo:
    memory: Memory = field(default_factory=Memory)
    is_running: bool = False
    has_run: bool = False
    # On the event loop's clock.
    ended_at: float = 0
    pause: float = 0
    quiet_rounds: int = 0
    # Requests that no pause has made up for yet.
    unpaid: int = 0
    failures: int = 0
    trouble: Trouble | None = None
    # What the box had done to its pull requests, and its settings, at the last round.
    mark: object = None


async def serve(box: Box) -> None:
    """With nothing to ask about, it sets no timer."""
    async with anyio.create_task_group() as group:
        service = _Service(box, group)
        while True:
            seconds = await service.start_due()
            with anyio.move_on_after(seconds):
                await anyio.sleep(_BREATH_SECONDS)
                await box.changes.wait()


class _Service:
    def __init__(self, box: Box, group: TaskGroup) -> None:
        self._box, self._group = box, group
        self._surveyor = Surveyor()
        self._repos: dict[ForgeRepo, _Repo] = {}
        self._threads = anyio.CapacityLimiter(_THREADS)

    async def start_due(self) -> float | None:
        """Start the rounds that are due. Returns the seconds until the next is."""
        # Taken first: one that ends during the survey may be seen as it was before.
        running = {where for where, repo in self._repos.items() if repo.is_running}
        survey, known = await run_sync(self._survey)
        wanted = [*survey.repos, *running]
        self._repos = {where: self._repos.get(where) or _Repo() for where in wanted}
        await self._show_troubles(survey, known)
        pauses = [_RETRY_SECONDS * 1.0] * bool(survey.errors)
        on_site = Counter(where.site for where in survey.repos)
        for where, watched in survey.repos.items():
            repo = self._repos[where]
            if where in running:
                # Its end wakes the service too, but only after a breath.
                pauses.append(watched.beat)
            elif (pause := self._pause(where, survey, known)) > 0:
                pauses.append(pause)
            else:
                repo.is_running = True
                pauses.append(watched.beat)
                self._group.start_soon(self._round, where, survey, on_site[where.site])
        return min(pauses, default=None)

    def _survey(self) -> tuple[Survey, list[Wait]]:
        box = self._box
        with box.store.read() as tx:
            known = troubles.stored(tx)
        if any(each.retry_at <= tx.now for each in known):
            # The cure may be another address for the remote.
            self._surveyor.forget()
        return self._surveyor.survey(box.store, box.config), known

    def _pause(self, where: ForgeRepo, survey: Survey, known: list[Wait]) -> float:
        repo, watched, now = self._repos[where], survey.repos[where], self._box.store.clock()
        limit = troubles.limited_until(known, where.site) - now
        if 0 < limit <= pacing.LONGEST_LIMIT_SECONDS:
            return limit
        pause = repo.pause if repo.mark == _mark(survey, watched) else min(repo.pause, watched.beat)
        if repo.trouble and any(e.key == repo.trouble.key and not e.tries for e in known):
            # The person has run `pdx resume`.
            pause = 0
        return repo.ended_at + pause - anyio.current_time() if repo.has_run else 0

    async def _round(self, where: ForgeRepo, survey: Survey, repos_on_site: int) -> None:
        repo, watched, store = self._repos[where], survey.repos[where], self._box.store

        def run() -> tuple[bool, int]:
            forge = finding.connect(survey.config, where)
            before = forge.requests
            turn = Round(store, survey.config, forge, watched, repo.memory, time.monotonic())
            return turn.run(), forge.requests - before

        try:
            has_news, requests = await run_sync(run, abandon_on_cancel=True, limiter=self._threads)
        except Exception as failure:
            error = _explained(where, failure)
            limited_for = error.until - store.clock() if isinstance(error, RateLimited) else 0
            repo.failures += 1
            repo.pause = pacing.pause_after_failure(watched.beat, repo.failures, limited_for)
            repo.trouble = Trouble(error, where.site, store.clock() + repo.pause)
            await async_store.write(store, troubles.show, repo.trouble)
        else:
            repo.quiet_rounds = 0 if has_news else repo.quiet_rounds + 1
            spent = (repo.quiet_rounds, requests + repo.unpaid, repos_on_site)
            repo.pause, repo.unpaid = pacing.pause(watched.beat, *spent)
            repo.failures, repo.trouble = 0, None
        repo.mark, repo.ended_at = _mark(survey, watched), anyio.current_time()
        repo.is_running, repo.has_run = False, True
        self._box.changes.announce()

    async def _show_troubles(self, survey: Survey, known: list[Wait]) -> None:
        store, repos = self._box.store, self._repos.values()
        lost = [Trouble(each, "", store.clock() + _RETRY_SECONDS) for each in survey.errors]
        shown = {each.key for each in known if each.retry_at > store.clock()}
        for trouble in lost:
            if trouble.key not in shown:
                await async_store.write(store, troubles.show, trouble)
        # After a restart an item stays until every repo has been tried, or its alert would repeat.
        if all(each.has_run for each in repos):
            lasting = troubles.lasting([*lost, *(e.trouble for e in repos if e.trouble)])
            for key in {each.key for each in known} - lasting:
                await async_store.write(store, waits.end, key)


def _mark(survey: Survey, watched: Watched) -> object:
    return survey.config, [(e.id, e.task_id, e.pushed_commit, e.given_up) for e, _ in watched.pulls]


def _explained(where: ForgeRepo, error: Exception) -> ForgeError:
    is_expected = isinstance(error, PdxError | OSError)
    log.warning("failed", url=where.url, error=str(error), exc_info=None if is_expected else error)
    if isinstance(error, ForgeError):
        return error
    return BadReply(f"The box cannot follow {where.url}", str(error), "pdx daemon logs")
