"""Whether a repo is due a reading. Code decides, so that with nothing to read no model is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.budgets import Budgets
from pdx.config.sections.memory import Curator
from pdx.domain.errors import PdxError
from pdx.domain.records import Scope
from pdx.domain.roles import CURATOR
from pdx.domain.times import span, stamp
from pdx.harness import choosing
from pdx.store.curating import readings, troubles
from pdx.store.curating.troubles import Trouble
from pdx.store.graph import queue
from pdx.store.records import local_work, scopes, tasks
from pdx.store.records.events import DAY
from pdx.store.supervision import budgets, launches, pauses, spending
from pdx.store.transaction import Tx
from pdx.supervisor.obstacles import Capacity, why_waiting

# What is older than this is no guide to today's repo.
_LOOK_BACK = 30 * DAY
_MOST_TROUBLES = 500


@dataclass(frozen=True)
class Standing:
    """One repo's."""

    scope: Scope
    # What she waits for there. None if it is due.
    obstacle: str | None = None
    # When time alone removes that.
    until: float | None = None
    # All that no finished reading has covered, the newest first.
    unread: list[Trouble] = field(default_factory=list)


def waiting_work(tx: Tx) -> bool:
    """Whether a headless role has a task that it could start, given a slot."""
    runs = [each.run for each in launches.current(tx)]
    capacity = Capacity(tx.now, {it.key: it for it in pauses.active(tx)}, runs, len(runs) + 1)
    return any(
        role.mode == "afk" and not (role.curates or why_waiting(capacity, role, it.scope_id, None))
        for it in queue.ready(tx)
        for role in tx.rules.claimants(it.capability)
    )


def is_busy(tx: Tx) -> bool:
    """A session that only waits for the person keeps nobody busy."""
    running = (it.run.mode == "afk" or it.activity == "working" for it in launches.current(tx))
    return any(running) or waiting_work(tx)


def short_of_budget(tx: Tx, limits: Budgets) -> str | None:
    if stop := budgets.curator_reached(tx, limits):
        return f"{stop.describe(limits)} for today. To give her more: {stop.remedy(limits)}"
    # What she spends counts towards the day too, and must not be what stops other work.
    hers = spending.today_by(tx, CURATOR)
    today = spending.total_for(tx, "day", spending.local_day(tx.now))
    for unit in ("usd", "tokens"):
        left = getattr(limits, f"curator_{unit}") - (getattr(hers, unit) or 0)
        most = getattr(limits, f"day_{unit}")
        if most and (getattr(today, unit) or 0) + left >= most:
            return f"What is left of budgets.day_{unit} has no room for budgets.curator_{unit}."
    return None


def is_paused(tx: Tx) -> bool:
    return any(pauses.stops_all_launches(each.key) for each in pauses.active(tx))


def standings(tx: Tx, config: Config, env: Mapping[str, str]) -> list[Standing]:
    """Of each repo in which work has lately ended."""
    found = []
    for repo in troubles.repos_at_work(tx, stamp(tx.now - _LOOK_BACK)):
        scope = scopes.at(tx, repo) or Scope(scopes.id_of("repo", repo), "repo", repo)
        is_ours = Path(repo).is_relative_to(config.paths.user.resolve())
        if not (scope.archived_at or is_ours) and Path(repo).is_dir():
            found.append(_standing(tx, config, env, scope, repo))
    return found


def _standing(tx: Tx, config: Config, env: Mapping[str, str], scope: Scope, repo: str) -> Standing:
    settings, oldest = config.section(Curator), tx.now - _LOOK_BACK
    # A reading that came to nothing is not tried again. What it missed goes into the next one.
    tried, finished = readings.last(tx, scope.id), readings.last(tx, scope.id, finished=True)
    since = max(stamp(oldest), tried.created_at if tried else "")
    ended = troubles.work_ended(tx, repo, since, tried.task_id if tried else None)
    if ended < settings.after_tasks:
        more = settings.after_tasks - ended
        return Standing(scope, f"she waits for {more:,} more task{'s' * (more > 1)} to end.")
    if stirred := troubles.last_stirred(tx, repo, settings.quiet_seconds):
        settled = stirred + settings.quiet_seconds
        return Standing(scope, f"she waits for {span(settled - tx.now)} more of quiet.", settled)
    try:
        agent = config.agent(CURATOR, scope, Path(repo))
        options = choosing.candidates(tx, config, agent, scope, None, env)
    except PdxError as error:
        return Standing(scope, error.message)
    after = finished.through_seq if finished else 0
    unread = troubles.since(tx, repo, after, oldest, _MOST_TROUBLES)
    if not any(each.local for each in options):
        unread = [each for each in unread if not local_work.stays_local(tx, each.task_id)]
    if not unread or (tried and unread[0].seq <= tried.through_seq):
        return Standing(scope, "nothing new has gone wrong.")
    return Standing(scope, unread=unread)


def in_words(tx: Tx, config: Config, env: Mapping[str, str]) -> list[str]:
    if not config.section(Curator).enabled:
        return ["The curator is off. Turn her on with `enabled = true` under [curator]."]
    if under_way := tasks.open_readings(tx):
        return [f"The curator's reading {it} is {tasks.get(tx, it).status}." for it in under_way]
    if short := short_of_budget(tx, config.section(Budgets)):
        return [short]
    ready = "resumed" if is_paused(tx) else "idle"
    return [
        f"In {each.scope.canonical_path}: {each.obstacle or f'she reads once the box is {ready}.'}"
        for each in standings(tx, config, env)
    ] or ["The curator has nothing to read, as no work has ended in a repo."]
