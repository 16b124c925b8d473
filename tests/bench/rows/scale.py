"""A full store against an empty one. Both boxes are open, and they take turns."""

from contextlib import ExitStack
from functools import partial

from pdx.supervisor.box import Box
from pdx.supervisor.observe import observe
from pdx.supervisor.plan import Memory, plan
from tests.bench import browser, history
from tests.bench.box import BenchBox, queue
from tests.bench.figures import against
from tests.bench.timing import Broken, clocked, in_turns
from tests.support.web.ui import chromium, serving


def finished(size):
    with BenchBox() as empty, BenchBox() as full, ExitStack() as stack:
        full.init()
        history.fill(full, size(100_000))
        tasks, events = (full.value(f"SELECT count(*) FROM {t}") for t in ("tasks", "events"))
        if events < tasks * history.EVENTS_PER_TASK:
            raise Broken(f"The history has only {events} events for {tasks} tasks.")
        pair = _Pair(size, empty, full, f"{tasks:,} finished")
        servers = [stack.enter_context(serving(box)) for box in pair.boxes]
        yield from _overview(pair, servers)
        yield from _core(pair, 1.5, 1.1)
        # By now the small store has a screenful of rows too, so only history differs.
        few = empty.value("SELECT count(*) FROM tasks")
        yield pair.compare("`/status.json`", _fetches(servers), unit=f"x {few} finished")
        yield from _search(size, full, tasks)


def backlog(size):
    count = size(10_000)
    with BenchBox() as empty, BenchBox() as full:
        full.init()
        with full.store.write() as tx:
            for _ in range(count // 2):
                queue(tx, after=[queue(tx)])
        yield from _core(_Pair(size, empty, full, f"{count:,} queued or blocked"), 3, 1.5)


class _Pair:
    def __init__(self, size, empty, full, contents):
        self.boxes, self._size, self._contents = (empty, full), size, contents
        for box in self.boxes:
            box.open_paused()

    def compare(self, name, steps, must=None, aim=None, rounds=60, unit="x empty"):
        empty, full = in_turns(self._size(rounds), dict(enumerate(steps)), warm_up=3).values()
        return against(empty, f"{name}, {self._contents}", full, must, aim, unit)


def _core(pair, must, aim):
    # Claims come last, since they leave the empty store less so.
    for name, step in (("status", _status), ("supervisor pass", _pass), ("claim", _claim)):
        yield pair.compare(name, map(step, pair.boxes), must, aim)


def _status(box):
    return lambda: box.command("pdx", "status", "--json").seconds


def _pass(box):
    parts = Box.at(box.paths, box.env)
    return partial(clocked, lambda: plan(observe(parts), Memory(), parts.settings))


def _claim(box):
    run_id = box.register()

    def claim():
        box.queue()
        done, completion = box.claim(run_id)
        box.command("pithos", *completion)
        return done.seconds

    return claim


def _overview(pair, servers):
    screens = [lambda box=box: box.command("pdx", "status").seconds for box in pair.boxes]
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


def _search(size, box, artifacts):
    words = history.WORDS
    queries = {"two uncommon words": (words[200], words[300]), "the commonest word": words[:1]}

    def search(query):
        done = box.command("pithos", "search", " ".join(query))
        if query[0] not in done.output:
            raise Broken(f"A search for {query} found nothing: {done.output}")
        return done.seconds

    steps = {name: partial(search, query) for name, query in queries.items()}
    samples = in_turns(size(40), {"B": box.bare, **steps})
    for name in queries:
        yield against(samples["B"], f"search of {artifacts:,} artifacts, {name}", samples[name], 6)
