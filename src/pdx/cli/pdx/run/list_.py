from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, table
from pdx.domain.roles import HOPE
from pdx.store.records import tasks
from pdx.store.reports.listings import newest_runs
from pdx.views.listing import ListedRun, run_shape


class Answer(TypedDict):
    runs: list[ListedRun]


def command(
    every: Annotated[bool, typer.Option("--all", help="Include runs that have ended.")] = False,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many; 0 for all.")] = 0,
    as_json: output.Json = False,
) -> None:
    """List the live runs, newest first.

    Example:
      pdx run list --all
    """
    with context.store().read() as tx:
        shown = [run_shape(*pair) for pair in newest_runs(tx, not every, limit)]
        held = {run["last_task_id"] for run in shown}
        titles: dict[str | None, str] = {
            task_id: tasks.get(tx, task_id).title for task_id in held if task_id
        }
    if as_json:
        output.ok(**Answer(runs=shown))
    elif not shown:
        output.say("No runs yet." if every else "No live runs. Add --all for those that ended.")
    else:
        has_hosts = any("host" in run for run in shown)
        has_choice = len({run["harness"] for run in shown if run["agent"] != HOPE}) > 1
        rows = [
            [
                run["id"],
                run["agent"],
                *[run.get("host", "(here)")] * has_hosts,
                *[run["harness"]] * has_choice,
                run["mode"] + (", confined" if run.get("confined") else ""),
                (run["status"] == "live" and run["activity"]) or run["status"],
                titles.get(run["task_id"] if run["status"] == "live" else run["last_task_id"], ""),
            ]
            for run in shown
        ]
        optional = [*["host"] * has_hosts, *["harness"] * has_choice]
        table.show(["run", "role", *optional, "mode", "status", "task"], rows)
