"""A full store against an empty one. Both boxes are open, and they take turns."""

from functools import partial

from pdx.supervisor.box import Box
from pdx.supervisor.observe import observe
from pdx.supervisor.plan import Memory, plan
from tests.bench import history
from tests.bench.figures import against
from tests.bench.rig import Rig, queue
from tests.bench.timing import Broken, clocked, in_turns
from tests.support.ui import serving


def finished(size):
    with Rig() as empty, Rig() as full:
        full.init()
        history.fill(full, size(100_000))
        tasks, events = (full.value(f"SELECT count(*) FROM {t}") for t in ("tasks", "events"))
        if events < tasks * history.EVENTS_PER_TASK:
            raise Broken(f"The history has only {events} events for {tasks} tasks.")
        yield from _compare(size, empty, full, f"{tasks:,} finished", 1.5, 1.1)
        with serving(empty) as small, serving(full) as large:
            steps = {"empty": partial(_overview, small), "full": partial(_overview, large)}
            samples = in_turns(size(60), steps)
        label = f"overview page, {tasks:,} finished"
        yield against(samples["empty"], label, samples["full"], 1.5, unit="x empty")
        yield from _search(size, full, tasks)


def backlog(size):
    count = size(10_000)
    with Rig() as empty, Rig() as full:
        full.init()
        blockers = full.queue(count // 2)
        with full.store.write() as tx:
            for blocker in blockers:
                queue(tx, after=[blocker])
        yield from _compare(size, empty, full, f"{count:,} queued or blocked", 3, 1.5)


def _compare(size, empty, full, what, must, aim):
    steps = {}
    for rig in (empty, full):
        rig.open_paused()
        steps |= {(name, rig): step for name, step in _steps(rig)}
    samples = in_turns(size(60), dict(sorted(steps.items(), key=lambda step: step[0][0])))
    for name in dict.fromkeys(name for name, _ in steps):
        yield against(
            samples[name, empty], f"{name}, {what}", samples[name, full], must, aim, "x empty"
        )


def _steps(rig):
    run_id, box = rig.register(), Box.at(rig.paths, rig.env)

    def claim():
        rig.queue()
        done, completion = rig.claim(run_id)
        rig.command("pithos", *completion)
        return done.seconds

    yield "claim", claim
    yield "status", lambda: rig.command("pdx", "status", "--json").seconds
    yield "supervisor pass", partial(clocked, lambda: plan(observe(box), Memory(), box.settings))


def _overview(server):
    def fetch():
        if (response := server.ask("/")).status != 200:
            raise Broken(f"The overview answered {response.status}: {response.text}")

    return clocked(fetch)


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
