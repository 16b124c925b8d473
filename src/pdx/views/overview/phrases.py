"""The phrases and the grouping that the terminal and the page share."""

import os
import re
import time
from collections.abc import Iterable

from pdx.domain.records import HELD
from pdx.domain.roles import VERIFY
from pdx.domain.text import both_ends, one_line
from pdx.domain.times import epoch, span
from pdx.store.reports.overview import MOST_COUNTED
from pdx.store.supervision.spending import SpentShape
from pdx.views.overview.lamps import NOT_STARTED, ONLY_CLAIMED
from pdx.views.overview.shapes import (
    Agent,
    Moment,
    Overview,
    Row,
)

# Most urgent first.
TONES = ("waiting", "moving", "broken", "stuck", "planned", "done", "cancelled")
_STATES = {"waiting": "waits on a decision", "starting": "starting", "unobserved": "holds it"}

# In a cause, it stands before the end of a log.
GAP = " … "
# Hope's last paragraph, on mending a change by hand. It would hide the line that failed.
_ADVICE = re.compile(r"\n\n(Run `git |She read \w{12} .*\n\nIf she is wrong)[^\n]*\Z")
# What Doubt's verdict makes of a change.
VERDICTS = {"passed": "verified", "rejected": "rejected", "overruled": "overruled"}


def tone(row: Row) -> str:
    """One of TONES."""
    status, run = row["status"], row["run"]
    if status in HELD:
        return "waiting" if run and run["state"] == "waiting" else "moving"
    if status == "queued":
        return "stuck" if (row["why"] or "").startswith("stuck") else "planned"
    if (verdict := row.get("verification")) and verdict["task_id"] == row["id"]:
        # Not "broken", which would keep an old rejection ahead of what waits on a full screen.
        return "done" if verdict["verdict"] == "passed" else "cancelled"
    return status if status in ("done", "cancelled") else "broken"


def title(row: Row) -> str:
    """The priority comes first, where a narrow screen does not cut it off."""
    return f"[priority {row['priority']}] {row['title']}" if "priority" in row else row["title"]


def state(row: Row, now: str) -> str:
    """What a row is doing, in a few words."""
    if row["status"] == "queued" or (row["status"] in HELD and row["why"]):
        return str(row["why"])
    if row["status"] in HELD:
        if not (run := row["run"]):
            return row["status"]
        return activity(run, now) + ", confined" * run.get("confined", False)
    ended = f" {age(row['completed_at'], now)} ago" if row["completed_at"] else ""
    # Before the time, which a narrow screen cuts off.
    status, notes = row["status"].replace("_", " "), ["unchecked"] * row.get("unchecked", False)
    if (verdict := row.get("verification")) and row["capability"] == VERIFY:
        status = verdict["verdict"]
    elif verdict:
        notes.append(VERDICTS[verdict["verdict"]])
    return ", ".join([status, *notes]) + "," * bool(notes and ended) + ended


def progress(row: Row) -> str:
    """The lamps in words, less what the row's state already says."""
    return "" if row["progress"] in (NOT_STARTED, ONLY_CLAIMED) else row["progress"]


def activity(run: Agent, now: str) -> str:
    # Early, where a narrow screen does not cut it off.
    who = f"{run['agent']} on {run['host']}" if "host" in run else run["agent"]
    if "in_place_of" in run:
        who += f" ({run['harness']})"
    if run.get("out_of_reach"):
        return f"{who} out of reach"
    if run["state"] == "idle":
        return f"{who} idle since {clock(run['since'], now)}"
    if run["state"] == "working":
        return f"{who} working {span(run['duration_seconds'])}"
    return f"{who} {_STATES.get(run['state'], run['state'])}"


def age(moment: str, now: str) -> str:
    return span(epoch(now) - epoch(moment))


def clock(moment: str, now: str | None = None) -> str:
    """Local time. It has the date too, unless it is the same day as `now`."""
    local = time.localtime(epoch(moment))
    same_day = now is not None and local[:3] == time.localtime(epoch(now))[:3]
    return time.strftime("%H:%M" if same_day else "%Y-%m-%d %H:%M:%S", local)


