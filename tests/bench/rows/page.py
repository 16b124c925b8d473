"""The control centre, in a real browser. Each figure ends once a frame has been painted."""

import shutil
import time
from functools import partial

from tests.bench.figures import Figure, against
from tests.bench.rig import Rig, queue
from tests.bench.timing import Broken, in_turns
from tests.support.ui import chromium, serving

# Resolves with the time of day at which the selector first matches on screen.
_PAINTED = """selector => new Promise(resolve => {
    const look = () => document.querySelector(selector)
        && requestAnimationFrame(() => setTimeout(() => resolve(Date.now() / 1000)));
    if (!look()) new MutationObserver(look).observe(
        document, {subtree: true, childList: true, attributes: true});
    setTimeout(() => resolve(null), 60000);
})"""
# Longer than any pause that the page takes between two updates.
_QUIET_SECONDS = 0.4


def page(size):
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        return [Figure("the web page: not measured, since chromium is not on PATH")]
    count = size(500)
    with Rig() as rig:
        rig.open_paused()
        with serving(rig) as server, chromium() as browser:
            tab = browser.new_page()
            tab.goto(server.link("/"))
            tab.wait_for_selector("#connection[data-state=live]")
            change = partial(_change, rig, tab, rig.register())
            changes = in_turns(size(20), {"B": rig.bare, "change": change})
            last = _chain(rig, count)
            steps = {
                "in a browser": partial(_draw, tab, server, last, count),
                "by `pdx graph`": lambda: rig.command("pdx", "graph", last).seconds,
            }
            drawn = in_turns(size(10), {"B": rig.bare, **steps})
    return [
        against(changes["B"], "a claim, until it is on screen", changes["change"], 15),
        *(against(drawn["B"], f"chain of {count} drawn {how}", drawn[how], 100) for how in steps),
    ]


def _change(rig, tab, run_id):
    (task_id,) = rig.queue()
    tab.wait_for_selector(f"#row-{task_id}")
    tab.evaluate(
        f"s => {{ window.painted = ({_PAINTED})(s) }}", f"#row-{task_id}[data-status=claimed]"
    )
    time.sleep(_QUIET_SECONDS)
    _, completion = rig.claim(run_id)
    painted = _seen(tab.evaluate("window.painted"))
    rig.command("pithos", *completion)
    # Or the browser would still be at work while B is timed.
    time.sleep(_QUIET_SECONDS)
    sql = "SELECT at FROM events WHERE task_id = ? AND type = 'task.claimed'"
    return painted - rig.value(sql, task_id)


def _chain(rig, count):
    """Work that keeps splitting in three and joining again. Returns its last task."""
    with rig.store.write() as tx:
        tasks = [queue(tx)]
        for number in range(1, count):
            joins = number % 4 == 0
            after = tasks[-3:] if joins else [tasks[number - number % 4]]
            tasks.append(queue(tx, title=f"Step {number} of the migration", after=after))
    return tasks[-1]


def _draw(tab, server, last, count):
    """From the overview, as a person would come."""
    tab.goto(server.link("/"))
    time.sleep(_QUIET_SECONDS)
    began = time.time()
    tab.goto(server.link(f"/chain/{last}"), wait_until="commit")
    painted = _seen(tab.evaluate(_PAINTED, f"#node-{last}"))
    tab.wait_for_load_state()
    time.sleep(_QUIET_SECONDS)
    if (nodes := tab.locator("#graph .node").count()) != count:
        raise Broken(f"The page drew {nodes} of {count} tasks.")
    return painted - began


def _seen(moment):
    if moment is None:
        raise Broken("The page never showed it.")
    return moment
