import os
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output, table
from pdx.cli.shared.opening import ready_store
from pdx.curator import due, showing
from pdx.domain.records import FruitlessShape, ProposalShape


class Answer(TypedDict):
    proposals: list[ProposalShape]
    fruitless_readings: list[FruitlessShape]
    # What she is doing, or waits for, in words.
    curator: list[str]


def command(
    decided_too: Annotated[
        bool, typer.Option("--all", help="Also those that were approved or rejected.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """List the curator's open proposals, and say what her next reading waits for.

    Example:
      pdx proposal list
    """
    store, config = ready_store(), context.config()
    with store.read() as tx:
        found = showing.listing(tx, config.paths, "" if decided_too else None)
        fruitless = showing.fruitless(tx)
        standing = due.in_words(tx, config, os.environ)
    if as_json:
        output.ok(**Answer(proposals=found, fruitless_readings=fruitless, curator=standing))
        return
    if found:
        rows = [
            [it["id"], it["status"], os.path.basename(it["repo"]), showing.subject(it), it["why"]]
            for it in found
        ]
        table.show(["id", "status", "repo", "for", "why"], rows)
        output.say("\nTo read one: pdx proposal show ID")
    else:
        output.say("There are no proposals." if decided_too else "No proposal is open.")
    failures = (
        f"{it['task_id']} in {it['repo']} was not finished. {it['reason']}" for it in fruitless
    )
    output.say("\n".join(["", *failures, *standing]))