def money(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def spent(cost: SpentShape) -> str:
    """A sum of runs. It says how many are missing from it."""
    if not cost["runs"]:
        return money(0)
    unpriced = cost["unpriced_runs"] if cost["usd"] is not None else 0
    return money(cost["usd"]) + f" + {count(unpriced, 'unpriced run')}" * bool(unpriced)


def lately(view: Overview) -> str:
    """Today's cost, and the last 24 hours' where that says more, as it does after midnight."""
    day, recent = view["today"], view["last_24h"]
    if recent["usd"] is None or money(recent["usd"]) == money(day["usd"]):
        return today(day)
    return f"{spent(recent)} in 24h" + (f", {money(day['usd'])} today" if day["usd"] else "")


def today(spent: SpentShape) -> str:
    if spent["usd"] is None:
        return "cost today unknown" if spent["runs"] else "no cost reported today"
    unpriced = f" + {count(spent['unpriced_runs'], 'unpriced run')}" * bool(spent["unpriced_runs"])
    return f"{money(spent['usd'])}{unpriced} today"


def cause(reason: str) -> str:
    """Why a task broke, in one line. A reason may quote a log, whose end says most."""
    first, _, rest = _ADVICE.sub("", both_ends(reason, 4000).strip()).partition("\n")
    if not (end := one_line(rest)):
        return both_ends(one_line(first), 300, GAP)
    return f"{one_line(first, 100)}{GAP}{end[-200:].lstrip()}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def finished_count(view: Overview) -> str:
    number = view["counts"]["finished"]
    return f"{number:,}{'+' * (number == MOST_COUNTED)}"


def place(path: str | None) -> str:
    """A path as a person would type it."""
    if path is None:
        return "global"
    home = os.path.expanduser("~")
    return one_line("~" + path.removeprefix(home) if path.startswith(home + "/") else path)


def residents(view: Overview) -> list[str]:
    return [
        f"{run['agent']} is here" if run["state"] == "unobserved" else activity(run, view["at"])
        for run in view["residents"]
    ]


def pruning(view: Moment) -> list[str]:
    """The warning that a rewind needs, if it needs one."""
    if not (view["replay"] and view["pruned_before"]):
        return []
    before = clock(view["pruned_before"])
    return [f"Events before {before} were pruned, so this replay may be incomplete."]


def notes(view: Overview, clash_mark: str = "") -> list[str]:
    """What is worth knowing, and needs no answer."""
    found = notes_with_commands(view, clash_mark)
    return [f"{note} Run: {command}" if command else note for note, command in found]


def notes_with_commands(view: Overview, clash_mark: str) -> list[tuple[str, str | None]]:
    behind = [
        (f"{one_line(each['title'])}. {one_line(each['detail'], 100)}", one_line(each["command"]))
        for each in view["trunks_behind"]
    ]
    found = pruning(view)
    # A worktree that is kept for a broken task is no news beside that task's alert.
    named = {
        word for item in view["waiting"] for word in item["command"].split() if "task_" in word
    }
    # Nor is one beside its pull request.
    named |= {each["url"] for each in view["pull_requests"]}
    found += [
        f"{clash_mark}{len(each['run_ids'])} live runs wrote {place(each['path'])}"
        for each in view["clashes"]
    ]
    # One cause may pause both a harness and the resident role that runs on it.
    found += dict.fromkeys(
        f"Paused until {clock(each['until'], view['at'])}: {each['reason']}"
        for each in view["pauses"]
        if each["until"]
    )
    found += [
        f"Kept worktree {os.path.basename(each['path'])}: {each['reason']}"
        for each in view["kept_worktrees"]
        if named.isdisjoint((each["reason"] or "").split())
    ]
    if unread := view["unread_messages"]:
        found.append("Unread messages: " + ", ".join(f"{n} for {who}" for who, n in unread.items()))
    if scheduled := view["scheduled"]:
        soonest = (f"{each['name']} at {clock(each['next_at'], view['at'])}" for each in scheduled)
        found.append(f"Scheduled: {', '.join(soonest)}")
    return [*behind, *((one_line(note, 500), None) for note in found)]


def grouped(rows: Iterable[Row]) -> dict[str | None, list[list[Row]]]:
    """By repo, then by chain. What moves comes first, and a chain stays in its own order."""
    repos: dict[str | None, dict[str, list[Row]]] = {}
    for row in sorted(rows, key=lambda row: row["seq"]):
        repos.setdefault(row["repo"], {}).setdefault(row["chain_id"], []).append(row)
    return {
        repo: sorted(repos[repo].values(), key=lambda chain: min(map(urgency, chain)))
        for repo in sorted(repos, key=lambda repo: (repo is None, repo))
    }


def urgency(row: Row) -> int:
    return TONES.index(tone(row))
