"""A budget that is reached stops a day, a chain or a run's task, with one alert."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pdx.config.sections.budgets import Budgets
from pdx.domain.launches import Launch
from pdx.domain.roles import CURATOR, ESCALATE
from pdx.domain.times import span
from pdx.store.graph import alerts
from pdx.store.messaging import messages
from pdx.store.records import tasks
from pdx.store.supervision import pauses, spending
from pdx.store.transaction import Tx

_COLUMNS: dict[str, spending.Column] = {"day": "day", "chain": "chain_id", "run": "run_id"}


@dataclass(frozen=True)
class BudgetStop:
    # A key of [budgets], such as day_usd.
    setting: str
    # The day, the chain's id or the run's id.
    subject: str
    spent: float
    chain_id: str | None = None

    @property
    def level(self) -> str:
        return self.setting.partition("_")[0]

    @property
    def key(self) -> str:
        return f"budget:{self.setting}:{self.subject}"

    def describe(self, budgets: Budgets) -> str:
        named = {"day": "Today", CURATOR: "The curator"}
        who = named.get(self.level, f"{self.level.title()} {self.subject}")
        limit = amount(self.setting, getattr(budgets, self.setting) or 0)
        return f"{who} has used {amount(self.setting, self.spent)} of its budget of {limit}"

    def remedy(self, budgets: Budgets) -> str:
        doubled = max(self.spent, getattr(budgets, self.setting) or 0) * 2
        figure = (
            f"{max(doubled, 0.01):.2f}" if self.setting.endswith("usd") else f"{doubled + 1:.0f}"
        )
        return f"pdx budget raise {self.setting} {figure.removesuffix('.00')}"


def amount(setting: str, value: float) -> str:
    if setting.endswith("seconds"):
        return span(value)
    return f"{value:,.0f} tokens" if setting.endswith("tokens") else f"${value:,.2f}"


def stops(tx: Tx) -> list[BudgetStop]:
    return [BudgetStop(**row) for row in tx.all("SELECT * FROM holds")]


def reached(
    tx: Tx, budgets: Budgets, chain_id: str | None, run_id: str | None
) -> BudgetStop | None:
    """The widest budget that is used up, among today's, the chain's and the run's."""
    subjects = {"day": spending.local_day(tx.now), "chain": chain_id, "run": run_id}
    for level, subject in subjects.items():
        limits = {unit: getattr(budgets, f"{level}_{unit}") for unit in ("usd", "tokens")}
        if subject is None or not any(limits.values()):
            continue
        spent = spending.total_for(tx, _COLUMNS[level], subject)
        for unit, limit in limits.items():
            if limit and (used := getattr(spent, unit) or 0) >= limit:
                return BudgetStop(
                    f"{level}_{unit}", subject, used, chain_id if level != "day" else None
                )
    return None


def curator_reached(tx: Tx, budgets: Budgets) -> BudgetStop | None:
    """Hers is never placed: it ends her reading, and there is nothing to park or to ask for."""
    spent = spending.today_by(tx, CURATOR)
    for unit in ("usd", "tokens"):
        if (used := getattr(spent, unit) or 0) >= getattr(budgets, f"{CURATOR}_{unit}"):
            return BudgetStop(f"{CURATOR}_{unit}", spending.local_day(tx.now), used)
    return None


def money_left(tx: Tx, budgets: Budgets, chain_id: str | None) -> float:
    """What a new run may spend before it reaches the tightest limit on money."""
    left = [budgets.day_usd - (spending.total_for(tx, "day", spending.local_day(tx.now)).usd or 0)]
    if budgets.chain_usd and chain_id:
        left.append(budgets.chain_usd - (spending.total_for(tx, "chain_id", chain_id).usd or 0))
    if tasks.is_reading(tx, chain_id):
        left.append(budgets.curator_usd - (spending.today_by(tx, CURATOR).usd or 0))
    if budgets.run_usd:
        left.append(budgets.run_usd)
    return max(min(left), 0.0001)


