import shlex
from typing import TypedDict

from pdx.cli.shared import output, table
from pdx.cli.shared.opening import ready_store
from pdx.domain.moments import exact_span
from pdx.domain.times import span
from pdx.store.scheduling.timetable import MONITORS, Monitor
from pdx.views.schedules import MonitorShape, monitor_shape


class Answer(TypedDict):
    monitors: list[MonitorShape]


def command(as_json: output.Json = False) -> None:
    """List monitors, yours and the agents'.

    Example:
      pdx monitor list
    """
    with ready_store().read() as tx:
        found = sorted(MONITORS.listing(tx), key=lambda monitor: monitor.name)
    if as_json:
        output.ok(**Answer(monitors=[monitor_shape(each) for each in found]))
    elif not found:
        output.say("There are no monitors. To begin, see: pdx monitor add --help")
    else:
        rows = [
            [m.name, exact_span(m.watch.every), _state(m, tx.now), shlex.join(m.watch.argv)]
            for m in found
        ]
        table.show(["name", "every", "state", "command"], rows)
        if notes := [f"{each.name} failed. {each.problem}" for each in found if each.problem]:
            output.say("\n".join(["", *notes]))


def _state(monitor: Monitor, now: float) -> str:
    if monitor.problem:
        return "failed"
    if monitor.changed_at:
        return f"changed {span(now - monitor.changed_at)} ago"
    return "not run yet" if monitor.output is None else "unchanged"
