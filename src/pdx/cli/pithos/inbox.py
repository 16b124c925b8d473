from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun
from pdx.domain.errors import Invalid
from pdx.store.messaging import messages
from pdx.store.records import runs


class Delivered(TypedDict):
    id: str
    sender: str
    text: str
    created_at: str


class Answer(TypedDict):
    messages: list[Delivered]
    unread: int


def command(run: ActingRun = None, as_json: output.Json = False) -> None:
    """Read your messages, which acknowledges them.

    `sender` is `person`, `pdx` (the box itself) or another agent. Run it again while `unread` is
    above 0. It prints JSON, with or without --json.

    Example:
      pithos inbox
    """
    with context.pithos_store().write() as tx:
        reader = runs.get(tx, context.acting_run(run))
        if reader.status != "live":
            raise Invalid(f"{reader.id} is {reader.status}, so its messages go to another run.")
        taken = messages.read(tx, reader)
        left = messages.count_unread(tx, reader)
    shown = [
        Delivered(id=m.id, sender=m.sender, text=m.text, created_at=m.created_at) for m in taken
    ]
    output.ok(**Answer(messages=shown, unread=left))
