"""Rules of the task graph that need no store."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from pdx.domain.errors import Invalid
from pdx.domain.records import BROKEN, Edge, GateEdgeState, TaskStatus


def walk(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """Everything reachable from `starts`, and they themselves: nearest first, each once."""
    waiting = deque(dict.fromkeys(starts))
    seen = set(waiting)
    while waiting:
        node = waiting.popleft()
        yield node
        for neighbour in neighbours(node):
            if neighbour not in seen:
                seen.add(neighbour)
                waiting.append(neighbour)


def gate_edge_state(statuses: Iterable[TaskStatus]) -> GateEdgeState:
    found = set(statuses)
    if found.intersection(BROKEN):
        return "broken"
    return "clear" if found <= {"done"} else "open"


def check_edges(edges: Sequence[Edge], implicit: Edge | None) -> None:
    """`edges` are all of a new task's, including the one that `--chain` added."""
    hint = ""
    if implicit:
        hint = (
            f" --chain already adds an {implicit.kind} edge to the held task "
            f"{implicit.target_task_id}; pass --chain none to leave that out."
        )
    for edge, count in Counter(edges).items():
        if count > 1:
            raise Invalid(
                f"{edge.target_task_id} is a duplicate target. Name a task once for each kind of "
                f"edge.{hint}"
            )
    if sum(edge.kind in ("about", "repair") for edge in edges) > 1:
        raise Invalid(f"A task takes only one about or repair edge.{hint}")
