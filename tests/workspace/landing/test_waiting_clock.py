import pytest

from pdx.workspace.landing import parking
from tests.support.store import Clock


@pytest.mark.parametrize("jump", [86400, -86400])
def test_a_wait_is_reported_by_the_time_in_which_the_box_ran(driver, box, jump, monkeypatch):
    # Each few seconds of the wait are a real look at the checkout.
    monkeypatch.setattr(parking, "ALERT_AFTER_SECONDS", 90)
    land = driver.finished()
    (driver.repo / ".git/MERGE_HEAD").write_text(driver.git("rev-parse", "HEAD"))
    driver.store.clock = clock = Clock(driver.store.clock())
    assert driver.land(land).parked

    clock.advance(jump)

    began = clock.now
    while not box.alerts() and clock.now - began < 180:
        clock.advance(parking.review(driver.store, driver.config))
    assert clock.now - began == pytest.approx(parking.ALERT_AFTER_SECONDS, abs=30)
