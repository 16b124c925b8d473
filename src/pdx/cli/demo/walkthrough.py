"""The demo's two acts. It plays the outside world and the person; the box does the rest."""

import json
import time
from collections.abc import Callable

from pdx.cli.demo import agents
from pdx.cli.demo.display import Display
from pdx.cli.demo.scratch import Scratch
from pdx.config.load import effective
from pdx.domain.errors import ProcessError
from pdx.domain.records import BROKEN, Task
from pdx.domain.roles import ESCALATE
from pdx.store.db import Store
from pdx.store.reports import listings
from pdx.system.sockets import connect
from pdx.views.listing import ListedTask, task_shape

_PATIENCE_SECONDS = 120
_FRAME_SECONDS = 0.08


def play(box: Scratch, display: Display, pause: float) -> list[ListedTask]:
    """Returns every task, all done, or raises."""
    store = Store(box.paths.database, lambda: effective(box.paths).rules)
    with display.live:
        display.caption("A bug report arrives on the intake socket.")
        with connect(box.paths.intake_socket, _PATIENCE_SECONDS) as sender:
            sender.sendall(json.dumps({"title": agents.BUG, "body": agents.BUG_BODY}).encode())
            reply = json.loads(sender.makefile().readline())
        if not reply["ok"]:
            raise ProcessError(f"The demo's box refused the bug report: {reply['error']}")
        _watch(store, display, _all_done)

        display.caption("You want a feature, and a say in its design.")
        box.pdx("add", agents.WISH, "--to", "design", "--in", str(box.repo))
        _watch(store, display, _greed_has_asked)
        time.sleep(pause * 2)
        display.line("You", f"tell Greed: {agents.ANSWER}")
        box.pdx("tell", "greed", agents.ANSWER)
        done = _watch(store, display, _all_done)
    with store.read() as tx:
        return [task_shape(tx, task) for task in done]


def _all_done(every: list[Task]) -> bool:
    return all(task.status == "done" for task in every)


def _greed_has_asked(every: list[Task]) -> bool:
    return any(task.capability == ESCALATE and task.origin == "agent" for task in every)


def _watch(store: Store, display: Display, until: Callable[[list[Task]], bool]) -> list[Task]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with store.read() as tx:
            display.follow(tx)
            every = listings.every_task(tx)
        if until(every):
            return every
        unfinished = [task for task in every if task.status != "done"]
        being_repaired = any(task.capability == ESCALATE for task in unfinished)
        given_up = any(task.status in BROKEN for task in unfinished) and not being_repaired
        if given_up or time.monotonic() > deadline:
            left = "; ".join(f"{task.title} ({task.status})" for task in unfinished)
            raise ProcessError(
                f"The demo did not finish. Left: {left}. "
                "Run `pdx doctor`, or `pdx demo --keep` to look inside its box."
            )
        time.sleep(_FRAME_SECONDS)
