from typing import Annotated, Literal, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output, stdin, task_flags
from pdx.domain.records import Suggestion
from pdx.store.records import runs

_NOTES = {
    "added": "The person will see it. Nothing starts unless they accept it, so carry on.",
    "merged": "It was already suggested, and this run is counted. Your details were not stored. "
    "If yours is another fault, give it a title that says how it differs.",
    "dismissed": "The person has dismissed this, and it stays dismissed. Nothing was stored. "
    "Do not suggest it again, in any words.",
    "accepted": "The person has accepted this, so it is in hand or just done. Nothing was stored.",
}


class Answer(TypedDict):
    outcome: Literal["added", "merged", "dismissed", "accepted"]
    note: str
    suggestion: Suggestion


def command(
    title: Annotated[str, Argument(metavar="TITLE", help="What is wrong, and where, in a line.")],
    from_stdin: Annotated[bool, Option("--stdin", help="Read the details from stdin.")] = False,
    run: task_flags.ActingRun = None,
) -> None:
    """Offer the person work that you noticed, and that is not yours to do.

    It starts nothing. If they accept it, it goes to triage in the run's repo. A repeat is merged
    with the first, and each run may make only a few.

    Example:
      pithos suggest 'parse_date in dates.py drops the time zone'
    """
    from pdx.config.sections.limits import Limits
    from pdx.store import suggestions

    run_id, limits = context.acting_run(run), context.pithos_config().section(Limits)
    size = (limits.suggestion_bytes, "limits.suggestion_bytes")
    body = stdin.text("the suggestion's details", *size) if from_stdin else ""
    with context.pithos_store().write() as tx:
        author = runs.live(tx, run_id)
        found, outcome = suggestions.suggest(tx, author, title, body, limits.run_suggestions)
    output.ok(**Answer(outcome=outcome, note=_NOTES[outcome], suggestion=found))
