"""What a drop takes with it, and what it leaves."""

import pytest

from pdx.config.sections.budgets import Budgets
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN
from pdx.store.graph import editing
from pdx.store.records import tasks
from pdx.store.reports.rewind import rewound
from pdx.store.supervision import budgets, holdups
from pdx.supervisor import dropping
from pdx.views.overview import needs_person


def drop(driver, *doomed):
    return dropping.drop(driver.store, driver.box.paths, [task.id for task in doomed])


def waiting(driver):
    with driver.store.read() as tx:
        return needs_person.waiting(tx, driver.config)


def remind(driver, *of):
    gates = [task.id for task in of]
    return driver.add("Report", capability="escalate", scope_id="global", gate_on=gates).task


def split(driver):
    request = driver.add("Request", capability="triage").task
    reminder, toil = remind(driver, request), driver.claim(request)
    parts = [driver.add(f"Part {n}", run_id=toil, land=True) for n in range(2)]
    driver.complete(request, toil)
    return reminder, *parts


def test_the_rest_of_a_split_request_lands_and_its_reminder_comes(driver):
    reminder, kept, unwanted = split(driver)
    drop(driver, unwanted.land)
    driver.do(kept.task, {"a.txt": "a"})
    assert not driver.task(reminder).claimable
    assert driver.land(kept.land).status == "done"
    assert driver.task(reminder).claimable
    then = driver.store.clock()

    driver.replay(unwanted.task)

    assert not driver.task(reminder).claimable
    with driver.store.read() as tx, rewound(tx, then) as past:
        assert tasks.get(past, reminder.id).claimable


def test_the_reminder_goes_with_the_last_part(driver):
    reminder, *parts = split(driver)
    for part in parts:
        assert driver.statuses(reminder) == ["queued"]
        drop(driver, part.task)
    assert driver.statuses(reminder) == ["cancelled"]


def test_a_reminder_of_two_requests_waits_for_the_other(driver):
    kept, unwanted = (driver.add(title).task for title in ("Kept", "Unwanted"))
    reminder = remind(driver, kept, unwanted)
    drop(driver, unwanted)
    assert not driver.task(reminder).claimable
    driver.do(kept)
    assert driver.task(reminder).claimable


def test_dropping_a_reminder_leaves_its_work(driver):
    work = driver.add().task
    drop(driver, reminder := remind(driver, work))
    assert driver.statuses(work, reminder) == ["queued", "cancelled"]


def test_what_a_person_queued_after_it_stays_and_can_go_ahead(driver):
    first = driver.add("First", land=True)
    second = driver.add("Second", land=True, after=[first.task.id])
    [dropped] = drop(driver, first.task)
    assert f"pdx task edit {second.task.id} --go-ahead" in "\n".join(dropping.describe(dropped))
    assert not driver.task(second.task).claimable
    then = driver.store.clock()
    with driver.store.write() as tx:
        editing.go_ahead(tx, second.task.id, SYSTEM_RUN)
    driver.do(second.task, {"b.txt": "b"})
    assert driver.land(second.land).status == "done"
    with driver.store.read() as tx, rewound(tx, then) as past:
        assert not tasks.get(past, second.task.id).claimable


def test_one_landed_task_among_several_stops_them_all_being_dropped(driver):
    landed, queued = driver.land(driver.finished()), driver.add().task
    with pytest.raises(Invalid, match="pdx undo"):
        drop(driver, queued, landed)
    assert driver.statuses(queued) == ["queued"]


def test_a_second_drop_says_again_where_the_work_is(driver):
    land = driver.finished()
    [first], [second] = drop(driver, land), drop(driver, land)
    assert (second.stopped.cancelled, second.kept) == ([], first.kept)
    assert driver.sweep() == ["1 commit has not landed"]
    assert waiting(driver) == []


def red_trunk(driver):
    driver.configure(check=["false"])
    return driver.land(driver.finished())


def cancelled_by_hand(driver):
    land = driver.finished()
    driver.cancel(driver.add("More", driver.worktree_of(land).path).task)
    driver.sweep()
    return land


def deleted_worktree(driver):
    task = driver.add(worktree=True).task
    driver.git("worktree", "remove", str(driver.do(task, {"a.txt": "a"})))
    driver.sweep()
    return task


def over_budget(driver):
    task = driver.add().task
    with driver.store.write() as tx:
        stop = budgets.BudgetStop("chain_usd", task.chain_id, 9, task.chain_id)
        budgets.place(tx, driver.config.section(Budgets), stop, task.id)
    return task


def full_disk(driver):
    task = driver.add().task
    with driver.store.write() as tx:
        holdups.meet(tx, holdups.Holdup("disk", "The disk is full", "Make room."), task.id, 60)
    return task


@pytest.mark.parametrize(
    "trouble", [red_trunk, cancelled_by_hand, deleted_worktree, over_budget, full_disk]
)
def test_whatever_waited_on_the_person_only_for_it_goes(driver, trouble):
    task = trouble(driver)
    assert waiting(driver)
    drop(driver, task)
    driver.sweep()
    assert waiting(driver) == []
    assert (
        driver.box.sql("SELECT id FROM tasks WHERE completed_at IS NULL OR parked NOT NULL") == []
    )
