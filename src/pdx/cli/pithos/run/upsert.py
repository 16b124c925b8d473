from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import Scope
from pdx.domain.roles import Mode
from pdx.store.records import runs
from pdx.views import shapes


class Answer(TypedDict):
    run: shapes.RunShape


def command(
    agent: Annotated[str, Option(metavar="ROLE", help="The run's role, such as war.")],
    mode: Annotated[Mode, Option(help="Headless or interactive.")],
    scope: Scope,
    cwd: Annotated[str, Option(metavar="DIR", help="Where the agent works.")],
    harness_kind: Annotated[
        str, Option(metavar="KIND", help="A kind of harness, such as command, or system.")
    ],
    session_log_path: Annotated[str, Option(metavar="FILE", help="The harness's transcript.")],
    session_id: Annotated[str, Option(metavar="ID", help="The harness's session id.")],
    run: Annotated[
        str | None, Option("--run", metavar="RUN", help="The run's id. A new one by default.")
    ] = None,
) -> None:
    """Register a run of your own, or make a known one live again.

    The run is yours to end: the supervisor leaves it alone.

    Example:
      pithos run upsert --agent toil --mode afk --scope global --cwd . \\
        --harness-kind command --session-id night-1 --session-log-path night-1.log
    """
    with context.pithos_store().write() as tx:
        registered = runs.upsert(
            tx,
            run_id=run,
            agent=agent,
            mode=mode,
            scope_id=scope,
            cwd=cwd,
            harness_kind=harness_kind,
            session_id=session_id,
            session_log_path=session_log_path,
        )
    output.ok(**Answer(run=shapes.run(registered)))
