import re
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, table
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.output import Json
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.store.records import tasks
from pdx.store.supervision import approvals
from pdx.store.supervision.approvals import Approval, ApprovalShape
from pdx.store.transaction import Tx

_MOST_LINES = 40


class Listed(TypedDict):
    approvals: list[ApprovalShape]


class Revoked(TypedDict):
    approval: ApprovalShape


def command(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this request in full.")
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="List the last 100, answered or not.")] = False,
    standing: Annotated[
        bool, typer.Option("--standing", help="List the calls that were approved with --always.")
    ] = False,
    revoke: Annotated[
        str | None, typer.Option(metavar="ID", help="Make a standing approval ask again.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the tool calls that wait for your approval.

    Example:
      pdx approvals
      pdx approvals --standing
    """
    if sum((id is not None, all, standing, revoke is not None)) > 1:
        raise Invalid("Give only one of an id, --all, --standing and --revoke.")
    if revoke is not None:
        _revoke(revoke, json)
        return
    with context.store().read() as tx:
        if id is not None:
            found = [approvals.resolve(tx, id)]
        elif all or standing:
            found = approvals.recent(tx, 100) if all else approvals.standing(tx)
        else:
            found = approvals.pending(tx)
        cards = [] if all or standing else [card(tx, each, id is not None) for each in found]
    if json:
        output.ok(**Listed(approvals=[each.as_json() for each in found]))
    elif cards:
        output.say("\n\n".join(cards))
    elif found:
        rows = [(a.id, a.status, a.role, a.scope_id, a.rule, a.summary) for a in found]
        table.show(("id", "status", "role", "scope", "rule", "call"), rows)
    else:
        output.say("There are none." if all or standing else "Nothing waits for your approval.")


def _revoke(given: str, as_json: bool) -> None:
    require_person("revoke an approval")
    with context.store().write() as tx:
        approval = approvals.revoke(tx, given)
    if as_json:
        output.ok(**Revoked(approval=approval.as_json()))
    else:
        output.say(f"This will ask again: {one_line(approval.summary, 100)}")


def card(tx: Tx, approval: Approval, whole: bool) -> str:
    waits = approvals.is_pending(tx, approval.id)
    closed = "lapsed" if approval.status == "pending" else approval.status
    state = f"{span(approval.expires_at - tx.now)} left to answer" if waits else closed
    title = tasks.get(tx, approval.task_id).title if approval.task_id else ""
    facts = {
        "role": f"{approval.role} ({approval.run_id})",
        "task": approval.task_id and f"{approval.task_id}: {title}",
        "in": approval.cwd,
        "rule": f"{approval.rule}: {approval.reason}",
        "answer": approval.answer,
    }
    lines = [f"{approval.id}  {state}"]
    lines += [f"  {name:<7}{one_line(value)}" for name, value in facts.items() if value]
    # The bar marks the agent's own text, so none of it can pass for a line of this card.
    detail = [f"  | {line}" for line in re.split(r"\r?\n", approval.detail)]
    if not whole and len(detail) > _MOST_LINES:
        more = (
            f"  {len(detail) - _MOST_LINES} MORE LINES. Read them with: pdx approvals {approval.id}"
        )
        detail[_MOST_LINES:] = [more]
    short = approval.id.removeprefix("approval_")
    hint = [f"  pdx approve {short} [--always]   or   pdx deny {short} [--reason TEXT]"]
    return "\n".join([*lines, *detail, *hint * waits])
