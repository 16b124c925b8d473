"""The merge queue: checking ahead against one at a time, and a large repo with no check."""

import time

from pdx.domain.records import SYSTEM_RUN
from pdx.store.records import scopes
from pdx.workspace import work
from tests.bench.box import BenchBox
from tests.bench.figures import Figure
from tests.bench.timing import Broken

_CHECK_SECONDS = 3


def landing(size):
    branches = max(size(20), 4)
    times = {parallel: _queue(branches, parallel) for parallel in (1, 4)}
    label = f"{branches} branches land, {_CHECK_SECONDS} s check"
    yield Figure(f"{label}, one at a time", seconds=[times[1]])
    yield Figure(
        f"{label}, `parallel = 4`", times[4] / times[1], "x serial", 0.35, None, [times[4]]
    )
    yield from _large(size(20_000))


def _queue(count, parallel):
    with BenchBox() as box:
        check = ["sleep", str(_CHECK_SECONDS)]
        box.write_config("supervisor.toml", {"landing": {"check": check, "parallel": parallel}})
        repo = box.repo()
        box.open_paused()
        add_branches(box, repo, count)
        return _land_all(box, repo, count)


def _large(files):
    with BenchBox() as box:
        repo, written = box.repo(), box.root / "written"
        for number in range(files):
            (folder := repo / f"part{number % 200}").mkdir(exist_ok=True)
            (folder / f"{number}.txt").write_text(f"{number}\n")
        (repo / ".gitattributes").write_text("part7/* filter=count\n")
        box.git(repo, "add", ".")
        box.git(repo, "commit", "-qm", "Many files")
        box.open_paused()
        whole = add_branches(box, repo, 1)
        # git runs this for each file of one folder that any checkout writes from here on.
        box.git(repo, "config", "filter.count.smudge", f"echo >> {written}; cat")
        written.touch()
        seconds = _land_all(box, repo, 1)
        yield Figure(f"baseline: one whole checkout of {files:,} files", seconds=[whole])
        label = f"a landing with no check in {files:,} files: untouched files written"
        yield Figure(label, len(written.read_text()), "files", 0, None, [seconds])


def add_branches(box, repo, count):
    """Each in a worktree of the person's, so that no agent is timed. Returns a checkout's time."""
    for number in range(count):
        path, began = box.root / f"branch{number}", time.perf_counter()
        box.git(repo, "worktree", "add", "-q", path)
        seconds = time.perf_counter() - began
        (path / f"change{number}").write_text("New.\n")
        box.git(path, "add", f"change{number}")
        box.git(path, "commit", "-qm", f"Change {number}")
        with box.store.write() as tx:
            scope = scopes.upsert(tx, "worktree", path, repo)
            wanted = {"title": f"Change {number}", "body": "Land it.", "capability": "land"}
            work.enqueue(
                tx, box.paths, run_id=SYSTEM_RUN, origin="person", scope_id=scope.id, **wanted
            )
    return seconds


def _land_all(box, repo, count):
    began = time.perf_counter()
    box.resume()
    left = (
        "SELECT count(*) FROM tasks WHERE capability = 'land' AND status NOT IN ('done', 'failed')"
    )
    box.wait(lambda: not box.value(left), "the landings", timeout=600)
    seconds = time.perf_counter() - began
    if len(list(repo.glob("change*"))) != count:
        raise Broken(f"Not every branch landed.\n{box.describe()[-4000:]}")
    return seconds
