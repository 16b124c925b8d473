from pdx.integrations.discord import actions, notices
from pdx.supervisor.box import Box
from tests.workspace.conftest import driver, inside  # noqa: F401


def test_a_conflict_has_a_button_that_mends_it_and_none_that_replays_it(box, driver):  # noqa: F811
    land = driver.finished(files={"README.md": "Ours\n"})
    driver.commit(driver.repo, {"README.md": "Theirs\n"})
    driver.drain()
    with driver.store.read() as tx:
        ((_, _, post),) = notices.compare(tx, driver.config, [1], []).new
    alert = box.alerts()[0]["id"]
    assert list(post.buttons) == [f"land:{alert}", f"dismiss:{alert}"]

    assert land.id in actions.land(Box.at(box.paths, box.env), alert)

    driver.drain()
    assert box.sql("SELECT status FROM tasks WHERE title LIKE 'Mend: %'") == [{"status": "queued"}]
