from typing import TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.cli.shared.worktree_lookup import WorktreeShape, shape
from pdx.store.records import worktrees
from pdx.workspace.worktrees import rediscover


class Answer(TypedDict):
    worktrees: list[WorktreeShape]


def command(as_json: output.Json = False) -> None:
    """List the worktrees, and why each idle one is kept.

    Example:
      pdx worktree list
    """
    store = ready_store()
    rediscover(store, context.paths())
    with store.read() as tx:
        shapes = [shape(tx, each) for each in worktrees.listing(tx)]
    if as_json:
        output.ok(**Answer(worktrees=shapes))
    elif not shapes:
        output.say("There are no worktrees. To give a task one: pdx add TITLE --in DIR --worktree")
    else:
        rows = [
            [s["name"], s["state"], "in use" if s["in_use"] else s["kept_reason"] or "idle"]
            for s in shapes
        ]
        table.show(["worktree", "state", "why it stays"], rows)
        output.say(f"\nThey are in {context.paths().worktrees}")
