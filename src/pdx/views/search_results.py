"""What a search found."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypedDict

from pdx.domain import search_text
from pdx.domain.text import one_line
from pdx.memory import files
from pdx.store.records import scopes
from pdx.store.searching.search import Entry, Filters, find
from pdx.store.transaction import Tx
from pdx.system.paths import Paths

DEFAULT_LIMIT = 10


class Hit(TypedDict):
    kind: str
    task_id: str | None
    artifact_id: str | None
    artifact_kind: str | None
    scope_id: str
    created_at: str
    title: str
    status: str | None
    chain_id: str | None
    rejected: bool
    snippet: str


class Found(TypedDict):
    hits: list[Hit]
    partial: bool


def search(
    tx: Tx, paths: Paths | None, query: str, filters: Filters, limit: int = DEFAULT_LIMIT
) -> Found:
    """`partial` says that nothing had every word, so the hits have only some of them."""

    def hits(terms: Sequence[str], every: bool) -> list[Hit]:
        entries = _standing(tx, paths, find(tx, terms, every, filters, limit))
        return [_hit(entry, terms) for entry in islice(entries, limit or None)]

    terms = search_text.terms(query)
    if found := hits(terms, every=True):
        return {"hits": found, "partial": False}
    loose = search_text.loose_terms(query)
    found = hits(loose, every=False) if len(terms) > 1 or loose != terms else []
    return {"hits": found, "partial": bool(found)}


def _standing(tx: Tx, paths: Paths | None, entries: Iterable[Entry]) -> Iterator[Entry]:
    """A line that was taken out of memory is forgotten here too. One put back counts once."""
    shown = set()
    for entry in entries:
        if entry.kind != "memory":
            yield entry
        elif paths and (scope := scopes.find(tx, entry.scope_id)):
            file = files.file_for(paths, scope)
            if (file, entry.text) not in shown and file.holds(entry.text):
                shown.add((file, entry.text))
                yield entry


def _hit(entry: Entry, terms: Sequence[str]) -> Hit:
    return {
        "kind": entry.kind,
        "task_id": entry.task_id,
        "artifact_id": entry.artifact_id,
        "artifact_kind": entry.artifact_kind,
        "scope_id": entry.scope_id,
        "created_at": entry.created_at,
        "title": one_line(entry.title[:2000], 200),
        "status": entry.status,
        "chain_id": entry.chain_id,
        "rejected": entry.rejected,
        "snippet": search_text.snippet(entry.text, terms),
    }
