"""One function says why work waits, so the plan and the views cannot disagree."""

import pytest

from pdx.supervisor.obstacles import Capacity, why_waiting
from tests.supervisor.test_plan import NOW, ROLES, decide, demand, named, paused, seen


@pytest.mark.parametrize(
    ("running", "pauses", "why"),
    [
        ([], {}, None),
        ([], paused("drain"), "the box is paused"),
        ([], paused("budget:day"), "today's budget is spent"),
        ([], paused("launch:war:repo:/a"), "war cannot start"),
        ([], paused("launch:war:repo:/a", NOW + 30), "war retries in 30s"),
        ([], paused("launch:war:repo:/b"), None),
        ([], paused("harness:pi"), "pi is paused"),
        ([], paused("harness:claude"), None),
        ([seen()], {}, "war is busy here"),
        ([seen(scope="repo:/b")], {}, None),
        ([seen(scope="repo:/b"), seen(scope="repo:/c")], {}, "every AFK slot is taken"),
    ],
)
def test_the_plan_starts_work_exactly_when_nothing_makes_it_wait(running, pauses, why):
    capacity = Capacity(NOW, pauses, [each.launch.run for each in running], max_afk=2)
    assert why_waiting(capacity, ROLES["war"], "repo:/a", "pi") == why
    decided = decide(*running, demands=[demand(harness_kind="pi")], pauses=pauses, max_afk=2)
    assert named(decided) == ([] if why else ["Start war repo:/a"])
