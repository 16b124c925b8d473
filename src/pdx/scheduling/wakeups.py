"""An agent's own wakeups and monitors: how many it may set, and how it is woken."""

from pdx.config.load import Config
from pdx.config.sections.scheduling import Scheduling
from pdx.domain import ids
from pdx.domain.errors import Invalid
from pdx.domain.records import Run, Task
from pdx.domain.timing import Timing
from pdx.store.enqueue import admit
from pdx.store.graph import caps, pieces
from pdx.store.messaging import messages
from pdx.store.records import events, local_work, runs, scopes, tasks, validation
from pdx.store.scheduling import timetable
from pdx.store.scheduling.timetable import MONITORS, SCHEDULES, Job, Row, Rows, Schedule, Sleeper
from pdx.store.transaction import Tx
from pdx.workspace import work


def sleeper_of(tx: Tx, run: Run) -> Sleeper:
    if validation.role(tx, run.agent).resident:
        return Sleeper(run.id, run.agent)
    if task := caps.cause(tx, run):
        return Sleeper(run.id, run.agent, task.id, task.chain_id)
    raise Invalid(f"{run.id} holds no task, so it has no work to come back to. Claim one first.")


def admit_sleeper(tx: Tx, config: Config, run: Run) -> Sleeper:
    """The run's sleeper, if it may set one more wakeup or monitor."""
    sleeper, limits = sleeper_of(tx, run), config.section(Scheduling)
    account = sleeper.account
    whose = f"The chain of {account}" if sleeper.chain_id else account
    pending = len(SCHEDULES.owned_by(tx, account)) + len(MONITORS.owned_by(tx, account))
    if pending >= limits.agent_pending:
        raise Invalid(
            f"{whose} has {pending} wakeups and monitors waiting, which is the limit. Remove one, "
            "or ask the person to raise timed.agent_pending in supervisor.toml."
        )
    if timetable.added_since(tx, account, tx.now - events.DAY) >= limits.agent_daily:
        raise Invalid(
            f"{whose} has set {limits.agent_daily} wakeups and monitors in 24 hours, which is the "
            "limit. Ask the person to raise timed.agent_daily in supervisor.toml."
        )
    if sleeper.task_id:
        _check_chain(tx, run, tasks.get(tx, sleeper.task_id))
    return sleeper


def add(
    tx: Tx,
    config: Config,
    run: Run,
    title: str,
    body: str,
    at: float,
    zone: str,
    by_span: bool = False,
) -> Schedule:
    validation.title(tx, title)
    validation.wording(tx, "body", body)
    sleeper = admit_sleeper(tx, config, run)
    timing = Timing(zone, after=at - tx.now if by_span else None)
    wakeup = Schedule(ids.new("wakeup"), timing, Job(title, body), at, sleeper)
    SCHEDULES.add(tx, wakeup, run.id)
    return wakeup


def remove_own(tx: Tx, rows: Rows[Row], name: str, run: Run) -> Row:
    row = rows.get(tx, name)
    if not row.sleeper or row.sleeper.account != sleeper_of(tx, run).account:
        raise Invalid(f"{name} is not yours. A person can remove it: pdx {rows.noun} remove")
    rows.remove(tx, name, run.id)
    return row


def wake(tx: Tx, sleeper: Sleeper, title: str, body: str) -> Task | None:
    """Queue a task like the one it held, a level deeper in its chain, or else send a message."""
    title = validation.fitted(tx, title)
    if sleeper.task_id is None:
        text, is_withheld = f"{title}\n\n{body}", local_work.withholds_run(tx, sleeper.run_id)
        messages.send(tx, role=sleeper.role, sender="pdx", text=text, is_withheld=is_withheld)
        return None
    run, held = runs.get(tx, sleeper.run_id), tasks.get(tx, sleeper.task_id)
    _check_chain(tx, run, held)
    if directory := scopes.get(tx, held.scope_id).canonical_path:
        # Brings back a worktree that was swept away in the meantime.
        work.scope_at(tx, directory)
    body = f"{body}\n\nThis carries on from an earlier task: pithos task inspect {held.id}\n"
    admit(tx, run, "agent", held.scope_id, held.capability, title, body, vouched=True)
    task = tasks.insert(
        tx,
        run_id=run.id,
        scope_id=held.scope_id,
        capability=held.capability,
        title=title,
        body=body,
        origin="agent",
        chain_id=held.chain_id,
        depth=held.depth + 1,
        priority=held.own_priority,
    )
    pieces.note_causes(tx, task.id, [held.id])
    return task


def _check_chain(tx: Tx, run: Run, held: Task) -> None:
    caps.check_chain(tx, run, held.capability, held.chain_id, held.depth + 1)
