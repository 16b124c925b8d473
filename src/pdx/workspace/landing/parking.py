"""Parking a landing that must wait, and letting it go on once the cause has gone."""

from dataclasses import replace
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.domain.launches import backoff
from pdx.domain.text import one_line, printable
from pdx.domain.timing import time_away
from pdx.store.db import Store
from pdx.store.graph import alerts
from pdx.store.landing import waits
from pdx.store.landing.waits import Cause, Wait
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git, locks
from pdx.workspace.landing import checking
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.local_trunk import following, moving
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

ALERT = "landing_waits"
# A cause that may pass by itself costs no model call and wakes nobody for this long.
ALERT_AFTER_SECONDS = 600
# The longest time between two looks at each cause.
_SLOWEST: dict[Cause, float] = {
    "checkout": 10,
    "behind": 30,
    "red_trunk": 30,
    "remote": 300,
    "refused": 900,
    "passing": 900,
    "settings": 3600,
}


def key(cause: Cause, repo: Path, settings: RepoSettings) -> str:
    # Folders of one repo share its checkout and its remote, but each may have its own check.
    own = f":{checking.check_mark(settings)}" if cause in ("red_trunk", "settings") else ""
    return f"landing:{cause}:{locks.key(git.main_checkout(repo))}{own}"


def begin(tx: Tx, scope_id: str, repo: Path, settings: RepoSettings, why: MustWait) -> Wait:
    """Record a cause, or that it is still there. `scope_id` is the repo's."""
    name = key(why.cause, repo, settings)
    fresh = Wait(
        name, scope_id, why.cause, "", "", "", "", None, since=tx.now, retry_at=tx.now, tries=0
    )
    wait = replace(
        waits.get(tx, name) or fresh,
        settings_mark=checking.mark(settings),
        trunk_commit=why.trunk_commit,
    )
    return _note(tx, wait, why)


def follow_remote(store: Store, scope_id: str, target: Target, settings: RepoSettings) -> None:
    """Work has reached the remote. The person's trunk follows, or the reason is recorded."""
    behind = following.follow(target)
    with store.write() as tx:
        waits.end(tx, key("remote", target.repo, settings))
        waits.overtake(tx, key("refused", target.repo, settings))
        if behind:
            begin(tx, scope_id, target.repo, settings, behind)
        else:
            waits.end(tx, key("behind", target.repo, settings))


def review(store: Store, config: Config) -> float | None:
    """Look at each cause that is due. Returns the seconds until the next is, if there is one."""
    moving.recover(config.paths)
    with store.read() as tx:
        unneeded, found = waits.unneeded(tx), _ours(tx)
    if not found:
        return None
    if unneeded:
        with store.write() as tx:
            waits.end_unneeded(tx)
    for wait in found:
        if wait.key not in unneeded:
            _review(store, config, wait)
    with store.read() as tx:
        return min((max(each.retry_at - tx.now, 0) for each in _ours(tx)), default=None)


def _ours(tx: Tx) -> list[Wait]:
    return [each for each in waits.listing(tx) if each.cause != "forge"]


def _note(tx: Tx, wait: Wait, why: MustWait | None) -> Wait:
    if why:
        title, detail = one_line(why.title, 200), printable(why.detail)
        wait = replace(wait, title=title, detail=detail, command=printable(why.command))
    # Landings that meet one cause together are one try.
    if _is_due(wait, tx.now):
        pause = backoff(1.0, wait.tries + 1, _SLOWEST[wait.cause])
        since = _began(wait, tx.now)
        wait = replace(wait, since=since, tries=wait.tries + 1, retry_at=tx.now + pause)
    waits.save(tx, wait)
    overdue = tx.now - wait.since >= ALERT_AFTER_SECONDS
    if wait.cause != "behind" and (overdue or (why and why.needs_person)):
        body = (
            f"{wait.title}. {wait.detail}\n\nLandings in that repo wait, and go on by themselves "
            f"once this is put right. None has failed, so replay nothing.\n\nRun: {wait.command}"
        )
        alerts.raise_alert(tx, ALERT, wait.title, body, key=wait.key)
    return wait


def _began(wait: Wait, now: float) -> float:
    """Its alert is for a cause that has lasted while the box ran, whatever the clock has done."""
    if wait.retry_at > now:
        return wait.since - (wait.retry_at - now)
    if wait.retry_at - wait.since >= ALERT_AFTER_SECONDS:
        return wait.since
    return min(wait.since + time_away(wait.retry_at, now), now)


def _is_due(wait: Wait, now: float) -> bool:
    # Further off than any pause, the clock has been set back.
    return not 0 < wait.retry_at - now <= _SLOWEST[wait.cause]


def _review(store: Store, config: Config, wait: Wait) -> None:
    with store.read() as tx:
        scope, parked, now = scopes.get(tx, wait.scope_id), waits.parked(tx, wait.key), tx.now
        records = [worktrees.landing(tx, task_id) for task_id in parked]
    directory = Path(scope.repo_path)
    settings = settings_for(config, directory)
    changed = checking.mark(settings) != wait.settings_mark
    if not changed and not _is_due(wait, now):
        return
    why, free = None, parked
    try:
        target = Target.of(config.paths, git.top_level(directory) or directory, settings)
        if wait.cause == "behind":
            why = following.follow(target) if target.remote else None
        elif parked and not changed:
            why, free = _look(target, wait, [each for each in records if each])
    except (PdxError, OSError):
        # The repo itself is in trouble. Hope meets that too, and says what it is.
        pass
    with store.write() as tx:
        if (latest := waits.get(tx, wait.key)) is None:
            return
        for task_id in set(free).intersection(waits.parked(tx, wait.key)):
            tasks.park(tx, task_id, None)
        seen_to_end = wait.cause == "behind" or (wait.cause == "checkout" and parked)
        if seen_to_end and why is None and latest == wait:
            waits.end(tx, wait.key)
        else:
            _note(tx, replace(latest, settings_mark=checking.mark(settings)), why)


def _look(
    target: Target, wait: Wait, parked: list[worktrees.Landing]
) -> tuple[MustWait | None, list[str]]:
    """The cause as it is now, if it can be seen, and the tasks that may try again."""
    everyone = [each.task_id for each in parked]
    if wait.cause == "checkout":
        return _look_at_checkout(target, parked)
    if wait.cause in ("remote", "red_trunk"):
        try:
            tip = target.fetch(git.QUICK)
        except MustWait as unreachable:
            return (unreachable if wait.cause == "remote" else None), []
        return None, (everyone if tip != wait.trunk_commit else [])
    return None, ([] if wait.cause == "settings" else everyone)


def _look_at_checkout(
    target: Target, parked: list[worktrees.Landing]
) -> tuple[MustWait | None, list[str]]:
    where = (target.paths, target.repo, target.name)
    if why := moving.obstacle(*where):
        return why, []
    tip, free = target.tip(), []
    for each in parked:
        ready = each.merge_commit if each.base_commit == tip else None
        if ready and (in_the_way := moving.obstacle(*where, (tip, ready))):
            why = why or in_the_way
        else:
            free.append(each.task_id)
    return why, free
