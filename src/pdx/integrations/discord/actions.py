"""What each button and slash command does to the store. Each returns its words for the person."""

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.integrations.discord import limits, notices
from pdx.store import alert_answers
from pdx.store.records import tasks
from pdx.store.supervision import approvals, launches
from pdx.store.transaction import Tx
from pdx.supervisor import requests
from pdx.supervisor.box import Box
from pdx.views.overview import needs_person, screen
from pdx.views.overview.source import Source
from pdx.workspace.changes import deciding


def press(tx: Tx, custom_id: str, who: str) -> str:
    action, _, subject = custom_id.partition(":")
    if action not in notices.LABELS or action == "land":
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
    """One post stands for all the alerts that have its cause."""
    alike = needs_person.alike(tx, alert_answers.open_alert(tx, alert_id).id)
    if action == "dismiss":
        done = [alert_answers.dismiss(tx, id, f"Dismissed by {who} on Discord.") for id in alike]
    else:
        done = [alert_answers.replay(tx, id, f"Replayed by {who} on Discord.") for id in alike]
    verb = "Dismissed" if action == "dismiss" else "Requeued"
    return f"{verb} {', '.join(task.id for task in done)}."


def land(box: Box, alert_id: str) -> str:
    """Apart from `press`, since it runs git, which no transaction may wait for."""
    with box.store.read() as tx:
        alert = alert_answers.open_alert(tx, alert_id)
        target = notices.broken_task(tx, alert.id)
    if target is None:
        raise Invalid(f"{alert.id} has no broken landing. See /status.")
    deciding.land(box.store, box.config, [target])
    return f"{target} tries again. War mends it if it still cannot land."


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
