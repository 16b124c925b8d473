"""The daemon's part: queue a reading when one is due, and end one that is in the way."""

from math import inf

import anyio

from pdx.config.sections.budgets import Budgets
from pdx.config.sections.memory import Curator
from pdx.curator import brief, due
from pdx.store.curating import readings
from pdx.store.records import local_work, scopes, tasks
from pdx.store.supervision import budgets, launches
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box

# Changes come in bursts, and one look serves them all.
_BETWEEN_LOOKS = 0.5


async def serve(box: Box) -> None:
    while True:
        seconds = await anyio.to_thread.run_sync(look, box, abandon_on_cancel=True)
        await anyio.sleep(_BETWEEN_LOOKS)
        with anyio.move_on_after(seconds):
            await box.changes.wait()


def look(box: Box) -> float:
    """Returns how long it is until time alone changes anything."""
    config = box.config
    is_on = config.section(Curator).enabled
    with box.store.read() as tx:
        under_way = tasks.open_readings(tx)
        must_stop = under_way and (not is_on or _is_in_the_way(tx, box.settings.max_afk))
    if must_stop:
        why = "She made room for other work." if is_on else "She was turned off."
        with box.store.write() as tx:
            for task_id in under_way:
                readings.abandon(tx, task_id, why, gives_way=True)
    return _start_one(box) if is_on and not under_way else inf


def _is_in_the_way(tx: Tx, max_afk: int) -> bool:
    """She has a slot that other work needs, or shares a local model's server with it."""
    runs = [it.run for it in launches.current(tx) if it.run.mode == "afk" and not it.remote]
    hers = [run for run in runs if tasks.is_reading(tx, run.task_id)]
    shares = any(run.is_local for run in hers) and sum(run.is_local for run in runs) > 1
    return bool(hers) and (shares or (len(runs) >= max_afk and due.waiting_work(tx)))


def _start_one(box: Box) -> float:
    config = box.config
    with box.store.read() as tx:
        if due.is_busy(tx) or due.is_paused(tx):
            return inf
        standings = due.standings(tx, config, box.env)
        first = next((each for each in standings if each.obstacle is None), None)
        if first is None:
            return min((each.until - tx.now for each in standings if each.until), default=inf)
        if due.short_of_budget(tx, config.section(Budgets)):
            return budgets.midnight_after(tx.now) - tx.now
        told = brief.compose(tx, config, first.scope, first.unread)
    with box.store.write() as tx:
        if not (due.is_busy(tx) or tasks.open_readings(tx)):
            scope = scopes.find(tx, first.scope.id) or scopes.upsert(
                tx, "repo", first.scope.canonical_path
            )
            task = readings.begin(tx, scope, told.title, told.body, first.unread[0].seq, told.cited)
            # It quotes these, so it stays on local models if one of them does.
            local_work.carry_on(tx, task.id, list(told.cited))
    return inf
