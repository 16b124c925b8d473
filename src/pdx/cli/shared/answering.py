"""What `pdx approve` and `pdx deny` share."""

from typing import TypedDict

from pdx.cli.shared import context, output, picker
from pdx.cli.shared.caller import require_person
from pdx.domain.text import one_line
from pdx.store.supervision import approvals


class Decided(TypedDict):
    approval: approvals.ApprovalShape


def answer(
    given: str | None, as_json: bool, *, approve: bool, always: bool = False, reason: str = ""
) -> None:
    require_person("answer a request")
    store = context.store()
    if given is None:
        with store.read() as tx:
            labels = {each.id: (each.role, each.summary) for each in approvals.pending(tx)}
        given = picker.choose("request", labels)
    with store.write() as tx:
        approval = approvals.decide(tx, given, approve=approve, always=always, reason=reason)
    if as_json:
        output.ok(**Decided(approval=approval.as_json()))
        return
    summary = one_line(approval.summary, 100)
    output.say(f"{approval.status.capitalize()} for {approval.role}: {summary}")
    if approval.standing:
        output.say(f"The same call in {approval.scope_id} will not ask again.")
        output.say(f"To undo that: pdx approvals --revoke {approval.id}")
