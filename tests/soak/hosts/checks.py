"""What must hold once the hosts' soak is over. Each check returns its complaints."""

import json
from collections import Counter

from tests.soak import checks


def given_up(box):
    """The runs that the box let go of while they were out of reach."""
    entries = map(json.loads, box.paths.log.read_text().splitlines())
    return {entry["data"]["run_id"] for entry in entries if entry["msg"] == "given up"}


def finishers(box):
    """The run that completed each of War's tasks, by the store."""
    rows = box.sql(
        """SELECT task_id, actor_run_id FROM events JOIN tasks t ON t.id = task_id
           WHERE type = 'task.completed' AND capability = 'execute'"""
    )
    return [(row["task_id"], row["actor_run_id"]) for row in rows]


def lost(box, repos, acknowledged):
    """Its file is on trunk, with the line of the run that finished it."""
    landed = {file.name: file.read_text() for repo in repos for file in repo.glob("task_*")}
    runs, complaints = dict(finishers(box)), []
    for task in acknowledged:
        if task not in runs:
            complaints.append(f"{task} is {box.task(task)['status']}")
        elif runs[task] not in landed.get(task, ""):
            complaints.append(f"what {runs[task]} committed for {task} is on no trunk")
    return complaints


def doubled(box, witness):
    artifacts = (row["title"] for row in box.sql("SELECT title FROM artifacts WHERE kind = 'note'"))
    counts = {
        "was completed": Counter(task for task, _ in finishers(box)),
        "was told complete": Counter(
            e["task"] for e in witness.notes if e["action"] == "completed"
        ),
        "was started": Counter(witness.runs_that("started")),
        "had its one call stored": Counter(artifacts),
    }
    return [
        f"{name} {what} {count} times"
        for what, found in counts.items()
        for name, count in found.items()
        if count > 1
    ]


def held_twice(box, witness):
    """A run that was given up may live on beside its heir, but must finish nothing."""
    fenced, last = given_up(box), {task: runs[-1].run for task, runs in witness.holders.items()}
    return [
        f"{earlier} was still alive when {later} claimed its task"
        for earlier, later in witness.overlaps
        if earlier not in fenced
    ] + [
        f"{run} completed {task} after {last[task]} had claimed it"
        for task, run in finishers(box)
        if last.get(task, run) != run
    ]


def left_on_hosts(machines, cluster):
    found = [f"the pod {name} is left" for name in cluster.pods()] if cluster else []
    for far in machines:
        found += [f"the process {each.pid} is left on {far.name}" for each in far.processes()]
        found += [
            f"{each} is left"
            for name in ("runs", "worktrees")
            for each in far.data.glob(f"{name}/*")
        ]
    return found


def all_of(box, witness, repos, acknowledged, machines, cluster):
    return {
        "every task is done, and its work is on trunk": lost(box, repos, acknowledged),
        "no run, call or completion is doubled": doubled(box, witness),
        "no task had two holders, by the witness": held_twice(box, witness),
        "no task had two holders, by the events": checks.shared_by_the_stores_account(box),
        "integrity_check and foreign_key_check are clean": checks.damage(box),
        "no pod, remote process or remote run is left": left_on_hosts(machines, cluster),
        "no process or session is left here": checks.leftovers(box),
    }
