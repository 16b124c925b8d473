"""Many agents at once, and a box that has been open for long."""

import time

from pdx.cli.warm.pool import IDLE_SECONDS
from tests.bench import usage
from tests.bench.box import BenchBox, queue
from tests.bench.figures import Figure, against
from tests.bench.timing import Broken, clocked

_BATCH = 250


def fleet(size):
    count, bare, launches, closes = size(50), [], [], []
    with BenchBox("hold") as box:
        box.init()
        scopes = [box.repo_scope(f"repo-{number}") for number in range(count)]
        with box.store.write() as tx:
            for scope_id in scopes:
                queue(tx, "execute", scope_id)
        for number in range(size(4)):
            box.open_paused("--max-afk", count)
            # As in a box that has been used: the first call waits for the warm server.
            box.command("pdx", "status")
            alone = usage.megabytes(usage.own_processes(box))
            bare += [box.bare() for _ in range(10)]
            began = time.time()
            box.resume()
            launches.append(max(box.hear("started")[0] for _ in scopes) - began)
            for _ in scopes:
                box.hear("claimed")
            if number == 0:
                resting = list(_at_rest(box, size, count, alone))
            closes.append(clocked(box.close))
    yield against(bare, f"{count} agents in {count} repos, until all run", launches, 200, 50)
    yield against(bare, f"`pdx close` with {count} agents", closes)
    yield from resting


def _at_rest(box, size, count, alone):
    _let_workers_leave(box, size)
    processes = usage.own_processes(box)
    events = box.value("SELECT max(seq) FROM events")
    began, before = time.monotonic(), usage.cpu_seconds(processes)
    time.sleep(size(20))
    share = (usage.cpu_seconds(processes) - before) / (time.monotonic() - began)
    if box.value("SELECT max(seq) FROM events") != events:
        raise Broken("An idle box launched or woke an agent, or recorded something else.")
    yield Figure(f"idle with {count} agents", 100 * share, "% of a core", 0.5, 0.1)
    yield Figure("memory of an open box", alone, "MB", 90, 75)
    yield Figure("memory for each run", (usage.megabytes(processes) - alone) / count, "MB", 5, 1)


def kept(size):
    """Half hold a commit that has not landed, and half a file that is not committed."""
    count = size(100)
    with BenchBox() as box:
        box.init()
        repo = box.repo()
        for number in range(count):
            path = box.paths.worktrees / f"repo-work-{number:03}"
            box.git(repo, "worktree", "add", "-qb", f"pdx/work-{number:03}", path)
            (path / "work.txt").write_text("Work.\n")
            if number % 2:
                box.git(path, "add", ".")
                box.git(path, "commit", "-qm", "Work")
        box.open()
        judged = "SELECT count(*) FROM worktrees WHERE kept_reason IS NOT NULL"
        box.wait(lambda: box.value(judged) == count, "a first sweep", timeout=600)
        _let_workers_leave(box, size)
        processes = usage.own_processes(box)
        began, before = time.monotonic(), usage.cpu_seconds(processes)
        # Two sweeps, a minute apart.
        time.sleep(size(125))
        share = (usage.cpu_seconds(processes) - before) / (time.monotonic() - began)
    yield Figure(f"idle with {count} kept worktrees", 100 * share, "% of a core", 0.5, 0.1)


def growth(size):
    """Events arrive at the intake socket, and each Envy that is launched completes ten."""
    few, many, done, memory = size(1000), size(10_000), 0, {}
    with BenchBox("batch") as box:
        box.open()
        for target in (few, many):
            while done < target:
                done += _work(box, min(_BATCH, target - done))
            box.settle()
            _let_workers_leave(box, size)
            memory[target] = usage.megabytes(usage.own_processes(box))
    label = f"memory after {many:,} tasks, against {memory[few]:.0f} MB after {few:,}"
    yield Figure(label, memory[many] / memory[few], "x", 1.1, 1.02)


def _let_workers_leave(box, size):
    """A burst makes extra warm workers, which stay for a while."""
    box.command("pdx", "status")
    time.sleep(size(IDLE_SECONDS + 1))


def _work(box, count):
    for number in range(count):
        box.intake(f"Build {number} failed")
    for _ in range(count):
        box.hear("completed")
    return count
