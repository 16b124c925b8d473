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


def asking(*runs):
    return frozenset(each.launch.run.id for each in runs)


@pytest.mark.parametrize(("max_asking", "starts"), [(16, 4), (4, 4), (3, 3), (0, 0)])
def test_runs_that_wait_for_an_approval_give_up_their_slots_within_a_bound(max_asking, starts):
    running = [seen(scope=f"worktree:/{number}") for number in range(4)]
    demands = [demand(scope=f"repo:/{number}") for number in range(9)]
    decided = decide(*running, demands=demands, asking=asking(*running), max_asking=max_asking)
    assert len(named(decided)) == starts


@pytest.mark.parametrize(
    ("role", "scope", "starts"),
    [("war", "repo:/a", 0), ("toil", "repo:/a", 1), ("envy", "global", 1), ("greed", "repo:/a", 0)],
)
def test_a_waiting_run_keeps_only_a_checkout_that_it_may_have_edited(role, scope, starts):
    running = seen(role, scope)
    decided = decide(running, demands=[demand(role, scope)], asking=asking(running))
    assert len(named(decided)) == starts
