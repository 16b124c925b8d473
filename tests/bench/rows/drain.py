"""Many claimers at one queue, each call a whole process."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.bench.baselines import Spooler
from tests.bench.box import BenchBox
from tests.bench.figures import Figure
from tests.bench.timing import Broken

CLAIMERS = 8
# Each kind of drain is cut into this many parts, which take turns.
_PARTS = 2


def drain(size):
    tasks = size(2000)
    with BenchBox() as closed, BenchBox() as box:
        closed.init()
        box.open_paused()
        cold = _Drain(closed, entry_point="installed", warm=False)
        warm = {
            entry_point: _Drain(box, entry_point=entry_point) for entry_point in box.entry_points
        }
        for _ in range(_PARTS):
            cold.run(size(48) // _PARTS)
            for each in warm.values():
                each.run(tasks // _PARTS)
        spooled = Spooler.program and _spooled(Spooler(box, CLAIMERS), tasks // 4)
    label = f"{CLAIMERS} claimers, {cold.tasks} tasks, box closed"
    yield Figure(label, cold.rate, "tasks/s", seconds=cold.calls)
    for entry_point, each in warm.items():
        label = f"{CLAIMERS} claimers, {each.tasks:,} tasks, {entry_point}: {each.rate:.0f} tasks/s"
        yield Figure(label, each.rate / cold.rate, "x cold", 10, 30, each.calls, True)
    if spooled:
        yield Figure(f"baseline: `tsp`, {CLAIMERS} slots, nothing on disk", spooled, "tasks/s")


class _Drain:
    def __init__(self, box, **options):
        self._rig, self._options = box, options
        self._idle_runs = [box.register() for _ in range(CLAIMERS)]
        self.tasks, self.calls, self._seconds = 0, [], 0.0

    @property
    def rate(self):
        return self.tasks / self._seconds

    def run(self, count):
        queued = self._rig.queue(count)
        began = time.perf_counter()
        with ThreadPoolExecutor(CLAIMERS) as pool:
            taken = list(pool.map(self._take, range(count)))
        self.tasks += count
        self._seconds += time.perf_counter() - began
        if sorted(taken) != sorted(queued):
            raise Broken("A task was claimed twice, or never.")
        if self._rig.value("SELECT count(*) FROM tasks WHERE status != 'done' OR attempts != 1"):
            raise Broken("The store does not show each task as claimed once and done.")

    def _take(self, _):
        """Claim and complete one task. Any failure, a lock error included, breaks the run."""
        run_id = self._idle_runs.pop()
        claim, completion = self._rig.claim(run_id, **self._options)
        complete = self._rig.command("pithos", *completion, **self._options)
        self.calls += [claim.seconds, complete.seconds]
        self._idle_runs.append(run_id)
        return completion[2]


def _spooled(spooler, count):
    began = time.perf_counter()
    with ThreadPoolExecutor(CLAIMERS) as pool:
        list(pool.map(partial(spooler.call, "-f", "-n"), ["true"] * count))
    return count / (time.perf_counter() - began)
