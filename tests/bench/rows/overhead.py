"""What the box adds to one small edit, against the bare harness. The model answers at once."""

from contextlib import ExitStack

from tests.bench.figures import Figure, against
from tests.bench.overhead.routes import Bare, ToPandora, ToWar
from tests.bench.timing import Broken, in_turns
from tests.support.harness import pinned

# The must and the aim: for calls beyond bare, then for input as a multiple of bare.
_BOUNDS = {ToWar: ((1, 0), (1.25, 1.0)), ToPandora: ((4, 2), (2.0, 1.4))}


def claude(size, dump=None):
    return _overhead("claude", "Claude Code", max(size(5), 2), dump)


def pi(size, dump=None):
    return _overhead("pi", "Pi", max(size(5), 2), dump)


def _overhead(kind, title, edits, dump):
    if not (pinned.PINNED / kind).exists():
        raise Broken(f"The pinned {kind} is not in {pinned.PINNED}. Run `make harnesses`.")
    with ExitStack() as stack:
        routes = [stack.enter_context(route(kind)) for route in (Bare, *_BOUNDS)]
        try:
            for route in routes:
                route.prepare()
            times = in_turns(edits, {route: route.edit for route in routes}, warm_up=0)
        finally:
            for route in routes if dump else ():
                route.model.traffic.dump(dump / kind / route.name.split()[-1].lower())
    bare, *boxed = routes
    label, first = f"{title}, bare", bare.edits[0]
    yield Figure(f"{label}: model calls", len(first), "calls")
    yield Figure(f"{label}: input", _size(first), "chars")
    yield from _uncached(label, bare)
    yield Figure(f"{label}: request to trunk", seconds=times[bare])
    for route in boxed:
        label = f"{title}, {route.name}"
        yield from _added(label, route.edits[0], first, *_BOUNDS[type(route)])
        # By then there is earlier work to point at, and Pandora's conversation has a past.
        again = _size(route.edits[1]) / _size(bare.edits[1])
        yield Figure(f"{label}: input, next edit", again, "x bare")
        yield from _uncached(label, route)
        yield against(times[bare], f"{label}: request to trunk", times[route], unit="x bare")


def _added(label, calls, bare, call_bounds, input_bounds):
    turns = _turns(calls)
    yield Figure(f"{label}: calls beyond bare", turns - _turns(bare), "calls", *call_bounds)
    yield Figure(f"{label}: side calls, as for a title", len(calls) - turns, "calls")
    yield Figure(f"{label}: input", _size(calls) / _size(bare), "x bare", *input_bounds)
    each = _size(calls) / len(calls) - _size(bare) / len(bare)
    yield Figure(f"{label}: input of a mean call, beyond bare", round(each), "chars")


def _uncached(label, route):
    for which, calls in zip(("first", "next"), route.edits, strict=False):
        missed = sum(call.uncached for call in calls)
        yield Figure(f"{label}: input that no cache serves, {which} edit", missed, "chars")


def _turns(calls):
    return sum(call.who != "aside" for call in calls)


def _size(calls):
    return sum(call.size for call in calls)
