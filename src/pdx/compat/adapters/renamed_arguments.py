"""Released functions that took an argument under another name."""

from typing import Any

from pdx.cli.demo import walkthrough
from pdx.cli.demo.display import Display
from pdx.cli.demo.scratch import Scratch
from pdx.config.sections.budgets import Budgets
from pdx.store.supervision.budgets import BudgetStop, lift, place
from pdx.store.transaction import Tx


def place_hold(tx: Tx, budgets: Budgets, hold: BudgetStop, task_id: str | None) -> None:
    place(tx, budgets, hold, task_id)


def lift_hold(tx: Tx, hold: BudgetStop) -> None:
    lift(tx, hold)


def play(box: Scratch, stage: Display, pause: float) -> list[Any]:
    return walkthrough.play(box, stage, pause)
