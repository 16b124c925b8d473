"""Keeps the tmux status line of the box's sessions saying what waits, moves and has landed."""

import math

import anyio

from pdx.domain.launches import Launch
from pdx.domain.roles import ESCALATE, HOPE
from pdx.domain.text import one_line
from pdx.domain.times import epoch
from pdx.hosts.tmux import Tmux
from pdx.store.records.events import DAY
from pdx.store.reports import outcomes
from pdx.store.supervision import approvals, launches
from pdx.supervisor.box import Box
from pdx.views.overview import needs_person, phrases

# A burst of commits costs one look.
_REST_SECONDS = 0.5
_TITLE_WIDTH = 24


async def keep_current(box: Box) -> None:
    tmux, shown = Tmux(box.paths, box.env), None
    while True:
        text, sessions, lapses_in = await anyio.to_thread.run_sync(_look, box)
        if (text, sessions) != shown:
            await anyio.to_thread.run_sync(tmux.show_status, text, abandon_on_cancel=True)
            shown = (text, sessions)
        await anyio.sleep(_REST_SECONDS)
        with anyio.move_on_after(lapses_in):
            await box.changes.wait()


def _look(box: Box) -> tuple[str, set[str], float]:
    """The text, the runs that have a session, and how soon time alone changes the text."""
    with box.store.read() as tx:
        total = len(needs_person.waiting(tx, box.config)) + needs_person.left_out(tx)
        asked = approvals.pending(tx)
        started = [each for each in launches.current(tx) if each.phase == "live"]
        landed = outcomes.landed(tx, tx.now - DAY)
    text = f"{total:,} waiting on you: pdx status" if total else "nothing waits on you"
    if asked:
        text = f"{phrases.count(len(asked), 'approval')}: pdx approve | {total:,} waiting on you"
    text += "".join(f" | {words}" for words in _under_way(started))
    if landed:
        text += f" | {len(landed):,} landed, last: {one_line(landed[-1].title, _TITLE_WIDTH)}"
    sessions = {each.run.id for each in started if each.run.mode == "hitl"}
    lapses = [
        *(each.expires_at for each in asked),
        *(epoch(each.at) + DAY + 1 for each in landed[:1]),
    ]
    return text, sessions, min(lapses, default=math.inf) - tx.now


def _under_way(started: list[Launch]) -> list[str]:
    """How far the work in hand has got: claimed by an agent, or with Hope for its check."""
    held = [each.run.agent for each in started if each.run.task_id and each.capability != ESCALATE]
    counts = {"at work": len(held) - held.count(HOPE), "landing": held.count(HOPE)}
    return [f"{number:,} {what}" for what, number in counts.items() if number]
