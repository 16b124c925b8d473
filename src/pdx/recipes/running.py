"""Running a recipe: its whole graph is queued in the caller's transaction, or none of it."""

from dataclasses import dataclass

from pdx.config import limits
from pdx.config.load import Config
from pdx.config.sections.landing import real
from pdx.config.sections.recipes import Recipes
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, SYSTEM_RUN, Origin, Task
from pdx.recipes import catalogue
from pdx.recipes.planning import Planned, Values, plan
from pdx.store.graph import caps
from pdx.store.records import local_work, runs, tasks, validation
from pdx.store.transaction import Tx
from pdx.workspace import work
from pdx.workspace.land_tasks import LAND

# Whoever may queue this can already have Toil queue anything.
_DELEGATING = "triage"


@dataclass(frozen=True)
class _Queued:
    work: work.Work
    # The worktree that the steps after it share.
    shares: str | None


def run(
    tx: Tx,
    config: Config,
    name: str,
    *,
    values: Values,
    scope_id: str,
    run_id: str = SYSTEM_RUN,
    origin: Origin = "person",
    intake_key: str | None = None,
    hold: bool = False,
    priority: int | None = None,
) -> list[Task]:
    """The tasks that were queued, in order. A repeated `intake_key` gives only its first task."""
    if first := tasks.with_intake_key(tx, intake_key):
        return [first]
    recipe = catalogue.find(config, name).read(config)
    steps = plan(
        name, recipe, values, tx.rules.max_chain_tasks, limits.of(config).recipe_bytes, tx.mask.text
    )
    role = validation.role(tx, runs.live(tx, run_id).agent)
    queued: dict[str, _Queued] = {}
    chain_id = None
    with tx.savepoint():
        for planned in steps:
            step, earlier = planned.step, [queued[label] for label in planned.after]
            try:
                place = _place(tx, planned, earlier, scope_id)
                made = work.enqueue(
                    tx,
                    config.paths,
                    worktree=step.worktree,
                    land=step.land,
                    hold=hold,
                    priority=priority,
                    land_title=planned.land_title,
                    run_id=run_id,
                    origin=origin,
                    scope_id=place,
                    capability=step.capability,
                    title=planned.title,
                    body=planned.body,
                    after=list(dict.fromkeys((e.work.land or e.work.task).id for e in earlier)),
                    # A resident runs it for the person, whatever escalation she happens to hold.
                    chain="none" if earlier or role.resident else "auto",
                    chain_id=chain_id,
                    causes=[each.work.task.id for each in earlier],
                    intake_key=None if queued else intake_key,
                    vouched=_DELEGATING in role.enqueues,
                )
            except Invalid as error:
                raise Invalid(f"Step {planned.label} of the recipe {name}: {error}") from None
            if place == GLOBAL != scope_id:
                local_work.note_source(tx, made.task.id, scope_id)
            chain_id = made.task.chain_id
            own = made.task.scope_id not in (scope_id, GLOBAL) and made.land is None
            queued[planned.label] = _Queued(made, made.task.scope_id if own else None)
    ids = (task.id for each in queued.values() for task in (each.work.task, each.work.land) if task)
    return [tasks.get(tx, task_id) for task_id in dict.fromkeys(ids)]


def run_for_intake(
    tx: Tx,
    config: Config,
    name: str,
    values: Values,
    directory: str | None,
    intake_key: str | None,
) -> list[Task]:
    """For an outside event, which may run only what config opens, and only where it says."""
    opening = config.section(Recipes).intake.get(name)
    if opening is None:
        raise Invalid(
            f"The recipe {name[:80]!r} is not open to intake. To open it, give it a table under "
            "[recipes.intake] in supervisor.toml."
        )
    allowed = [real(each) for each in opening.dirs]
    if directory is None and len(allowed) < 2:
        chosen = allowed[0] if allowed else None
    elif directory and "\0" not in directory and real(directory) in allowed:
        chosen = real(directory)
    else:
        raise Invalid(
            f"The event must name one of the `dirs` of [recipes.intake.{name}] in supervisor.toml."
        )
    waiting = caps.queued_from_intake(tx)
    if waiting >= tx.rules.max_queued_intake:
        raise Invalid(
            f"{waiting:,} tasks from intake are already queued, which is the limit. "
            "Try again later, or raise limits.queued_intake in supervisor.toml."
        )
    scope_id = work.scope_at(tx, chosen).id if chosen else GLOBAL
    return run(
        tx, config, name, values=values, scope_id=scope_id, origin="intake", intake_key=intake_key
    )


def _place(tx: Tx, planned: Planned, earlier: list[_Queued], base: str) -> str:
    step = planned.step
    if tx.rules.scope_kinds.get(step.capability) == (GLOBAL,):
        return GLOBAL
    shared = {each.shares for each in earlier if each.shares}
    if step.worktree or not shared:
        return base
    if len(shared) > 1 and (step.land or step.capability == LAND):
        raise Invalid(
            "It follows steps in several worktrees, and cannot land them all. "
            "Put land = true on those steps."
        )
    return shared.pop() if len(shared) == 1 else base
