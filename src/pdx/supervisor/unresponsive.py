"""Waking a run that has unread messages, and reporting one that makes no progress."""

from contextlib import suppress

from pdx.domain.launches import Launch
from pdx.domain.times import span
from pdx.harness import registry
from pdx.store.graph import alerts
from pdx.store.supervision import launches
from pdx.supervisor.box import Box
from pdx.supervisor.launch.failures import ends_reading

# The exact line that the original typed, which programs written for it wait for.
_TYPED_NUDGE = "<pithos-event>escalation-ready</pithos-event>"


def wake(box: Box, launch: Launch) -> bool:
    """Say whether the run was asked. Only its reading the inbox counts as delivery."""
    run = launch.run
    harness = registry.harness(run.harness_kind)
    if harness.declaration.wakeable:
        return harness.wake(box.paths.run_files(run.id))
    host = box.host_of(launch)
    if not host.cannot_type:
        return host.type_line(run.id, _TYPED_NUDGE)
    with box.store.write() as tx:
        alerts.raise_alert(
            tx,
            "run_stalled",
            f"{run.agent} has a message, and cannot be woken",
            f"The harness of {run.id}, {run.harness_kind}, has no hooks, so it is woken by typing. "
            f"{host.cannot_type}\n\nThe message is kept. To prompt it yourself, run: "
            f"pdx attach {run.id}",
            key=f"wake:{run.id}",
        )
    # All that can be done has been, so there is no hurry to try again.
    return True


def report_stall(box: Box, launch: Launch, quiet_for: float) -> None:
    run = launch.run
    with box.store.write() as tx:
        last_output = _last_output(box, launch)
        # Only the plan can tell how long ago that was, since the clock may have jumped.
        is_news = launch.progress_at < last_output or tx.now < launch.progress_at
        if is_news and 0 < last_output <= tx.now and last_output != launch.progress_at:
            launches.progressed(tx, run.id, last_output)
            return
        if ends_reading(tx, run.task_id, f"She made no progress for {span(quiet_for)}."):
            return
        alerts.raise_alert(
            tx,
            "run_stalled",
            f"{run.agent} has made no progress for {span(quiet_for)}",
            f"{run.id} is alive and holds {run.task_id}, but has shown no sign of work for "
            f"{span(quiet_for)}. It has not been killed.\n\n"
            f"To see what it last did, run: pdx run transcript {run.id}\n"
            f"To end it, run: pdx run kill {run.id} --reason stalled",
            key=launches.stall_key(run.id),
        )


def report_unknown(box: Box, launch: Launch, unknown_for: float) -> None:
    run = launch.run
    with box.store.write() as tx:
        alerts.raise_alert(
            tx,
            "run_stalled",
            f"Cannot tell whether {run.agent} is running",
            f"For {span(unknown_for)} the files in {box.paths.run_files(run.id).dir} have not "
            f"said whether {run.id} is alive. It keeps its slot and has not been killed.\n\n"
            f"Check that you can read them. To end it, run: pdx run kill {run.id} --reason unknown",
            key=launches.stall_key(run.id),
        )


def _last_output(box: Box, launch: Launch) -> float:
    """For a program with no hooks, output is the only sign of work."""
    files, moments = box.paths.run_files(launch.run.id), [0.0]
    for log in (files.stdout, files.stderr):
        with suppress(OSError):
            moments.append(log.stat().st_mtime)
    return max(moments)
