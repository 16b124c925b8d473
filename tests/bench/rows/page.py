"""The control centre, live in a real browser."""

from functools import partial

from tests.bench import browser
from tests.bench.box import BenchBox, queue
from tests.bench.figures import against
from tests.bench.timing import Broken, in_turns
from tests.support.web.ui import chromium, serving


def page(size):
    if not browser.AVAILABLE:
        return [browser.MISSING]
    count = size(500)
    with BenchBox() as box:
        box.open_paused()
        with serving(box) as server, chromium() as program:
            tab = program.new_page()
            tab.goto(server.link("/"))
            tab.wait_for_selector("#connection[data-state=live]")
            change = partial(_change, box, tab, box.register())
            changes = in_turns(size(20), {"B": box.bare, "change": change})
            last = _chain(box, count)
            steps = {
                "in a browser": partial(_draw, tab, server, last, count),
                "by `pdx graph`": lambda: box.command("pdx", "graph", last).seconds,
            }
            drawn = in_turns(size(10), {"B": box.bare, **steps})
    return [
        against(changes["B"], "a claim, until it is on screen", changes["change"], 15),
        *(against(drawn["B"], f"chain of {count} drawn {how}", drawn[how], 100) for how in steps),
    ]


def _change(box, tab, run_id):
    (task_id,) = box.queue()
    tab.wait_for_selector(f"#row-{task_id}")
    browser.watch(tab, f"#row-{task_id}[data-status=claimed]")
    browser.rest()
    _, completion = box.claim(run_id)
    painted = browser.painted(tab)
    box.command("pithos", *completion)
    browser.rest()
    sql = "SELECT at FROM events WHERE task_id = ? AND type = 'task.claimed'"
    return painted - box.value(sql, task_id)


def _chain(box, count):
    """Work that keeps splitting in three and joining again. Returns its last task."""
    with box.store.write() as tx:
        tasks = [queue(tx)]
        for number in range(1, count):
            joins = number % 4 == 0
            after = tasks[-3:] if joins else [tasks[number - number % 4]]
            tasks.append(queue(tx, title=f"Step {number} of the migration", after=after))
    return tasks[-1]


def _draw(tab, server, last, count):
    """From the overview, as a person would come."""
    browser.load(tab, server.link("/"), "#repos")
    seconds = browser.load(tab, server.link(f"/chain/{last}"), f"#node-{last}")
    if (nodes := tab.locator("#graph .node").count()) != count:
        raise Broken(f"The page drew {nodes} of {count} tasks.")
    return seconds
