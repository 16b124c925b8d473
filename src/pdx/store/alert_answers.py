"""A person's answers to a Repair Alert, wherever they are given."""

from pdx.domain.errors import Invalid
from pdx.domain.records import TERMINAL, Task
from pdx.store import repair
from pdx.store.graph import alerts
from pdx.store.records import tasks, validation
from pdx.store.transaction import Tx


def dismiss(tx: Tx, alert_id: str, reason: str = "") -> Task:
    """Returns the alert. Whatever it was about stays as it is."""
    alert, reason = open_alert(tx, alert_id), reason.strip() or "Dismissed by a person."
    validation.wording(tx, "reason", reason)
    alerts.dismiss(tx, alert, reason)
    return tasks.get(tx, alert.id)


def replay(tx: Tx, alert_id: str, reason: str = "") -> Task:
    """Returns the task that was requeued."""
    alert = open_alert(tx, alert_id)
    if (broken := alerts.to_repair(tx, alert.id)) is None:
        raise Invalid(f"{alert.id} has no broken task to replay. Run: pdx dismiss {alert.id}")
    if broken.capability == "land":
        raise Invalid(
            f"{broken.id} is a landing, and a replay would not mend a conflict or a failed check. "
            f"Run: pdx land {broken.id}"
        )
    return repair.replay_by_person(tx, broken.id, reason.strip() or "Replayed by a person.")


def open_alert(tx: Tx, prefix: str) -> Task:
    """An old button must not act on a later failure of the same task."""
    alert = tasks.resolve(tx, prefix)
    if not alerts.kind_of(tx, alert.id):
        raise Invalid(
            f"{alert.id} is a task, not a Repair Alert. To be rid of it: pdx task drop {alert.id}"
        )
    if alert.status in TERMINAL:
        raise Invalid(
            f"{alert.id} no longer waits: it is {alert.status}. See what does with: pdx status"
        )
    return alert
