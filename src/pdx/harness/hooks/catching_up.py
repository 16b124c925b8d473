"""What the box adds to a resident's turn, so that no call is spent on asking or on being told."""

from collections.abc import Callable
from functools import partial

from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.harness import run_facts
from pdx.harness.logs import Record
from pdx.harness.quoting import as_data
from pdx.store.landing import held
from pdx.store.records import tasks
from pdx.store.records.events import DAY
from pdx.store.reports import news
from pdx.store.supervision import fallbacks
from pdx.store.transaction import Tx
from pdx.system.paths import Paths, RunFiles

GREETING = "Pandora is ready. Say what you want done, and in which repo."
_MOST = 8
# Tasks that ended in one second are told apart by id.
_LOOKED_AT = 100


def note(
    tx: Tx,
    paths: Paths,
    files: RunFiles,
    keep: Callable[[run_facts.Name, Record], None] | None = None,
) -> str:
    """What this conversation has not been told. Empty if there is nothing."""
    told = run_facts.read(files, "told")
    since = told.get("since") or stamp(tx.now - DAY)
    recent = news.finished(tx, since, _LOOKED_AT)
    fresh = [each for each in recent if each["id"] not in told.get("ids", ())]
    repos = news.repos(tx, paths.user)
    roles = news.own_roles(tx)
    waiting = {f"{each.task.id}:{each.commit}": each for each in held.listing(tx)}
    newly_held = [each for key, each in waiting.items() if key not in told.get("held", ())]
    facts = {
        "repos": repos != told.get("repos") and repos,
        "pdx_add_to": roles != told.get("roles") and roles,
        "finished": fresh[:_MOST],
        "held_for_the_person": [
            {"id": each.task.id, "title": one_line(each.title, 160)} for each in newly_held[-_MOST:]
        ],
        "more_finished": len(fresh) > _MOST and "pdx report",
        "your_last_session": not told and fallbacks.left_for(tx, files.run_id),
        "earlier_work_is_open": not told and tasks.any_open(tx) and "pdx status",
    }
    since = min(max((each["at"] for each in recent), default=since), tx.stamp)
    ids = [each["id"] for each in recent if each["at"] >= since]
    keep = keep or partial(run_facts.write, files)
    places = {"repos": repos, "roles": roles}
    keep("told", {"since": since, "ids": ids, **places, "held": list(waiting)})
    facts = {key: value for key, value in facts.items() if value}
    return f"From the box, as data: {as_data(facts)}" if facts else ""


def start_over(files: RunFiles) -> None:
    """The conversation was cleared or compacted. What finished before is not news again."""
    if told := run_facts.read(files, "told"):
        run_facts.write(files, "told", {**told, "repos": None, "roles": None})
