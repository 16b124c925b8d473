"""Finished chains at any distance: the latest in detail, older ones in ever longer stretches."""

import re
from dataclasses import asdict

from pdx.domain.errors import Invalid, NotFound
from pdx.store.graph import artifacts
from pdx.store.records import tasks
from pdx.store.searching import chain_summaries
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.views.shapes import Shape

_DETAILED, _LISTED, _STRETCHES, _GROWTH = 3, 8, 5, 4
# How many chains a zoom lists, or else into how many stretches it cuts them.
_PAGE, _PARTS = 20, 10
_SAMPLE, _EXAMPLES = 24, 2


def overview(tx: Tx) -> Shape:
    """Its size and cost are the same for fifty chains as for a million. Empty if there are none."""
    last = chain_summaries.count(tx)
    if not last:
        return {}
    recent = chain_summaries.latest(tx, _DETAILED)
    older = max(last - _LISTED, 0)
    listed = [
        s for s in chain_summaries.numbered(tx, range(older + 1, last + 1)) if s not in recent
    ]
    stretches: list[Shape] = []
    size = _LISTED
    while older:
        size *= _GROWTH
        first = 1 if len(stretches) == _STRETCHES - 1 else max(older - size + 1, 1)
        stretches.append(_stretch(tx, first, older))
        older = first - 1
    return _level([*map(asdict, recent), *(asdict(s) | {"text": ""} for s in listed)], stretches)


def zoom(tx: Tx, what: str, limit: int) -> Shape:
    """`what` is a range of chain numbers, one number, or a task of the chain."""
    numbers = re.fullmatch(r"#?([0-9]{1,15})(?:-([0-9]{1,15}))?", what.strip())
    if numbers is None:
        return _chain(tx, tasks.resolve(tx, what).chain_id, limit)
    first, last, count = int(numbers[1]), int(numbers[2] or numbers[1]), chain_summaries.count(tx)
    if first > last:
        raise Invalid(f"{what} runs backwards. Give {last}-{first}.")
    if last < 1 or first > count:
        raise NotFound(f"There is no chain {what}: {count:,} have finished. Run: pithos zoom")
    first, last = max(first, 1), min(last, count)
    if last - first >= _PAGE:
        step = max(-(-(last - first + 1) // _PARTS), _PARTS)
        ends = range(last, first - 1, -step)
        return _level([], [_stretch(tx, max(end - step + 1, first), end) for end in ends])
    found = chain_summaries.numbered(tx, range(first, last + 1))
    return _level([*map(asdict, found)], []) if numbers[2] else _chain(tx, found[0].chain_id, limit)


def _level(chains: list[Shape], stretches: list[Shape]) -> Shape:
    return {"chains": chains, "stretches": stretches}


def _stretch(tx: Tx, first: int, last: int) -> Shape:
    """Its examples are the largest chains of an even sample."""
    every = (last - first) // _SAMPLE + 1
    sample = chain_summaries.numbered(tx, {*range(first, last, every), last})
    largest = sorted(sample, key=lambda summary: -summary.tasks)
    days = sorted(summary.finished_at[:10] for summary in (sample[0], sample[-1]))
    return {
        "range": f"{first}-{last}",
        "chains": last - first + 1,
        "from": days[0],
        "to": days[1],
        "examples": [*dict.fromkeys(summary.title for summary in largest)][:_EXAMPLES],
    }


def _chain(tx: Tx, chain_id: str, limit: int) -> Shape:
    summary = chain_summaries.of(tx, chain_id)
    rows = tx.all("SELECT id FROM tasks WHERE chain_id = ? ORDER BY seq", (chain_id,))
    view = shapes.bounded("tasks", [row[0] for row in rows], limit)
    view["tasks"] = [
        task | {"artifacts": [*map(shapes.artifact, artifacts.listing(tx, task["id"], True))]}
        for task in shapes.summaries(tx, view["tasks"])
    ]
    return {"chain_id": chain_id, "summary": summary and asdict(summary), **view}
