"""Arguments and flags that several `pithos` commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from pdx.cli.shared import context, stdin
from pdx.domain.errors import Invalid

# The largest integer that SQLite stores.
MAX_INTEGER = 2**63 - 1


def _not_blank(value: str) -> str:
    if not value.strip():
        raise Invalid("--reason is empty. Say why, for whoever reads the history.")
    return value


TaskPrefix = Annotated[str, Argument(metavar="TASK", help="The task's id, or a unique prefix.")]
TaskId = Annotated[str, Argument(metavar="TASK", help="The task's id.")]
ArtifactId = Annotated[str, Argument(metavar="ARTIFACT", help="The artifact's id.")]
ActingRun = Annotated[
    str | None, Option("--run", metavar="RUN", help="The run that acts. Defaults to PITHOS_RUN_ID.")
]
Token = Annotated[
    int, Option("--token", metavar="N", help="The fencing token that your claim returned.")
]
Reason = Annotated[
    str,
    Option("--reason", metavar="TEXT", help="Why. It is kept in the history.", callback=_not_blank),
]
Scope = Annotated[
    str, Option("--scope", metavar="SCOPE", help="global, repo:<path> or worktree:<path>.")
]
Capability = Annotated[
    str, Option("--capability", metavar="CAP", help="The kind of work, such as triage or execute.")
]
Body = Annotated[bool, Option("--stdin", help="Read the task's body from stdin.")]


def limit(what: str) -> Any:
    return Option("--limit", metavar="N", min=0, max=MAX_INTEGER, help=f"{what}, or 0 for all.")


def body() -> str:
    return stdin.text("the task's body", context.pithos_rules().max_body_bytes)
