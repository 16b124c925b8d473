"""Work that waits for a local harness, across edits of the config."""

from pdx.store.records import tasks
from pdx.store.supervision import holdups, local_waits


def test_an_edit_has_the_work_tried_at_once_and_told_of_only_once(driver):
    task = driver.add("triage")

    def try_to_launch(tx):
        holdups.meet(tx, local_waits.holdup(tx, "toil", task), task, 600)

    driver.do(try_to_launch)
    assert driver.do(holdups.due) == []

    driver.do(local_waits.try_again)
    (key,) = driver.do(holdups.due)
    driver.do(holdups.review, key, False, 600)
    assert driver.do(tasks.get, task).parked is None

    driver.do(try_to_launch)
    assert driver.do(tasks.get, task).parked
    assert [each["status"] for each in driver.alerts()] == ["queued"]
