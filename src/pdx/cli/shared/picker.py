"""When an id is left out: a searchable picker, or the list of choices if there is no terminal."""

import sys
from collections.abc import Callable, Mapping, Sequence

import typer

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.store.db import Store
from pdx.store.records import runs, tasks
from pdx.store.transaction import Tx

_MOST = 50


def choose(what: str, choices: Mapping[str, Sequence[str]]) -> str:
    """`choices` holds the columns that describe each id."""
    if not choices:
        raise NotFound(f"There is no {what} to choose from. See: pdx status")
    rows = {key: [key, *(one_line(cell, 80) for cell in cells)] for key, cells in choices.items()}
    widths = [max(map(len, column)) for column in zip(*rows.values(), strict=True)]
    labels = {key: "  ".join(map(str.ljust, row, widths)).rstrip() for key, row in rows.items()}
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise Invalid(f"Say which {what}. The choices are:\n" + "\n".join(labels.values()))
    import questionary

    picked: str | None = questionary.select(
        f"Which {what}?",
        [questionary.Choice(label, key) for key, label in labels.items()],
        use_search_filter=True,
        use_jk_keys=False,
        instruction="(type to search)",
    ).unsafe_ask()
    if picked is None:
        raise typer.Exit(130)
    return picked


def run(
    store: Store, given: str | None, fits: Callable[[Run], bool] | None = None, what: str = "run"
) -> Run:
    """The run that `given` names, or one picked from the live runs that fit.

    A role stands for its only live run, or else narrows the choice to its runs.
    With no test of fit, recent runs that have ended are offered too.
    """
    from pdx.store.reports.listings import newest_runs

    with store.read() as tx:
        role = given if given in tx.rules.roles else None
        if given is not None and role is None:
            return runs.resolve(tx, given)
        live = [each for each, _ in newest_runs(tx, True, None) if not fits or fits(each)]
        recent = [] if fits else [each for each, _ in newest_runs(tx, False, _MOST)]
        labels = {e.id: _label(tx, e) for e in (*live, *recent) if role in (None, e.agent)}
    theirs = [each for each in live if each.agent == role]
    if len(theirs) == 1:
        return theirs[0]
    picked = choose(f"{what} of {role}" if role else what, labels)
    with store.read() as tx:
        return runs.get(tx, picked)


def holder(
    store: Store,
    task: str | None,
    fits: Callable[[Run], bool] = lambda _: True,
    what: str = "held task",
) -> Run:
    """The run that holds a task."""
    from pdx.store.reports.listings import newest_runs
    from pdx.supervisor.requests import holder_of

    if task is None:
        with store.read() as tx:
            live = (each for each, _ in newest_runs(tx, True, None))
            held = {each.task_id: _label(tx, each) for each in live if each.task_id and fits(each)}
        task = choose(what, held)
    with store.read() as tx:
        return holder_of(tx, task)


def _label(tx: Tx, run: Run) -> tuple[str, str, str]:
    from pdx.store.supervision import launches

    task_id = run.task_id if run.status == "live" else run.last_task_id
    title = tasks.get(tx, task_id).title if task_id else ""
    host = launch.remote if (launch := launches.get(tx, run.id)) else None
    return f"{run.agent} on {host}" if host else run.agent, run.status, title
