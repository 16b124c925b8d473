"""What a search found."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pdx.domain import search_text
from pdx.domain.text import one_line
from pdx.memory import files
from pdx.store.records import scopes
from pdx.store.searching.search import Entry, Filters, find
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.views.shapes import Shape

DEFAULT_LIMIT = 10


def search(
    tx: Tx, paths: Paths | None, query: str, filters: Filters, limit: int = DEFAULT_LIMIT
) -> Shape:
    """`partial` says that nothing had every word, so the hits have only some of them."""

    def hits(terms: Sequence[str], every: bool) -> list[Shape]:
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


def _hit(entry: Entry, terms: Sequence[str]) -> Shape:
    shape = {name: value for name, value in vars(entry).items() if name != "text"}
    title = one_line(entry.title[:2000], 200)
    return shape | {"title": title, "snippet": search_text.snippet(entry.text, terms)}
