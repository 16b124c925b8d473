"""The supervisor's part in budgets: before a launch, at the time limit, and when one is raised."""

from pdx.config.sections.budgets import Budgets
from pdx.domain.launches import Launch
from pdx.store.records import tasks
from pdx.store.supervision import budgets, launches, spending
from pdx.supervisor.box import Box
from pdx.supervisor.launch.failures import ends_reading


def stops_launch(box: Box, task_id: str) -> bool:
    """A task queued after its chain reached a budget, or a limit since lowered, is caught here."""
    limits = box.config.section(Budgets)
    with box.store.read() as tx:
        stop = budgets.reached(tx, limits, tasks.get(tx, task_id).chain_id, None)
    if stop:
        with box.store.write() as tx:
            if not ends_reading(tx, task_id, f"{stop.describe(limits)}."):
                budgets.place(tx, limits, stop, task_id)
    return stop is not None


def money_left(box: Box, task_id: str | None) -> float:
    with box.store.read() as tx:
        chain_id = tasks.get(tx, task_id).chain_id if task_id else None
        return budgets.money_left(tx, box.config.section(Budgets), chain_id)


def stop_overrun(box: Box, launch: Launch, ran_for: float) -> None:
    with box.store.write() as tx:
        latest = launches.get(tx, launch.run.id)
        if latest and latest.run.task_id:
            stop = budgets.BudgetStop(
                "run_seconds", launch.run.id, ran_for, spending.chain_of(tx, latest)
            )
            limits = box.config.section(Budgets)
            if not ends_reading(tx, latest.run.task_id, f"{stop.describe(limits)}."):
                budgets.place(tx, limits, stop, latest.run.task_id)
            launches.terminating(tx, launch.run.id, "budget")


def lift_outgrown(box: Box) -> None:
    with box.store.write() as tx:
        for stop in budgets.outgrown(tx, box.config.section(Budgets)):
            budgets.lift(tx, stop)
