"""What waits on a person now. Each item has a stable key and the one command that deals with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pdx.config.load import Config
from pdx.config.sections.budgets import Budgets
from pdx.domain.launches import Launch
from pdx.domain.records import HELD, Task
from pdx.domain.roles import ESCALATE
from pdx.domain.text import one_line
from pdx.domain.times import epoch, stamp
from pdx.store.graph import alerts
from pdx.store.landing import findings, held, pull_requests, waits
from pdx.store.records import local_work, runs, tasks
from pdx.store.reports import escalations
from pdx.store.supervision import approvals, budgets, launches, pauses
from pdx.store.transaction import Tx
from pdx.views.overview import remedies
from pdx.views.overview.agents import reports_activity
from pdx.views.overview.remedies import RESUME, Remedy
from pdx.views.overview.shapes import (
    Action,
    Wait,
    WaitKind,
)

REVIEW = "review"
MOST = 50
# An approval lapses and a dialog blocks a whole session, so those come first.
_ORDER = (
    "approval",
    "dialog",
    "pause",
    "budget",
    "alert",
    "landing",
    "held",
    "proposed",
    "escalation",
    "input",
    "review",
)
# The box tries again by itself after these too, but to no end until a person has acted.
_LASTING_REFUSALS = ("login", "model", "outdated")
_ANSWER_HER = Remedy("pdx attach", ())


@dataclass(frozen=True)
class Item:
    # The same for as long as the same thing waits. A pause shares the key of its Repair Alert.
    key: str
    kind: WaitKind
    # The id of the approval, task or run, or the key of the pause.
    id: str
    title: str
    since: float
    command: str
    detail: str = ""
    task: Task | None = None
    run_id: str | None = None
    alert_kind: str | None = None
    # Why the task of a Repair Alert broke.
    cause: str = ""
    target_task_id: str | None = None
    actions: tuple[Action, ...] = ()
    # The ids of the other approvals or alerts that have the same cause.
    also: tuple[str, ...] = ()
    also_titles: tuple[str, ...] = ()
    # Equal for those. Their commands differ only in the id that they end with.
    sameness: tuple[str, ...] | None = None

    def as_json(self, now: float) -> Wait:
        task = self.task
        return {
            "key": self.key,
            "kind": self.kind,
            "id": self.id,
            "title": self.title,
            "detail": self.detail,
            "cause": self.cause,
            "command": self.command,
            "since": stamp(self.since),
            "age_seconds": max(int(now - self.since), 0),
            "run_id": self.run_id,
            "task_id": task.id if task else None,
            "task_title": one_line(task.title, 300) if task else None,
            "chain_id": task.chain_id if task else None,
            "status": task.status if task else None,
            "capability": task.capability if task else None,
            "scope_id": task.scope_id if task else None,
            "attempts": task.attempts if task else None,
            "alert_kind": self.alert_kind,
            "target_task_id": self.target_task_id,
            "actions": list(self.actions),
            "also": list(self.also),
            "also_titles": list(self.also_titles),
        }


def waiting(tx: Tx, config: Config, most: int = MOST) -> list[Item]:
    """Most urgent first. Of queued escalations and of queued reviews, only the oldest `most`."""
    live = {each.run.id: each for each in launches.current(tx) if each.run.status == "live"}
    asked = list(_approvals(tx))
    due = [*_escalations(tx, config, most), *_reviews(tx, most)]
    covered = {item.run_id for item in (*asked, *due) if item.kind != "escalation"}
    found = {item.key: item for item in (*asked, *due, *_sessions(tx, live, covered), *_held(tx))}
    for stop in (*_stops(tx, config), *_landings(tx), *_findings(tx)):
        alert = found.get(stop.key)
        found[stop.key] = replace(alert, command=stop.command) if alert else stop
    items = sorted(found.values(), key=lambda item: (_ORDER.index(item.kind), item.since))
    return list(_one_for_each_cause(items))


def left_out(tx: Tx, most: int = MOST) -> int:
    """How many more wait than `waiting` returns."""
    capabilities = [ESCALATE, *([REVIEW] if _reviewer(tx) else [])]
    counts = (escalations.count_unclaimed(tx, each) for each in capabilities)
    return sum(max(count - most, 0) for count in counts)


def alike(tx: Tx, alert_id: str) -> list[str]:
    """An alert, and the others that wait for the same cause."""
    due = (each for each in escalations.due(tx, ESCALATE, MOST) if not alerts.is_retired(tx, each))
    causes = {each.id: remedies.sameness(tx, each) for each in due}
    same = causes.get(alert_id)
    return [id for id, cause in causes.items() if cause == same] if same else [alert_id]


def _one_for_each_cause(items: list[Item]) -> Iterator[Item]:
    causes: dict[object, list[Item]] = {}
    for item in items:
        causes.setdefault(item.sameness or item.key, []).append(item)
    for first, *others in causes.values():
        yield replace(
            first,
            title=f"({len(others) + 1:,} alike) " * bool(others) + first.title,
            command=" ".join([first.command, *(each.command.split()[-1] for each in others)]),
            also=tuple(each.id for each in others),
            also_titles=tuple(each.title for each in others),
        )


def _approvals(tx: Tx) -> Iterator[Item]:
    for each in approvals.pending(tx):
        yield Item(
            f"approval:{each.id}",
            "approval",
            each.id,
            f"{each.role} asks: {one_line(each.summary, 300)}",
            each.requested_at,
            f"pdx approve {each.id}",
            each.reason,
            tasks.get(tx, each.task_id) if each.task_id else None,
            each.run_id,
            sameness=approvals.sameness(tx, each),
        )


def _escalations(tx: Tx, config: Config, most: int) -> Iterator[Item]:
    for task in escalations.due(tx, ESCALATE, most):
        alert_kind = alerts.kind_of(tx, task.id)
        if alert_kind and alerts.is_retired(tx, task):
            continue
        # Only a daemon settles it, and the file may be mended while the box is closed.
        if alert_kind == "config_error" and not config.problem and not escalations.is_rewound(tx):
            continue
        remedy = remedies.of(tx, config, task, alert_kind) if alert_kind else _answer(tx, task)
        holder = runs.holder(tx, task.id) if task.status in HELD else None
        yield Item(
            f"task:{task.id}",
            "alert" if alert_kind else "escalation",
            task.id,
            one_line(task.title, 300),
            epoch(task.created_at),
            detail=f"{holder.agent} has taken it up." if holder else "",
            task=task,
            run_id=holder.id if holder else None,
            alert_kind=alert_kind,
            **vars(remedy),
        )


def _answer(tx: Tx, escalation: Task) -> Remedy:
    """Pandora cannot pass on what she may not read."""
    is_withheld = local_work.withholds_task(tx, escalation.id)
    return Remedy(f"pdx show {escalation.id}", ()) if is_withheld else _ANSWER_HER


def _reviewer(tx: Tx) -> str | None:
    return next((role.name for role in tx.rules.claimants(REVIEW) if role.mode == "hitl"), None)


def _reviews(tx: Tx, most: int) -> Iterator[Item]:
    reviewer = _reviewer(tx)
    for task in escalations.due(tx, REVIEW, most):
        holder = runs.holder(tx, task.id)
        if not (holder.mode == "hitl" if holder else reviewer):
            continue
        yield Item(
            f"task:{task.id}",
            "review",
            task.id,
            one_line(task.title, 300),
            escalations.due_since(tx, task),
            f"pdx attach {holder.id if holder else reviewer}",
            "" if holder else f"{reviewer} has not claimed it yet.",
            task,
            holder.id if holder else None,
        )


def _sessions(tx: Tx, live: dict[str, Launch], covered: set[str | None]) -> Iterator[Item]:
    for launch in live.values():
        run = launch.run
        if run.mode != "hitl":
            continue
        role = tx.rules.roles.get(run.agent)
        at_work = bool(run.task_id) and not (role and role.resident)
        task = tasks.get(tx, run.task_id) if run.task_id else None
        about = f": {one_line(task.title, 300)}" if task else ""
        kind: WaitKind = "input"
        if reports_activity(run) and launch.activity == "starting":
            kind, title = "dialog", f"{run.agent} has not begun, and may be at a first-run dialog"
        elif run.id in covered:
            continue
        elif launch.activity == "waiting" or (at_work and launch.activity == "idle"):
            title = f"{run.agent} waits for input{about}"
        elif at_work and not reports_activity(run):
            title = f"{run.agent} has a session for you{about}"
        else:
            continue
        since = launch.activity_since
        key, command = f"{kind}:{run.id}:{since:.3f}", f"pdx attach {run.id}"
        yield Item(key, kind, run.id, title, since, command, task=task, run_id=run.id)


def _stops(tx: Tx, config: Config) -> Iterator[Item]:
    """Pauses and budgets. They outlast their alerts, which Pandora may complete."""
    for pause in pauses.active(tx):
        cause = (pause.alert_key or "").removeprefix(f"{pause.key}:")
        if pause.until is None or cause.startswith(_LASTING_REFUSALS):
            alert = alerts.keyed(tx, pause.alert_key)
            key = f"task:{alert.id}" if alert else f"pause:{pause.key}:{pause.since:.3f}"
            title = one_line(alert.title if alert else pause.reason, 300)
            detail = pause.reason if pause.reason != title else ""
            yield Item(key, "pause", pause.key, title, pause.since, RESUME, detail)
    for stop in budgets.stops(tx):
        limits, alert = config.section(Budgets), alerts.keyed(tx, stop.key)
        yield Item(
            f"task:{alert.id}" if alert else stop.key,
            "budget",
            stop.key,
            stop.describe(limits),
            epoch(alert.created_at) if alert else tx.now,
            stop.remedy(limits),
        )


def _landings(tx: Tx) -> Iterator[Item]:
    """One for each cause that landings wait for. Most pass before they are worth an alert."""
    for wait in waits.listing(tx):
        if wait.cause != "behind":
            alert = alerts.keyed(tx, wait.key)
            key = f"task:{alert.id}" if alert else f"{wait.key}:{wait.since:.3f}"
            detail = one_line(wait.detail, 600)
            yield Item(key, "landing", wait.key, wait.title, wait.since, wait.command, detail)


def _findings(tx: Tx) -> Iterator[Item]:
    """One for each pull request, since one command gives War all that is held against it."""
    by_pull: dict[str, list[findings.Finding]] = {}
    for each in findings.waiting(tx):
        by_pull.setdefault(each.pull_id, []).append(each)
    for pull_id, found in by_pull.items():
        pull = pull_requests.get(tx, pull_id)
        land, alert = tasks.get(tx, pull.task_id), alerts.keyed(tx, pull.unmended_key)
        yield Item(
            f"task:{alert.id}" if alert else f"proposed:{pull_id}:{found[-1].key}",
            "proposed",
            land.id,
            one_line("; ".join(each.title for each in found), 300),
            found[0].since,
            f"pdx send-back {land.id}",
            one_line(pull.url, 300),
            land,
            cause=one_line(land.title.removeprefix(held.TITLE_PREFIX), 300),
        )


def _held(tx: Tx) -> Iterator[Item]:
    """A change that is sent back returns under another key, so the person is told again."""
    for each in held.listing(tx):
        land = each.task
        yield Item(
            f"held:{land.id}:{each.commit}",
            "held",
            land.id,
            one_line(each.title, 300),
            each.since,
            f"pdx land {land.id}",
            f"Read it first: pdx diff {land.id}",
            land,
            cause=", ".join(filter(None, ("checked" if each.checked else "unchecked", each.why))),
        )
