"""Finished chains at any distance: the latest in detail, older ones in ever longer stretches."""

import re
from dataclasses import replace
from typing import NotRequired, TypedDict, final

from pdx.domain.errors import Invalid, NotFound
from pdx.store.graph import artifacts
from pdx.store.records import tasks
from pdx.store.reports import listings
from pdx.store.reports.summaries import TaskSummary, summaries
from pdx.store.searching import chain_summaries
from pdx.store.transaction import Tx
from pdx.views import shapes

_DETAILED, _LISTED, _STRETCHES, _GROWTH = 3, 8, 5, 4
# How many chains a zoom lists, or else into how many stretches it cuts them.
_PAGE, _PARTS = 20, 10
_SAMPLE, _EXAMPLES = 24, 2


class ChainSummary(TypedDict):
    number: int
    chain_id: str
    scope_id: str
    title: str
    outcome: str
    tasks: int
    finished_at: str
    text: str


# `from` is a keyword, so this cannot be a class.
Stretch = TypedDict(
    "Stretch", {"range": str, "chains": int, "from": str, "to": str, "examples": list[str]}
)


@final
class Level(TypedDict, total=False):
    """It has both keys, or neither if no chain has finished."""

    chains: list[ChainSummary]
    stretches: list[Stretch]


class Original(TaskSummary):
    artifacts: list[shapes.ArtifactShape]


@final
class OpenedChain(TypedDict):
    chain_id: str
    summary: ChainSummary | None
    tasks: list[Original]
    tasks_omitted: NotRequired[int]


def overview(tx: Tx) -> Level:
    """Its size and cost are the same for fifty chains as for a million. Empty if there are none."""
    last = chain_summaries.count(tx)
    if not last:
        return {}
    recent = chain_summaries.latest(tx, _DETAILED)
    older = max(last - _LISTED, 0)
    listed = [
        s for s in chain_summaries.numbered(tx, range(older + 1, last + 1)) if s not in recent
    ]
    stretches: list[Stretch] = []
    size = _LISTED
    while older:
        size *= _GROWTH
        first = 1 if len(stretches) == _STRETCHES - 1 else max(older - size + 1, 1)
        stretches.append(_stretch(tx, first, older))
        older = first - 1
    return _level([*recent, *(replace(s, text="") for s in listed)], stretches)


def zoom(tx: Tx, what: str, limit: int) -> Level | OpenedChain:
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
    return _level(found, []) if numbers[2] else _chain(tx, found[0].chain_id, limit)


def _level(chains: list[chain_summaries.Summary], stretches: list[Stretch]) -> Level:
    return {"chains": [_summary(each) for each in chains], "stretches": stretches}


def _summary(summary: chain_summaries.Summary) -> ChainSummary:
    return {
        "number": summary.number,
        "chain_id": summary.chain_id,
        "scope_id": summary.scope_id,
        "title": summary.title,
        "outcome": summary.outcome,
        "tasks": summary.tasks,
        "finished_at": summary.finished_at,
        "text": summary.text,
    }


def _stretch(tx: Tx, first: int, last: int) -> Stretch:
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


def _chain(tx: Tx, chain_id: str, limit: int) -> OpenedChain:
    summary = chain_summaries.of(tx, chain_id)
    kept, omitted = shapes.cut(listings.chain_members(tx, chain_id), limit)
    view: OpenedChain = {
        "chain_id": chain_id,
        "summary": _summary(summary) if summary else None,
        "tasks": [
            {**task, "artifacts": [*map(shapes.artifact, artifacts.listing(tx, task["id"], True))]}
            for task in summaries(tx, kept)
        ],
        "tasks_omitted": omitted,
    }
    return shapes.trimmed(view)
