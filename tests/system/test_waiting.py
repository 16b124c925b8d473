import pytest

from pdx.system import waiting


class FakeTime:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(waiting, "time", fake := FakeTime())
    return fake


def test_a_wait_outlasts_a_stop_and_then_ends_on_time(clock):
    def never():
        if 3 < clock.now < 4:
            clock.sleep(1000)

    assert waiting.wait_for(never, 10) is None
    assert clock.now == pytest.approx(1010, abs=0.2)


def test_a_slow_condition_is_not_taken_for_stops(clock):
    waiting.wait_for(lambda: clock.sleep(5), 30)
    assert 30 <= clock.now < 41
