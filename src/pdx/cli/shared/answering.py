"""What `pdx approve` and `pdx deny` share."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, picker
from pdx.cli.shared.caller import require_person
from pdx.domain.records import GLOBAL
from pdx.domain.text import one_line
from pdx.store.supervision import approvals
from pdx.store.supervision.approvals import Approval
from pdx.store.transaction import Tx

Requests = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ID]...", help="The requests. Leave them out to pick one."),
]


class Decided(TypedDict):
    # The first that was named.
    approval: approvals.ApprovalShape
    # Every one that was answered, with those that --always released.
    approvals: list[approvals.ApprovalShape]


def answer(
    given: Sequence[str] | str | None,
    as_json: bool,
    *,
    approve: bool,
    always: bool = False,
    reason: str = "",
) -> None:
    """If one id is refused, none is answered."""
    require_person("answer a request")
    store = context.store()
    if given is None:
        with store.read() as tx:
            labels = {each.id: (each.role, each.summary) for each in approvals.pending(tx)}
        given = picker.choose("request", labels)
    with store.write() as tx:
        decided = _decide(tx, [given] if isinstance(given, str) else given, approve, always, reason)
        places = {each.id: approvals.reach(tx, each.scope_id) for each in decided if each.standing}
    if as_json:
        shapes = [each.as_json() for each in decided]
        output.ok(**Decided(approval=shapes[0], approvals=shapes))
        return
    for each in decided:
        output.say(f"{each.status.capitalize()} for {each.role}: {one_line(each.summary, 100)}")
    for approval_id, place in places.items():
        where = place if place == GLOBAL else f"{place} and its worktrees"
        output.say(f"The same call in {where} will not ask again.")
        output.say(f"To undo that: pdx approvals --revoke {approval_id}")


def _decide(
    tx: Tx, prefixes: Sequence[str], approve: bool, always: bool, reason: str
) -> list[Approval]:
    answered: list[str] = []
    for named in [approvals.resolve(tx, each) for each in prefixes]:
        if named.id not in answered:
            answered += [named.id, *(each.id for each in approvals.alike(tx, named) if always)]
            approvals.decide(tx, named.id, approve=approve, always=always, reason=reason)
    return [approvals.get(tx, each) for each in answered]
