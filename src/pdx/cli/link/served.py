"""Which commands a link serves, and to whom. One that is not listed here is refused."""

from pdx.cli.framework.tree import named
from pdx.cli.shared import context
from pdx.domain.errors import Invalid
from pdx.domain.records import Run
from pdx.store.transaction import Tx

# These are safe to run again, so they leave no record, and their output goes as it comes.
READS = named(
    pithos="""briefing, events tail, graph inspect, monitor list, run inspect, scope list, search,
        task artifact list, task artifact show, task inspect, wakeup list, zoom""",
    pdx="""approvals, budget show, cost, diff, graph, host list, monitor list, recipe list,
        recipe show, report, run list, run transcript, schedule list, search, show, status,
        proposal list, proposal show, suggestion list, task list""",
)
# The store holds each of these to the role's own claims and enqueues.
CHANGES = named(
    pithos="""inbox, monitor add, monitor remove, remember, scope upsert, task artifact add,
        task artifact reject, task cancel, task claim, task complete, task enqueue, task fail,
        propose, suggest, task heartbeat, task supersede, wakeup add, wakeup remove""",
    pdx="add, hook, recipe run, task edit",
)
# A resident speaks for the person, so she may also steer other runs and their work.
RESIDENT_CHANGES = named(
    pithos="reply, task replay",
    pdx="pause, run kill, send-back, task cancel, task kill, task replay, tell, undo",
)
# It waits for the daemon to act on its commit, so it can hold nothing. A second one finds no work.
RESIDENT_REPEATS = named(pdx="task drop")
# By the reason, which completes "because it ...".
REFUSED = {
    "is the person's to run": named(
        pdx="""approve, budget raise, deny, dismiss, host give-up, land, resume, role add,
            proposal approve, proposal reject,
            suggestion accept, suggestion dismiss, skill rollback, task allow-cloud, ui""",
    ),
    "acts as another run, or on one": named(
        pithos="run cleanup, run interrupt, run timeout, run upsert",
        pdx="attach, demote, intake, promote, run show, task show",
    ),
    "reads or writes files outside the sandbox": named(
        pdx="""backup, daemon logs, export, gate check, import, repo list, restore, worktree land,
            worktree list, worktree remove, skill history, skill list, skill show""",
    ),
    "runs programs outside the sandbox": named(
        pdx="demo, doctor, mcp, monitor add, host check, notify test, repo add",
    )
    | {"pandora-spawn preview"},
    "manages the box itself": named(
        pithos="init, scope archive",
        pdx="""close, daemon restart, daemon run, daemon status, init, monitor remove, open,
            schedule add, schedule remove, service install, service status, service uninstall""",
    ),
}
_TOOL_FLAGS = ("--help", "-h", "--help-json", "--version", "--data-dir")


def admit(tx: Tx, run: Run, command: str) -> bool:
    """Raises unless the run may call it. Returns whether it is safe to run again."""
    if command in READS or command in CHANGES:
        return command in READS
    if command in RESIDENT_CHANGES or command in RESIDENT_REPEATS:
        if is_resident(tx, run):
            return command in RESIDENT_REPEATS
        raise refusal(f"`{command}`", f"is for Pandora, and {run.id} is {run.agent}")
    reasons = (reason for reason, commands in REFUSED.items() if command in commands)
    raise refusal(f"`{command}`", next(reasons, "is not served there"))


def is_resident(tx: Tx, run: Run) -> bool:
    role = tx.rules.roles.get(run.agent)
    return bool(role and role.resident)


def refuse_tool_flags(args: list[str]) -> None:
    """Those that a tool answers itself, before any command: one edits the person's shell files."""
    flag = args[0].partition("=")[0] if args else ""
    if flag.startswith("-") and flag not in _TOOL_FLAGS:
        raise refusal(f"`{flag[:40]}`", "is not served there")


def is_remote() -> bool:
    return bool(context.link and context.link.is_remote)


def setting() -> str:
    return "on another machine" if is_remote() else "in the sandbox"


def refusal(what: str, because: str) -> Invalid:
    where = setting() if is_remote() else "inside the sandbox"
    because = because.replace("outside the sandbox", "on the box's") if is_remote() else because
    return Invalid(
        f"{what} is refused {where}, because it {because}. "
        "Do without it, or give the person the command to run, and say why."
    )
