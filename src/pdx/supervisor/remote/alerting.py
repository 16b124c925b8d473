"""What a person is told of a host. Each cause is one alert, however many tasks meet it."""

from collections.abc import Sequence

from pdx.domain.launches import Launch, backoff
from pdx.domain.text import one_line, printable
from pdx.domain.times import span
from pdx.hosts.remote.runs import RemoteRuns
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.health import Health
from pdx.store.graph import alerts
from pdx.store.supervision import holdups, pauses
from pdx.store.transaction import Tx

LOST = "host_lost"
_SLOWEST_TRY = 300.0
_CUTS_FORGIVEN = 4


def launch_failed(
    tx: Tx,
    host: str,
    edition: str,
    role: str,
    repo: str,
    error: Exception,
    began: float,
    first_wait: float,
) -> None:
    """That work passes the host over for a while. A lost link has an alert of its own."""
    key = pauses.host_key(host, role, repo)
    last = pauses.get(tx, key)
    # Launches that were under way at the last failure met the same fault.
    if last and began <= last.since <= tx.now:
        return
    is_cut = isinstance(error, Unreachable) and not isinstance(error, Refused)
    # A host that answers, and loses the link at each launch, would otherwise tell nobody.
    is_passing = is_cut and (last.failures if last else 0) < _CUTS_FORGIVEN
    title, alert_key = f"{role} cannot start on the host {host}", f"host-launch:{host}:{edition}"
    # The person has changed the host's table, and the alert that they have tells of the old one.
    if last and last.alert_key not in (None, alert_key) and not is_passing:
        pauses.resume(tx, key)
        last = None
    failures = last.failures + 1 if last else 1
    until = tx.now + backoff(first_wait, failures, _SLOWEST_TRY)
    reason = f"{title}: {one_line(str(error), 300)}"
    pauses.pause(
        tx, key, reason, until, failures=failures, alert_key=None if is_passing else alert_key
    )
    if not is_passing:
        body = (
            f"{printable(str(error))}\n\nThe work goes to another host that takes it, or else "
            "waits, and goes on by itself once this is put right. No attempt was spent, so replay "
            f"nothing.\nTo see what the host lacks, run: pdx host check {host}\n"
            "To try again at once, run: pdx resume"
        )
        alerts.raise_alert(tx, holdups.ALERT, title, body, key=alert_key)


def launch_worked(tx: Tx, host: str, role: str, repo: str) -> None:
    pauses.resume(tx, pauses.host_key(host, role, repo))


def lost_key(host: str) -> str:
    return f"host-lost:{host}"


def lost(tx: Tx, host: str, health: Health, seconds: float, moved: Sequence[str]) -> None:
    left = [run_id for run_id in health.silent if run_id not in moved]
    title = f"The host {host} has not answered for {span(seconds)}"
    if health.state == "refused":
        title = f"The host {host} refuses the box"
    parts = [printable(health.why)]
    if moved:
        parts.append(f"The tasks of {_named(moved)} have moved, and spent no attempt.")
    if left:
        parts.append(f"Nothing has been killed: {_named(left)} may still be at work there.")
    parts.append(
        f"The box keeps trying, and goes on by itself once {host} answers.\n"
        f"To see why it does not, run: pdx host check {host}\n"
        f"To do its work elsewhere until then, run: pdx host give-up {host}"
    )
    alerts.raise_alert(tx, LOST, title, "\n\n".join(filter(None, parts)), key=lost_key(host))


def work_left(tx: Tx, launch: Launch, elsewhere: RemoteRuns, why: str) -> None:
    run_id = launch.run.id
    if remote := elsewhere.record(run_id):
        alerts.raise_alert(
            tx,
            "work_left",
            f"The work of {launch.run.agent} could not be brought back from {launch.remote}",
            f"{printable(why)}\n\nWhat {run_id} did is kept there, in {remote.far_root}. Once the "
            "cause is put right, the next daemon fetches it to a branch of its own: "
            "pdx daemon restart\n"
            f"To look at it there, run: {elsewhere.whereabouts(launch).command}",
            key=work_left_key(run_id),
            quotes=launch.run.scope_id,
        )


def saved_aside(tx: Tx, launch: Launch, names: Sequence[str]) -> None:
    """`pdx show` lists them with the task."""
    if names:
        tx.event("run.saved", run_id=launch.run.id, task_id=launch.last_task_id, names=names)


def work_left_key(run_id: str) -> str:
    return f"work-left:{run_id}"


def _named(run_ids: Sequence[str]) -> str:
    return ", ".join(run_ids) if len(run_ids) <= 3 else f"{len(run_ids)} runs"
