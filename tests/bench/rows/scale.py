"""A full store against an empty one. Both boxes are open, and they take turns."""

from contextlib import ExitStack
from functools import partial

from pdx.supervisor.box import Box
from pdx.supervisor.observe import observe
from pdx.supervisor.plan import Memory, plan
from tests.bench import browser, history
from tests.bench.figures import against
from tests.bench.rig import Rig, queue
from tests.bench.timing import Broken, clocked, in_turns
from tests.support.ui import chromium, serving


def finished(size):
    with Rig() as empty, Rig() as full, ExitStack() as stack:
        full.init()
        history.fill(full, size(100_000))
        tasks, events = (full.value(f"SELECT count(*) FROM {t}") for t in ("tasks", "events"))
        if events < tasks * history.EVENTS_PER_TASK:
            raise Broken(f"The history has only {events} events for {tasks} tasks.")
        pair = _Pair(size, empty, full, f"{tasks:,} finished")
        servers = [stack.enter_context(serving(rig)) for rig in pair.rigs]
        yield from _overview(pair, servers)
        yield from _core(pair, 1.5, 1.1)
        # By now the small store has a screenful of rows too, so only history differs.
        few = empty.value("SELECT count(*) FROM tasks")
        yield pair.compare("`/status.json`", _fetches(servers), unit=f"x {few} finished")
        yield from _search(size, full, tasks)


def backlog(size):
    count = size(10_000)
    with Rig() as empty, Rig() as full:
        full.init()
        with full.store.write() as tx:
            for _ in range(count // 2):
                queue(tx, after=[queue(tx)])
        yield from _core(_Pair(size, empty, full, f"{count:,} queued or blocked"), 3, 1.5)


class _Pair:
    def __init__(self, size, empty, full, contents):
        self.rigs, self._size, self._contents = (empty, full), size, contents
        for rig in self.rigs:
            rig.open_paused()

    def compare(self, name, steps, must=None, aim=None, rounds=60, unit="x empty"):
        empty, full = in_turns(self._size(rounds), dict(enumerate(steps)), warm_up=3).values()
        return against(empty, f"{name}, {self._contents}", full, must, aim, unit)


def _core(pair, must, aim):
    # Claims come last, since they leave the empty store less so.
    for name, step in (("status", _status), ("supervisor pass", _pass), ("claim", _claim)):
        yield pair.compare(name, map(step, pair.rigs), must, aim)


def _status(rig):
    return lambda: rig.command("pdx", "status", "--json").seconds


def _pass(rig):
    box = Box.at(rig.paths, rig.env)
    return partial(clocked, lambda: plan(observe(box), Memory(), box.settings))


def _claim(rig):
    run_id = rig.register()

    def claim():
        rig.queue()
        done, completion = rig.claim(run_id)
        rig.command("pithos", *completion)
        return done.seconds

    return claim


def _overview(pair, servers):
    screens = [lambda rig=rig: rig.command("pdx", "status").seconds for rig in pair.rigs]
    yield pair.compare("overview in the terminal", screens, 1.5)
    yield pair.compare("overview as `/status.json`", _fetches(servers), 1.5)
    if not browser.AVAILABLE:
        yield browser.MISSING
        return
    with chromium() as program:
        loads = [partial(browser.load, program.new_page(), s.link("/"), "#repos") for s in servers]
        yield pair.compare("overview in a browser", loads, 1.5, rounds=12)


def _fetches(servers):
    return [partial(clocked, server.json, "/status.json") for server in servers]


def _search(size, rig, artifacts):
    words = history.WORDS
    queries = {"two uncommon words": (words[200], words[300]), "the commonest word": words[:1]}

    def search(query):
        done = rig.command("pithos", "search", " ".join(query))
        if query[0] not in done.output:
            raise Broken(f"A search for {query} found nothing: {done.output}")
        return done.seconds

    steps = {name: partial(search, query) for name, query in queries.items()}
    samples = in_turns(size(40), {"B": rig.bare, **steps})
    for name in queries:
        yield against(samples["B"], f"search of {artifacts:,} artifacts, {name}", samples[name], 6)
