"""Where work goes when its run will be confined."""

import pytest

from pdx.domain.errors import Invalid
from pdx.store.records import scopes, tasks
from pdx.store.reports.rewind import rewound
from pdx.workspace import land_tasks, preconditions
from tests.support import sandboxes
from tests.support.repos.clones import Lent


def turn_on(driver, **keys):
    sandboxes.enable(driver.box, **keys)
    driver.reload()


def refusal(driver, task):
    with driver.store.read() as tx:
        scope = scopes.get(tx, task.scope_id)
    return preconditions.for_sandbox(driver.store, driver.config, scope, task.id)


def test_only_work_that_a_confined_role_would_edit_gets_a_worktree(driver):
    turn_on(driver, roles=["toil"])
    assert driver.add().land is None
    turn_on(driver, roles=["toil", "war"])
    assert driver.add().land is not None
    reading = driver.add(capability="triage")
    assert (reading.land, refusal(driver, reading.task)) == (None, None)


@pytest.mark.parametrize("is_gated", [False, True])
def test_earlier_work_is_moved_and_what_follows_it_waits_for_its_landing(driver, is_gated):
    first = driver.add("First").task
    second = driver.add("Second", after=[first.id]).task
    if is_gated:
        driver.add("Tell me", capability="escalate", scope_id="global", gate_on=[first.id])
    before = driver.box.sql("SELECT max(at) AS at FROM events")[0]["at"]
    driver.box.wait(lambda: driver.store.clock() > before + 0.01)
    turn_on(driver)

    assert refusal(driver, first).reason == "moved"
    moved = driver.task(first)
    assert refusal(driver, moved) is None
    with driver.store.read() as tx:
        [land] = land_tasks.land_tasks(tx, moved.scope_id)
    assert land.blockers
    with driver.store.read() as now, rewound(now, before + 0.001) as tx:
        assert (tasks.get(tx, first.id).scope_id, tasks.get(tx, second.id).blockers) == (
            first.scope_id,
            1,
        )

    driver.do(moved, {"a.txt": "a\n"})
    assert driver.task(second).blockers
    assert driver.land(land).status == "done"
    assert not driver.task(second).blockers


def test_a_directory_that_cannot_have_a_worktree_is_refused_unless_config_opens_it(driver, box):
    plain, theirs = box.root / "plain", box.root / "theirs"
    plain.mkdir()
    driver.git("worktree", "add", "-q", theirs)
    with driver.store.write() as tx:
        scopes.upsert(tx, "worktree", theirs, driver.repo)
    turn_on(driver)
    causes = {
        plain: "not a git repository",
        theirs: "that you made",
        box.paths.user: "own settings",
    }
    for directory, cause in causes.items():
        assert cause in refusal(driver, driver.add(directory=directory).task).detail

    turn_on(driver, write=[plain])
    assert refusal(driver, driver.add(directory=plain).task) is None


@pytest.mark.sandbox
def test_no_run_starts_through_a_link_that_one_left_and_no_worktree_is_cut_from_its_files(driver):
    (driver.repo / "part").mkdir()
    lent = Lent(driver, directory=driver.repo / "part")
    with pytest.raises(Invalid, match=f"Queue the work in {driver.repo}"):
        driver.add(directory=lent.path)
    lent.sh(f"rmdir part; ln -s '{driver.box.home}' part")
    assert "leads out of its worktree" in driver.check(lent.queued.task).detail
