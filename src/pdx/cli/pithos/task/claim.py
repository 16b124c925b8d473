from pdx.cli import context, output
from pdx.cli.pithos._flags import ActingRun, Capability, Scope
from pdx.store import claims, endings
from pdx.views import shapes


def command(scope: Scope, capability: Capability, run: ActingRun = None) -> None:
    """Take the oldest claimable task, and get its fencing token.

    Keep the token: each write to the task needs it. On a retry, `previous_attempt` says how the
    last one ended. Exits 5 when there is nothing to claim.

    Example:
      pithos task claim --scope global --capability triage
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        task = claims.claim(tx, run_id, scope, capability)
        previous = endings.previous_attempt(tx, task.id)
    claimed = {**shapes.state(task), "token": task.fencing_token, "capability": task.capability}
    output.ok(task=claimed, **({"previous_attempt": previous} if previous else {}))
