from typing import TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.cli.shared.worktree_lookup import WorktreeShape, shape
from pdx.store.records import worktrees
from pdx.workspace.worktrees import rediscover, unrecorded


class Answer(TypedDict):
    worktrees: list[WorktreeShape]
    # Folders among them that git no longer knows as a worktree on a branch of the box.
    unrecorded: list[str]


def command(as_json: output.Json = False) -> None:
    """List the worktrees, and why each idle one is kept.

    Example:
      pdx worktree list
    """
    store = ready_store()
    rediscover(store, context.paths())
    with store.read() as tx:
        shapes = [shape(tx, each) for each in worktrees.listing(tx)]
    strays = [str(path) for path in unrecorded(store, context.paths())]
    if as_json:
        output.ok(**Answer(worktrees=shapes, unrecorded=strays))
        return
    for path in strays:
        output.say(f"{path} may hold work, but its repo or its branch is gone. It is left to you.")
    if not shapes and not strays:
        output.say("There are no worktrees. To give a task one: pdx add TITLE --in DIR --worktree")
    elif shapes:
        rows = [
            [s["name"], s["state"], "in use" if s["in_use"] else s["kept_reason"] or "idle"]
            for s in shapes
        ]
        table.show(["worktree", "state", "why it stays"], rows)
        output.say(f"\nThey are in {context.paths().worktrees}")
