"""What each button and slash command does to the store. Each returns its words for the person."""

from pdx.domain.errors import Invalid
from pdx.domain.records import TERMINAL
from pdx.domain.text import one_line
from pdx.integrations.discord import limits, notices
from pdx.store import repair
from pdx.store.graph import alerts
from pdx.store.records import tasks
from pdx.store.supervision import approvals, launches
from pdx.store.transaction import Tx
from pdx.supervisor import requests
from pdx.supervisor.box import Box
from pdx.views.overview import screen
from pdx.views.overview.source import Source


def press(tx: Tx, custom_id: str, who: str) -> str:
    action, _, subject = custom_id.partition(":")
    if action not in notices.LABELS:
        raise Invalid("This box has no such button.")
    if action in ("replay", "dismiss"):
        return _settle(tx, action, subject, who)
    approval = approvals.decide(
        tx,
        approvals.get(tx, subject).id,
        approve=action != "deny",
        always=action == "always",
        by="discord",
    )
    return f"{approval.id} is {approval.status}."


def _settle(tx: Tx, action: str, alert_id: str, who: str) -> str:
    alert = tasks.get(tx, alert_id)
    # An old button must not act on a later failure of the same task.
    if alert.status in TERMINAL or not alerts.kind_of(tx, alert.id):
        raise Invalid(f"{alert.id} no longer waits: it is {alert.status}. See /status.")
    if action == "dismiss":
        alerts.dismiss(tx, alert, f"Dismissed by {who} on Discord.")
        return f"Dismissed {alert.id}."
    if (target := notices.broken_task(tx, alert.id)) is None:
        raise Invalid(f"{alert.id} has no broken task to replay. See /status.")
    repair.replay_by_person(tx, target, f"Replayed by {who} on Discord.")
    return f"Requeued {target}."


def stop(tx: Tx, which: str, who: str, reason: str) -> str:
    run = requests.named(tx, which)
    if isinstance(run, str):
        of_role = [
            e.run for e in launches.current(tx) if (e.run.agent, e.run.status) == (run, "live")
        ]
        if len(of_role) != 1:
            raise Invalid(f"{run} has {len(of_role)} live runs. Pick one from the list.")
        run = of_role[0]
    requests.kill(tx, run, f"Stopped by {who} on Discord. {reason}".strip())
    return f"Stopped {run.id} ({run.agent})." + (
        f" {run.task_id} has failed." if run.task_id else ""
    )


def runs_like(tx: Tx, typed: str) -> dict[str, str]:
    """The label of each live run that fits, by its id."""
    found = {}
    for run in (each.run for each in launches.current(tx) if each.run.status == "live"):
        title = tasks.get(tx, run.task_id).title if run.task_id else "holds no task"
        label = one_line(f"{run.agent} {run.id}: {title}")
        if typed.lower() in label.lower():
            found[run.id] = label
    return dict(list(found.items())[: limits.CHOICES])


def status(box: Box) -> str:
    view = Source(box.paths, box.store).overview()
    return "\n".join(
        line.plain for line in screen.draw(view, limits.SCREEN_COLUMNS, limits.SCREEN_LINES)
    )
