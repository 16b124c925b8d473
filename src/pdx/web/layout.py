"""Where each task of a chain goes in its drawing, top to bottom. fast-sugiyama does the layout."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from fast_sugiyama import from_edges

from pdx.store.reports.connections import Link
from pdx.views.overview.shapes import (
    Chain,
)

WIDTH, HEIGHT = 248, 78
_COLUMN, _RANK, _MARGIN = WIDTH + 24, HEIGHT + 42, 16
# Routing an edge round the ranks that it crosses costs a point in each of them.
_ROUTED_UP_TO = 120

Point = tuple[float, float]


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    # The top left corner of each task's card.
    corners: dict[str, Point]
    # Each edge with its SVG path.
    paths: list[tuple[Link, str]]


def lay_out(chain: Chain) -> Drawing:
    ids = [row["id"] for row in chain["tasks"]]
    number = {task_id: index for index, task_id in enumerate(ids)}
    ends = [(number[edge["to_task_id"]], number[edge["from_task_id"]]) for edge in chain["edges"]]
    # Older to newer, since edges of different kinds can together make a loop.
    pairs = tuple(sorted({(min(pair), max(pair)) for pair in ends}))
    centres: dict[int, Point] = {}
    routes: dict[tuple[int, int], list[Point]] = {}
    left = float(_MARGIN)
    for component in _components(pairs, len(ids)):
        left = _place(component, left, centres, routes)
    lowest = max((y for _, y in centres.values()), default=0)
    paths = []
    for edge, (start, end) in zip(chain["edges"], ends, strict=True):
        upper, lower = sorted((start, end))
        (x1, y1), (x2, y2) = centres[upper], centres[lower]
        points = [(x1, y1 + HEIGHT / 2), *routes.get((upper, lower), []), (x2, y2 - HEIGHT / 2)]
        paths.append((edge, _curve(points if start < end else points[::-1])))
    corners = {
        ids[n]: (round(x - WIDTH / 2), round(y - HEIGHT / 2)) for n, (x, y) in centres.items()
    }
    width = round(left - (_COLUMN - WIDTH) + _MARGIN)
    return Drawing(width, round(lowest + HEIGHT / 2 + _MARGIN), dict(corners), paths)


@dataclass(frozen=True)
class _Component:
    # In columns and ranks. Numbers from `tasks` up are bends of edges.
    points: dict[int, Point]
    links: list[tuple[int, int]]
    tasks: int


# Most changes to a chain leave its shape as it was.
@lru_cache(maxsize=16)
def _components(pairs: tuple[tuple[int, int], ...], tasks: int) -> list[_Component]:
    linked = sorted({node for pair in pairs for node in pair})
    # The library numbers bends on from its own count of tasks, so it gets numbers with no gaps.
    dense = {node: index for index, node in enumerate(linked)}

    def own(node: int | str) -> int:
        return linked[int(node)] if int(node) < len(linked) else tasks + int(node)

    routed = tasks <= _ROUTED_UP_TO
    numbered = [(dense[a], dense[b]) for a, b in pairs]
    layouts = (
        from_edges(
            numbered, vertex_spacing=100, dummy_vertices=routed, transpose=routed, ranking_type="up"
        )
        if pairs
        else []
    )
    found = []
    for positions, _, _, links in layouts:
        ranks = sorted({y for _, (_, y) in positions}, reverse=True)
        rank = {y: index for index, y in enumerate(ranks)}
        points = {own(node): (x / 100, float(rank[y])) for node, (x, y) in positions}
        found.append(_Component(points, [(own(a), own(b)) for a, b in links or []], tasks))
    found += [_Component({n: (0, 0)}, [], tasks) for n in range(tasks) if n not in dense]
    return sorted(found, key=lambda component: min(component.points))


def _place(
    component: _Component,
    left: float,
    centres: dict[int, Point],
    routes: dict[tuple[int, int], list[Point]],
) -> float:
    """Put a component to the right of `left`, and return where the next may start."""
    sizes = {node: WIDTH if node < component.tasks else 0 for node in component.points}
    least = min(x * _COLUMN - sizes[node] / 2 for node, (x, _) in component.points.items())
    placed: dict[int, Point] = {}
    taken: dict[float, float] = defaultdict(lambda: left)
    for node, (x, rank) in sorted(component.points.items(), key=lambda item: item[1]):
        # The library's points have no width, so cards are pushed apart where they would touch.
        centre = max(left + x * _COLUMN - least, taken[rank] + sizes[node] / 2)
        taken[rank] = centre + sizes[node] / 2 + _COLUMN - WIDTH
        placed[node] = (centre, _MARGIN + HEIGHT / 2 + rank * _RANK)
    centres |= {node: point for node, point in placed.items() if node < component.tasks}
    onward = dict(component.links)
    for start, node in component.links:
        bends = []
        while start < component.tasks <= node:
            x, y = placed[node]
            bends += [(x, y - HEIGHT / 2), (x, y + HEIGHT / 2)]
            node = onward[node]
        if bends:
            routes[start, node] = bends
    return max(taken.values())


def _curve(points: list[Point]) -> str:
    path = f"M{points[0][0]:.0f} {points[0][1]:.0f}"
    for (x1, y1), (x2, y2) in pairwise(points):
        middle = (y1 + y2) / 2
        path += f"C{x1:.0f} {middle:.0f} {x2:.0f} {middle:.0f} {x2:.0f} {y2:.0f}"
    return path
