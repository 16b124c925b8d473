from typing import Annotated, TypedDict, get_args

from typer import Option

from pdx.cli.shared import context, output, task_flags
from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_since
from pdx.domain.records import TaskStatus
from pdx.domain.text import nearest
from pdx.store.records import scopes, tasks
from pdx.store.reports.connections import Selection
from pdx.views.graph import DEFAULT_LIMIT, Graph, graph
from pdx.views.markdown.graph import tree

_STATUSES = list(get_args(TaskStatus))


class Answer(TypedDict):
    graph: Graph


def command(
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="Start from this task.")
    ] = None,
    scope: Annotated[
        str | None, Option("--scope", metavar="SCOPE", help="Start from this scope's tasks.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Start from every task.")] = False,
    status: Annotated[
        list[str] | None, Option("--status", metavar="STATUS", help="Only tasks in this status.")
    ] = None,
    search: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Only tasks with this in title or body.")
    ] = None,
    since: Annotated[
        str | None,
        Option(
            metavar="WHEN", help="Only tasks changed since: today, 30m, 6h, 2d, a date, a time."
        ),
    ] = None,
    limit: Annotated[int, task_flags.limit("The most tasks to show")] = DEFAULT_LIMIT,
    as_json: output.Json = False,
) -> None:
    """Show tasks as a tree, with everything connected to them.

    Give one of --task, --scope and --all. The filters choose where to start; connected tasks are
    added whether or not they match. Over the limit, unfinished and nearby tasks are the ones kept.

    Example:
      pithos graph inspect --all --status failed --status dead_letter --since 2d
    """
    if (task is not None) + (scope is not None) + everything != 1:
        raise Invalid("Say where to start with exactly one of --task, --scope and --all.")
    for word in status or ():
        if word not in _STATUSES:
            raise Invalid(f"No task can have the status {word!r}. {nearest(word, _STATUSES)}")
    if not all(term.strip() for term in search or ()):
        raise Invalid("--search is empty. Give a word to look for, or drop the flag.")
    contract = context.contract()
    with context.pithos_store().read() as tx:
        filters = (
            status or (),
            search or (),
            None if since is None else parse_since(since, tx.now),
        )
        if task is not None:
            selection = Selection("task", tasks.resolve(tx, task).id, *filters)
        elif scope is not None:
            selection = Selection("scope", scopes.get(tx, scope).id, *filters)
        else:
            selection = Selection("all", None, *filters)
        view = graph(tx, selection, contract, limit)
    if as_json:
        output.ok(**Answer(graph=view))
    else:
        output.markdown(tree(view))
