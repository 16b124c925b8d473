"""What must hold once a soak is over. Each check returns its complaints."""

import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import suppress

import psutil


def notes_dir(box):
    return box.root / "notes"


def notes(box, *actions):
    """What the agents wrote down themselves."""
    log = notes_dir(box) / "agents.jsonl"
    entries = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
    return [entry for entry in entries if not actions or entry["action"] in actions]


def lost_tasks(box, acknowledged):
    status = {row["id"]: row["status"] for row in box.sql("SELECT id, status FROM tasks")}
    # An alert that has been dealt with no longer stands for its task.
    named = " ".join(alert["body"] for alert in box.alerts() if alert["status"] != "done")
    return [
        f"{task} was acknowledged, but is {status.get(task, 'missing')} and in no open alert"
        for task in acknowledged
        if task not in status or (status[task] != "done" and task not in named)
    ]


def lost_or_doubled_completions(box):
    stored = box.sql("SELECT task_id FROM events WHERE type = 'task.completed'")
    stored = Counter(row["task_id"] for row in stored)
    told = Counter(entry["task"] for entry in notes(box, "completed"))
    return [
        f"{task} has {stored[task]} completions in the store, and {told[task]} acknowledged"
        for task in stored | told
        if stored[task] != 1 or told[task] > 1
    ]


def shared_by_the_agents_account(box):
    """A lock that was still held, or an agent heard from after its successor had claimed."""
    complaints, holders = [], defaultdict(list)
    for entry in notes(box, "claimed", "found another holder", "finishing", "completed"):
        task, run = entry["task"], entry["run"]
        if entry["action"] == "claimed":
            holders[task].append(run)
        elif entry["action"] == "found another holder":
            complaints.append(f"{run} claimed {task} while a process of an earlier run lived")
        elif holders[task][-1] != run:
            complaints.append(f"{run} still worked on {task} after {holders[task][-1]} claimed it")
    return complaints


def shared_by_the_stores_account(box):
    """A claim while an earlier holder had neither let go nor exited."""
    complaints, holder, exited = [], {}, set()
    for event in box.sql("SELECT * FROM events ORDER BY seq"):
        task, run = event["task_id"], event["run_id"] or event["actor_run_id"]
        if event["type"] == "run.exited":
            exited.add(run)
        elif event["type"] in ("task.completed", "task.failed"):
            holder.pop(task, None)
        elif event["type"] == "task.claimed":
            if task in holder and holder[task] not in exited:
                complaints.append(f"{run} claimed {task} before {holder[task]} had exited")
            holder[task] = run
    return complaints


def damage(box):
    try:
        found = [row["integrity_check"] for row in box.sql("PRAGMA integrity_check")]
        dangling = box.sql("PRAGMA foreign_key_check")
    except sqlite3.DatabaseError as error:
        return [f"integrity_check: {error}"]
    return [f"integrity_check: {line}" for line in found if line != "ok"] + [
        f"foreign_key_check: {row}" for row in dangling
    ]


def leftovers(box):
    found = [f"the session {name} is left" for name in box.sessions()]
    for process in box.processes():
        with suppress(psutil.Error):
            found.append(f"the process {process.pid} is left: {' '.join(process.cmdline())}")
    unended = box.sql("SELECT run_id FROM launches WHERE phase != 'gone'")
    return found + [f"{row['run_id']} is still on record as running" for row in unended]


def unconfined_runs(box):
    headless = {row["id"] for row in box.sql("SELECT id FROM runs WHERE mode = 'afk'")}
    seen = {entry["run"] for entry in notes(box, "saw the store")}
    return [f"{run} could see the store" for run in sorted(seen & headless)]


def lost_commits(box, repos):
    landed = {name for repo in repos for name in box.git(repo, "ls-files").split()}
    return [
        f"what {entry['run']} committed for {entry['task']} is on no trunk"
        for entry in notes(box, "committed")
        if entry["run"] not in landed
    ]


def of_the_sandbox(box, repos):
    return {
        "no headless agent could see the store": unconfined_runs(box),
        "every commit made in a clone has landed": lost_commits(box, repos),
    }


def all_of(box, acknowledged):
    return {
        "every acknowledged task is done or in an alert": lost_tasks(box, acknowledged),
        "no completion is lost or doubled": lost_or_doubled_completions(box),
        "no task had two holders, by the agents' locks and logs": shared_by_the_agents_account(box),
        "no task had two holders, by the events": shared_by_the_stores_account(box),
        "integrity_check and foreign_key_check are clean": damage(box),
        "no process or session is left": leftovers(box),
    }
