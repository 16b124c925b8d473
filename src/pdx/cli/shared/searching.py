"""The one search command, which `pdx` and `pithos` each point at their own store."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

from pdx.cli.shared import output, task_flags
from pdx.domain import search_text
from pdx.domain.errors import Invalid, NotFound
from pdx.domain.moments import parse_since
from pdx.domain.records import Scope, TaskStatus
from pdx.domain.text import nearest, one_line
from pdx.domain.times import stamp
from pdx.store.db import Store
from pdx.store.records import scopes, tasks, validation
from pdx.store.searching.search import KINDS, Filters
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.views import search_results

_HELP = """Search tasks, artifacts and decisions.

Any text is a query. Hits have every word, best first, or else some of them. Put a phrase in double
quotes. A decision is a `decision` artifact, a result, a remembered line, or the reason for a
failure, a replay, a supersession or a cancellation.

Example:
  {tool} search session cookie --kind decision --in .
"""


def command_for(
    tool: str, store: Callable[[], Store], box: Callable[[], Paths | None]
) -> Callable[..., None]:
    def command(
        query: Annotated[list[str], Argument(metavar="WORDS", help="What to look for.")],
        kind: Annotated[
            list[str] | None, Option(metavar="KIND", help=f"Only these: {', '.join(KINDS)}.")
        ] = None,
        directory: Annotated[
            str | None, Option("--in", metavar="DIR", help="Only this repo and its worktrees.")
        ] = None,
        status: Annotated[
            list[str] | None, Option(metavar="S", help="Only from tasks with this status.")
        ] = None,
        capability: Annotated[
            str | None, Option(metavar="CAP", help="Only from tasks of this capability.")
        ] = None,
        chain: Annotated[str | None, Option(metavar="TASK", help="Only this task's chain.")] = None,
        since: Annotated[
            str | None, Option(metavar="WHEN", help="Only since today, 6h, 2d or a date.")
        ] = None,
        rejected: Annotated[bool, Option("--rejected", help="Include rejected artifacts.")] = False,
        limit: Annotated[int, task_flags.limit("The most hits")] = search_results.DEFAULT_LIMIT,
        as_json: output.Json = False,
    ) -> None:
        text = " ".join(query)
        with store().read() as tx:
            if capability is not None:
                validation.claimed_by_someone(tx, capability)
            filters = Filters(
                kinds=_among("--kind", kind or [], KINDS),
                scope=None if directory is None else scope_around(tx, directory),
                statuses=_among("--status", status or [], get_args(TaskStatus)),
                capability=capability,
                chain_id=None if chain is None else tasks.resolve(tx, chain).chain_id,
                since=None if since is None else stamp(parse_since(since, tx.now)),
                rejected=rejected,
            )
            found = search_results.search(tx, box(), text, filters, limit)
        if as_json:
            output.ok(**found)
        else:
            _show(
                found,
                search_text.loose_terms(text) if found["partial"] else search_text.terms(text),
            )

    command.__doc__ = _HELP.format(tool=tool)
    return command


def scope_around(tx: Tx, directory: str) -> Scope:
    """The scope with this id, or the nearest one at or above this directory."""
    if scope := scopes.find(tx, directory):
        return scope
    start = Path(scopes.real_path(directory))
    for place in (start, *start.parents) if start.is_dir() else (start,):
        if scope := scopes.at(tx, place):
            return scope
    raise NotFound(f"The box knows no repo at {start}. See those it does with: pithos scope list")


def _among(flag: str, given: list[str], known: Sequence[str]) -> list[str]:
    for value in given:
        if value not in known:
            raise Invalid(f"{flag} cannot be {value!r}. {nearest(value, list(known))}")
    return given


def _show(found: search_results.Found, terms: Sequence[str]) -> None:
    if not found["hits"]:
        output.say("Nothing matches.")
        return
    if found["partial"]:
        output.say("Nothing has every word. These have some.\n")
    colour = output.wants_colour()

    def lit(text: str) -> str:
        for start, end in reversed(search_text.marks(text, terms) if colour else []):
            text = text[:start] + output.paint(text[start:end], "bold yellow") + text[end:]
        return text

    for hit in found["hits"]:
        facts = (
            hit["artifact_id"],
            hit["task_id"],
            hit["status"],
            re.sub(".*/", "", hit["scope_id"]),
            hit["created_at"][:10],
        )
        where = one_line(" · ".join(filter(None, facts)))
        label = one_line(f"{'rejected ' * hit['rejected']}{hit['artifact_kind'] or hit['kind']}")
        print(f"[{label}] {lit(hit['title'])}".rstrip())
        if hit["snippet"] not in ("", hit["title"]):
            print("\n".join(f"  {lit(line)}" for line in _wrapped(hit["snippet"])))
        print(f"  {output.paint(where, 'dim')}\n")
    output.say("Read one with `pithos task inspect TASK` or `pithos task artifact show ARTIFACT`.")


def _wrapped(text: str) -> list[str]:
    if not sys.stdout.isatty():
        return [text]
    from rich.text import Text

    console = output.console()
    return [line.plain.rstrip() for line in Text(text).wrap(console, max(console.width - 2, 20))]
