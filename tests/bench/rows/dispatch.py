"""The dead time before an agent starts. It ends when the agent's first line reaches a pipe."""

import time
from functools import partial

from tests.bench.baselines import Spooler
from tests.bench.figures import against
from tests.bench.rig import Rig, queue
from tests.bench.timing import Broken, in_turns


def dispatch(size):
    with Rig() as rig:
        rig.open()
        repo = rig.repo_scope()
        steps = {
            "intake event sent, until Envy starts": partial(_intake, rig),
            "task completed, until the next role starts in a repo": partial(
                _hand_off, rig, capability="execute", scope_id=repo
            ),
            "task completed, until the same role starts again": partial(_hand_off, rig),
        }
        baselines = {}
        if Spooler.program:
            baselines["baseline: `tsp`, queued until started"] = partial(_spool, rig, Spooler(rig))
        samples = in_turns(size(30), {"B": rig.bare, **steps, **baselines})
    yield from (against(samples["B"], name, samples[name], 6, 2) for name in steps)
    yield from (against(samples["B"], name, samples[name]) for name in baselines)


def opening(size):
    def first_time():
        with Rig() as fresh:
            return _open(fresh)

    def again():
        seconds = _open(rig)
        rig.close()
        return seconds

    with Rig() as rig:
        steps = {"B": rig.bare, "again": again, "B too": rig.bare, "first": first_time}
        samples = in_turns(size(8), steps)
    bare = samples["B"] + samples["B too"]
    yield against(bare, "`pdx open --detach`", samples["again"], 150, 60)
    yield against(bare, "`pdx open --detach`, making a new box", samples["first"], 150, 60)


def _open(rig):
    return rig.command("pdx", "open", "--detach", entry_point="installed", warm=False).seconds


def _intake(rig):
    sent = time.time()
    if not (reply := rig.intake("The nightly build failed"))["ok"]:
        raise Broken(f"An intake event was refused: {reply}")
    started, _ = rig.hear("started")
    rig.hear("completed")
    rig.settle()
    return started - sent


def _hand_off(rig, **second):
    """Counts from the start of the completing transaction, so its commit is included."""
    with rig.store.write() as tx:
        first = queue(tx)
        queue(tx, after=[first], **second)
    rig.hear("started")
    started, _ = rig.hear("started")
    rig.hear("completed")
    rig.hear("completed")
    rig.settle()
    sql = "SELECT at FROM events WHERE task_id = ? AND type = 'task.completed'"
    return started - rig.value(sql, first)


def _spool(rig, spooler):
    sent = time.time()
    spooler.queue('echo spooled job >"$1"')
    return rig.hear("spooled")[0] - sent
