"""What the sandbox adds to a launch in a new worktree, with the making of the private clone."""

from functools import partial
from statistics import median

from tests.bench.box import BenchBox
from tests.bench.figures import Figure, against
from tests.bench.timing import in_turns
from tests.support import sandboxes

_FILES = 50


def launch(size):
    if reason := sandboxes.refusal():
        yield Figure(f"launch in the sandbox: not measured. {reason.strip()}")
        return
    with BenchBox() as plain, BenchBox() as confined:
        sandboxes.enable(confined, write=[confined.notes])
        steps = {"B": plain.bare}
        for name, box in {"plain": plain, "confined": confined}.items():
            repo = small_repo(box)
            box.open()
            steps[name] = partial(_launch, box, repo)
        samples = in_turns(size(40), steps)
    label = "task queued, until War starts in a new worktree"
    yield against(samples["B"], label, samples["plain"])
    yield against(samples["B"], f"{label}, confined", samples["confined"])
    added = median(samples["confined"]) - median(samples["plain"])
    yield Figure("what the sandbox adds to that launch", added / median(samples["B"]), must=5)


def small_repo(box):
    repo = box.repo()
    for number in range(_FILES):
        (repo / f"module_{number}.py").write_text(f"NUMBER = {number}\n")
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-qm", "Add modules")
    return repo


def _launch(box, repo):
    """Counts from the start of the transaction that queues the task."""
    task = box.add("Retry a payment once", "--to", "execute", "--in", repo, "--worktree")
    started, _ = box.hear("started")
    box.hear("completed")
    box.wait(lambda: not box.sql("SELECT 1 FROM tasks WHERE status IN ('queued', 'claimed')"))
    box.settle()
    # Or its removal would share the cores with whatever is measured next.
    box.wait(lambda: not box.sql("SELECT 1 FROM worktrees WHERE state != 'removed'"))
    return started - box.value("SELECT min(at) FROM events WHERE task_id = ?", task)
