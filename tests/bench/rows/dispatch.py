"""The dead time before an agent starts. It ends when the agent's first line reaches a pipe."""

import time
from functools import partial

from tests.bench.baselines import Spooler
from tests.bench.box import BenchBox, queue
from tests.bench.figures import against
from tests.bench.timing import Broken, in_turns


def dispatch(size):
    with BenchBox() as box:
        box.open()
        repo = box.repo_scope()
        steps = {
            "intake event sent, until Envy starts": partial(_intake, box),
            "task completed, until the next role starts in a repo": partial(
                _hand_off, box, capability="execute", scope_id=repo
            ),
            "task completed, until the same role starts again": partial(_hand_off, box),
        }
        baselines = {}
        if Spooler.program:
            baselines["baseline: `tsp`, queued until started"] = partial(_spool, box, Spooler(box))
        samples = in_turns(size(30), {"B": box.bare, **steps, **baselines})
    yield from (against(samples["B"], name, samples[name], 6, 2) for name in steps)
    yield from (against(samples["B"], name, samples[name]) for name in baselines)


def opening(size):
    def first_time():
        with BenchBox() as fresh:
            return _open(fresh)

    def again():
        seconds = _open(box)
        box.close()
        return seconds

    with BenchBox() as box:
        steps = {"B": box.bare, "again": again, "B too": box.bare, "first": first_time}
        samples = in_turns(size(8), steps)
    bare = samples["B"] + samples["B too"]
    yield against(bare, "`pdx open --detach`", samples["again"], 60, 40)
    yield against(bare, "`pdx open --detach`, making a new box", samples["first"], 60, 40)


def _open(box):
    return box.command("pdx", "open", "--detach", entry_point="installed", warm=False).seconds


def _intake(box):
    sent = time.time()
    if not (reply := box.intake("The nightly build failed"))["ok"]:
        raise Broken(f"An intake event was refused: {reply}")
    started, _ = box.hear("started")
    box.hear("completed")
    box.settle()
    return started - sent


def _hand_off(box, **second):
    """Counts from the start of the completing transaction, so its commit is included."""
    with box.store.write() as tx:
        first = queue(tx)
        queue(tx, after=[first], **second)
    box.hear("started")
    started, _ = box.hear("started")
    box.hear("completed")
    box.hear("completed")
    box.settle()
    sql = "SELECT at FROM events WHERE task_id = ? AND type = 'task.completed'"
    return started - box.value(sql, first)


def _spool(box, spooler):
    sent = time.time()
    spooler.queue('echo spooled job >"$1"')
    return box.hear("spooled")[0] - sent
