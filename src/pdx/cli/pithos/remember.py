import os
from typing import Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import caller, context, output, task_flags
from pdx.cli.shared.searching import scope_around
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL
from pdx.memory import files
from pdx.store.records import local_work, runs, scopes, validation
from pdx.store.searching import search_index


class Remembered(TypedDict):
    text: str
    task_id: str | None
    file: str
    added: bool


class Answer(TypedDict):
    memory: Remembered


def command(
    text: Annotated[str, Argument(metavar="TEXT", help="One line that stands on its own.")],
    everywhere: Annotated[bool, Option("--global", help="It applies in every repo.")] = False,
    directory: Annotated[
        str | None, Option("--in", metavar="DIR", help="The repo, if it is not the run's own.")
    ] = None,
    replace: Annotated[
        str | None, Option(metavar="OLD", help="Drop the remembered line that has this in it.")
    ] = None,
    run: task_flags.ActingRun = None,
) -> None:
    """Add a line to the memory that later agents start with.

    It goes to the MEMORY.md of the run's repo, or else to the global one, and names the task that
    it came from. A full memory refuses it unless --replace makes room.

    Example:
      pithos remember 'The tests need `make db` first.'
    """
    from pdx.config.sections.memory import Memory

    line, paths = files.checked(text), context.pithos_box()
    if everywhere and directory is not None:
        raise Invalid("--global and --in conflict. Choose one memory.")
    if replace is not None:
        validation.filled("text of --replace", replace)
    if paths is None:
        raise Invalid("PITHOS_DB names a database outside any box, so it has no memory. Unset it.")
    caps = context.pithos_config().section(Memory)
    run_id = context.acting_run(run) if run or os.environ.get("PITHOS_RUN_ID") else None
    with context.pithos_store().write() as tx:
        author = runs.live(tx, run_id) if run_id else None
        task_id = author.task_id if author else None
        # A headless run knows of nothing but its task, even once it has completed that.
        if author and author.mode == "afk":
            task_id = task_id or author.last_task_id
        if directory is None:
            scope = scopes.get(tx, author.scope_id if author and not everywhere else GLOBAL)
        else:
            scope = scope_around(tx, directory)
        if author:
            local_work.require_memory(tx, author, scopes.get(tx, author.scope_id), scope)
        file = files.file_for(paths, scope)
        source, cap = task_id or run_id, getattr(caps, file.setting)
        # A call that was cut off may have written the file, and not the store.
        written = caller.is_resent() and file.holds(f"- {line} ({source})")
        if added := written or file.add(line, source, cap, replace):
            search_index.add_memory(tx, line, task_id, scope.id)
            tx.event("memory.added", task_id=task_id, actor_run_id=run_id, text=line)
    memory = Remembered(text=line, task_id=task_id, file=str(file.path), added=added)
    output.ok(**Answer(memory=memory))
