"""What the box adds to Kubernetes' own start of a pod, with the sending of a small repo."""

import itertools
import time
from functools import partial
from statistics import median

from pdx.config.load import effective
from pdx.remote import places
from pdx.remote.kubernetes import manifest, states
from pdx.remote.kubernetes.namespace import Namespace
from tests.bench.box import BenchBox
from tests.bench.figures import Figure
from tests.bench.rows.sandbox import small_repo
from tests.bench.timing import in_turns
from tests.support.hosts import cluster as clusters

# The node is this machine, so it has the same clock.
_AGENT = """\
date +%s.%N
pithos task claim --scope "$PITHOS_SCOPE_ID" --capability execute && pithos task complete
"""


def launch(size):
    if reason := clusters.refusal():
        yield Figure(f"launch in a pod: not measured. {reason.strip()}")
        return
    agent = {"kind": "command", "argv": ["sh", "-c", _AGENT]}
    with clusters.borrowed() as cluster, BenchBox(**agent) as box:
        box.write_config("supervisor.toml", {"hosts": {"pods": cluster.table(roles=["war"])}})
        repo = small_repo(box)
        box.open()
        steps = {
            "bare": partial(_bare, box, cluster, itertools.count()),
            "box": partial(_launch, box, cluster, repo),
        }
        samples = in_turns(size(20), steps)
    labels = {
        "bare": "baseline: a pod that only sleeps, submitted until it is reported running",
        "box": "task queued, until War starts in a new worktree in a pod",
    }
    yield from (Figure(label, seconds=samples[name]) for name, label in labels.items())
    added = median(samples["box"]) - median(samples["bare"])
    yield Figure("what the box adds to the start of a pod", added, "s", must=1)


def _bare(box, cluster, numbers):
    place = places.named(effective(box.paths), "pods")
    pod = manifest.build(place, "")
    pod["metadata"] = {"name": (name := f"bare-{next(numbers)}")}
    pod["spec"]["containers"][0]["command"] = ["sleep", "600"]
    namespace = Namespace(place.settings, box.env)
    began = time.perf_counter()
    namespace.create(pod)
    with namespace.watch(name) as events:
        next(event for event in events if event and not states.delay(event["object"]))
    seconds = time.perf_counter() - began
    cluster.delete_pod(name, grace=1)
    cluster.wait_for_no_pods()
    return seconds


def _launch(box, cluster, repo):
    """Counts from the start of the transaction that queues the task."""
    task = box.add("Retry a payment once", "--to", "execute", "--in", repo, "--worktree")
    box.wait_for_task(task, "done")
    box.settle()
    box.wait(lambda: not box.sql("SELECT 1 FROM worktrees WHERE state != 'removed'"))
    cluster.wait_for_no_pods()
    events = box.sql("SELECT * FROM events WHERE task_id = ? ORDER BY seq", task)
    [run_id] = (each["actor_run_id"] for each in events if each["type"] == "task.completed")
    return float(box.paths.run_files(run_id).stdout.read_text().split()[0]) - events[0]["at"]
