import shutil
from pathlib import Path

from pdx.store.db import Store
from pdx.store.graph import pieces
from pdx.store.reports.listings import newest_tasks
from tests.support.store import RULES

SAVED = Path(__file__).parents[2] / "releases" / "store-9" / "pithos.sqlite"


def test_a_released_store_gets_the_usual_priority_and_the_causes_of_agents_tasks(tmp_path):
    store = Store(Path(shutil.copy(SAVED, tmp_path)), lambda: RULES)
    with store.read() as tx:
        everything = newest_tasks(tx, (), 0)
        assert {(task.priority, task.own_priority) for task in everything} == {(0, 0)}
        queued_by_agents = [task for task in everything if task.origin == "agent" and task.depth]
        assert any(pieces.request(tx, task.id).seq < task.seq for task in queued_by_agents)
    store.close()
