import os
import sys
from contextlib import nullcontext
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.domain.text import printable


class Answer(TypedDict):
    open: bool
    kept_worktrees: list[str]


def command(as_json: output.Json = False) -> None:
    """Close the box, leaving nothing running.

    Every agent is ended, politely first. Held tasks go back to the queue with no attempt spent,
    and the next `pdx open` carries on. It works even if the data dir is gone, and fails if
    anything is left. Closing a closed box is fine.

    Example:
      pdx close
    """
    from pdx.daemon import lifecycle
    from pdx.daemon.service import setup
    from pdx.supervisor.box import Box
    from pdx.workspace.worktrees import with_unlanded_work

    paths = context.paths()
    is_there = paths.database.exists() or paths.lock.exists()
    # A data dir that is gone is not made again.
    with lifecycle.turn(paths) if is_there else nullcontext():
        box = Box.at(paths, os.environ)
        setup.stop_service(box)
        lifecycle.close(box)
    kept = [str(path) for path in with_unlanded_work(paths, box.store)] if is_there else []
    if as_json:
        output.ok(**Answer(open=False, kept_worktrees=kept))
    elif kept:
        lines = ["These worktrees hold work that has not landed, and are kept:", *kept]
        print(printable("\n  ".join(lines)), file=sys.stderr)
