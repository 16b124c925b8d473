"""Launching a run: check, record the intent, spawn, record the result."""

from pdx.domain.errors import PdxError
from pdx.harness import choosing, versions
from pdx.harness import launch as harness_launch
from pdx.harness.local.unready import Unready
from pdx.store import claims
from pdx.store.graph import queue
from pdx.store.messaging import announcements
from pdx.store.records import scopes
from pdx.store.supervision import fallbacks, holdups, setbacks
from pdx.supervisor import budgeting
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box
from pdx.supervisor.fallback import missing
from pdx.supervisor.launch.failures import failed, held_up, refuse
from pdx.supervisor.launch.preparing import (
    confines,
    prepare,
    record_intent,
    require_sandbox,
    worth_resuming,
)
from pdx.supervisor.launch.spawning import spawn
from pdx.supervisor.observe import workdir
from pdx.workspace.changes import heads


def start(box: Box, action: Start, run_id: str) -> None:
    role, began = action.role, box.store.clock()
    if action.for_task_id and budgeting.stops_launch(box, action.for_task_id):
        return
    choice = in_place_of = None
    # The curator pauses no harness that others use.
    ends_quietly = (PdxError, OSError) if role.curates else ()
    try:
        with box.store.read() as tx:
            scope = scopes.get(tx, action.scope_id)
        refusal = None
        is_confined = confines(box, role.name, role.mode, scope)
        if is_confined and not action.host:
            # First, so that no worktree is made and set up for a run that cannot start.
            require_sandbox(box)
        if scope.canonical_path:
            # Not at the top: Pandora's launch, which `pdx open` waits for, needs nothing of git.
            from pdx.workspace import preconditions

            store, config, elsewhere = box.store, box.config, bool(action.host)
            if (is_confined or elsewhere) and (task_id := action.for_task_id):
                require = preconditions.for_host if elsewhere else preconditions.for_sandbox
                refusal = require(store, config, scope, task_id)
            elif task_id := action.for_task_id:
                refusal = preconditions.for_verdict(store, config, scope, task_id)
            refusal = refusal or preconditions.check(
                store, config, role, scope, elsewhere=elsewhere
            )
        if box.given_up.is_set():
            return
        if refusal:
            with box.store.write() as tx:
                if refusal.holdup and action.for_task_id and not role.curates:
                    wait = box.settings.backoff_seconds
                    holdups.meet(tx, refusal.holdup, action.for_task_id, wait)
                else:
                    refuse(tx, action, refusal.reason, refusal.detail)
            return
        agent = box.config.agent(role.name, scope, workdir(box, scope))
        with box.store.read() as tx:
            options = choosing.candidates(tx, box.config, agent, scope, action.for_task_id, box.env)
            choice = choosing.for_launch(tx, options)
        in_place_of = options[0].name if options[0] != choice else None
        resumes = worth_resuming(box, action, scope, choice)
        work = scope, action.capability, run_id, action.for_task_id
        prepared = prepare(box, role.name, role.mode, *work, resumes, action.host, choice)
        starts_claimed = prepared.assignment.first_message is not None
        with heads.writing(box.store) as (tx, look_at_checkout):
            task_id = action.for_task_id
            if starts_claimed and not (task_id := queue.first(tx, scope.id, action.capability)):
                return
            if resumes and task_id != action.for_task_id:
                # That conversation is another task's. The next pass plans again.
                return
            options_now = choosing.candidates(tx, box.config, agent, scope, task_id, box.env)
            if choice != choosing.for_launch(tx, options_now):
                # Another task has come first, or a pause has begun or ended.
                return
            run = record_intent(tx, prepared, task_id)
            if in_place_of:
                fallbacks.stood_in(tx, run, in_place_of, task_id)
            setbacks.harness_accepted(tx, choice.name)
            if starts_claimed:
                task = claims.claim(tx, run_id, scope.id, action.capability, at_launch=True)
                look_at_checkout(task)
            elif role.resident and prepared.assignment.opening:
                announcements.welcome_back(tx, role.name, run_id)
    except ends_quietly as error:
        held_up(box, action.for_task_id, error)
        return
    except Unready as error:
        from pdx.harness.local import admission

        with box.store.write() as tx:
            admission.wait(tx, error, role.name, options, box.settings.backoff_seconds)
        return
    except versions.Outdated as error:
        with box.store.write() as tx:
            wait = box.settings.backoff_seconds
            name = choice.name if choice else error.kind
            setbacks.harness_outdated(tx, name, role.name, error.message, wait)
        return
    except (PdxError, OSError) as error:
        is_missing = isinstance(error, harness_launch.NotInstalled)
        if is_missing and choice and missing.passed_over(box, action, choice, str(error)):
            return
        if not box.given_up.is_set() and not held_up(box, action.for_task_id, error):
            failed(box, role.name, action.scope_id, began, error, in_place_of)
        return
    spawn(box, prepared)