def place(tx: Tx, budgets: Budgets, stop: BudgetStop, task_id: str | None) -> None:
    """Safe to repeat. `task_id` is the task of the run that reached the budget."""
    if stop.level == "chain":
        for row in tx.all(
            """SELECT id FROM tasks WHERE chain_id = ? AND parked IS NULL AND capability != ?
               AND status IN ('queued', 'claimed', 'running')""",
            (stop.subject, ESCALATE),
        ):
            tasks.park(tx, row["id"], stop.key)
    elif stop.level == "run" and task_id:
        tasks.park(tx, task_id, stop.key)
    values = (stop.setting, stop.subject, stop.spent, stop.chain_id)
    if not tx.run("INSERT OR IGNORE INTO holds VALUES (?, ?, ?, ?)", values):
        return
    tx.event("budget.reached", task_id=task_id, **vars(stop))
    summary = stop.describe(budgets)
    effect = {
        "day": "Runs stop at their next turn, and nothing is launched until midnight.",
        "chain": "Its runs stop at their next turn, and its tasks wait. Other work carries on.",
        "run": f"It is stopped, and {task_id or 'its task'} waits. Other work carries on. "
        "To give the task a fresh run under the same limit, run: pdx resume",
    }[stop.level]
    body = (
        f"{summary}.\n\n{effect}\nNo attempt was spent.\n\n"
        f"To raise the limit, a person runs: {stop.remedy(budgets)}"
    )
    alerts.raise_alert(tx, "budget", summary, body, key=stop.key)
    if stop.level == "day":
        pauses.pause(tx, stop.key, summary, midnight_after(tx.now))


def place_for(tx: Tx, budgets: Budgets, launch: Launch) -> BudgetStop | None:
    """Stop the work under whichever budget this run has reached, if any."""
    run, role = launch.run, tx.rules.roles.get(launch.run.agent)
    # A resident's one long session answers only to the day, and a finished run cannot be stopped.
    at_work = run.status == "live" and (run.task_id or not run.has_claimed_task)
    own = run.id if at_work and not (role and role.resident) else None
    stop = reached(tx, budgets, spending.chain_of(tx, launch), own)
    if tasks.is_reading(tx, launch.for_task_id):
        return curator_reached(tx, budgets) or stop
    if stop:
        place(tx, budgets, stop, run.task_id or launch.for_task_id)
    return stop


def outgrown(tx: Tx, budgets: Budgets) -> list[BudgetStop]:
    """Stops whose limit has been raised, whose day is over, or whose work was cancelled."""
    today = spending.local_day(tx.now)
    return [
        stop
        for stop in stops(tx)
        if (getattr(budgets, stop.setting) or float("inf")) > stop.spent
        or (stop.level == "day" and stop.subject != today)
        or _is_given_up(tx, stop)
    ]


def _is_given_up(tx: Tx, stop: BudgetStop) -> bool:
    sql = """SELECT max(status = 'cancelled') AND NOT max(parked IS ? AND completed_at IS NULL)
             FROM tasks WHERE chain_id = ? AND capability != ?"""
    return bool(stop.chain_id and tx.value(sql, (stop.key, stop.chain_id, ESCALATE)))


def lift(tx: Tx, stop: BudgetStop) -> None:
    tx.run("DELETE FROM holds WHERE setting = ? AND subject = ?", (stop.setting, stop.subject))
    tx.event("budget.lifted", setting=stop.setting, subject=stop.subject)
    for row in tx.all("SELECT id FROM tasks WHERE parked = ?", (stop.key,)):
        tasks.park(tx, row["id"], None)
    pauses.resume(tx, stop.key)
    alerts.settle(tx, stop.key, "budget lifted")
    release_halted(tx)


def count_halted_call(tx: Tx, run_id: str) -> int:
    tx.run(
        "INSERT INTO halts VALUES (?, 1) ON CONFLICT (run_id) DO UPDATE SET calls = calls + 1",
        (run_id,),
    )
    return int(tx.value("SELECT calls FROM halts WHERE run_id = ?", (run_id,)))


def forget_halted_calls(tx: Tx, run_id: str) -> None:
    tx.run("DELETE FROM halts WHERE run_id = ?", (run_id,))


def release_halted(tx: Tx) -> None:
    """An interactive run keeps its session when halted, so it must be told to go on."""
    for row in tx.all(
        "SELECT id, task_id FROM halts JOIN runs ON id = run_id WHERE status = 'live'"
    ):
        text = f"The box has resumed. Carry on with {row['task_id'] or 'what you were doing'}."
        messages.send(tx, run_id=row["id"], sender="pdx", text=text)
    tx.run("DELETE FROM halts")


def midnight_after(moment: float) -> float:
    today = datetime.fromtimestamp(moment).replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    return (today + timedelta(days=1)).timestamp()
