"""The plan is a pure function, so its tests are tables of values."""

from dataclasses import replace

import pytest

from pdx.config.sections.supervisor import Supervision
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.hosts.protocol import Sighting
from pdx.store.supervision.pauses import Pause
from pdx.supervisor.actions import Start
from pdx.supervisor.fallback.sessions import Alternative
from pdx.supervisor.observe import Demand, Seen, Snapshot
from pdx.supervisor.obstacles import Offer
from pdx.supervisor.plan import Memory, Woken, plan
from tests.support.store import RULES

NOW = 100_000.0
ROLES = RULES.roles
WORKERS = [role for role in ROLES.values() if not role.resident]


def seen(
    role="war", scope="repo:/a", *, liveness="alive", hooks=False, unread=0, run=None, **launch
):
    held = {"task_id": "task_a", "has_claimed_task": True, "status": "live", **(run or {})}
    fields = {"mode": ROLES[role].mode, "cwd": "/", "session_id": "s", "harness_kind": "pi"}
    record = Run(
        id=f"run_{role}_{scope}",
        agent=role,
        scope_id=scope,
        session_log_path="",
        created_at="",
        updated_at="",
        **{**fields, **held},
    )
    blank = dict.fromkeys(Launch.__dataclass_fields__)
    times = dict.fromkeys(["activity_since", "progress_at", "launched_at", "session_began_at"], NOW)
    usual = {
        "run": record,
        "capability": ROLES[role].claims[0],
        "phase": "live",
        "activity": "working",
    }
    return Seen(Launch(**{**blank, **times, **usual, **launch}), Sighting(liveness), hooks, unread)


def demand(role="war", scope="repo:/a", **more):
    role = ROLES[role] if isinstance(role, str) else role
    return Demand(role, scope, role.claims[0], "task_next", **more)


def paused(key, until=None):
    return {key: Pause(key, "why", 0, until, 1, None)}


def decide(*each, memory=None, roles=WORKERS, max_afk=4, max_asking=16, **snapshot):
    settings = Supervision(max_afk=max_afk, max_asking=max_asking)
    return plan(Snapshot(NOW, roles, each, **snapshot), memory or Memory(), settings)


def named(decided):
    return [
        f"Start {action.role.name} {action.scope_id}"
        if isinstance(action, Start)
        else f"{type(action).__name__} {getattr(action, 'reason', '')}".strip()
        for action in decided.actions
    ]


UNCLAIMED = {"task_id": None, "has_claimed_task": False}
RELEASED = {"task_id": None}
LONG_AGO = NOW - 5000


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (seen(), []),
        (seen(liveness="gone"), ["End exited"]),
        (seen(phase="launching"), ["Adopt"]),
        (seen(phase="launching", liveness="gone"), ["End exited"]),
        (seen(run={"status": "failed"}), ["End killed"]),
        (seen(phase="terminating", stop_reason="budget"), ["End budget"]),
        (seen(move_to="hitl"), ["End moved"]),
        (seen(liveness="unknown", progress_at=0, launched_at=0), []),
        (seen(liveness="unknown", run=UNCLAIMED, session_began_at=0), []),
        (seen(run=UNCLAIMED, session_began_at=NOW - 29), []),
        (seen(run=UNCLAIMED, session_began_at=NOW - 31), ["End no_claim"]),
        (seen(run=UNCLAIMED, session_began_at=NOW - 31, hooks=True), []),
        (seen(run=UNCLAIMED, session_began_at=NOW - 301, hooks=True), ["End no_claim"]),
        (seen(run=UNCLAIMED, session_began_at=LONG_AGO, activity="waiting"), []),
        (seen("greed", run=UNCLAIMED, session_began_at=None, launched_at=0, hooks=True), []),
        (seen(run=RELEASED, released_at=NOW - 29), []),
        (seen(run=RELEASED, released_at=NOW - 31), ["End finished"]),
        (seen("greed", run=RELEASED, released_at=NOW - 2, hooks=True), []),
        (
            seen("greed", run=RELEASED, released_at=NOW, hooks=True, activity="idle"),
            ["End finished"],
        ),
        (seen(progress_at=LONG_AGO), ["ReportStall"]),
        (replace(seen(progress_at=LONG_AGO), stall_reported=True), []),
        (seen("greed", progress_at=LONG_AGO, activity="idle"), []),
        (seen(launched_at=NOW - 7201), ["StopOverrun"]),
        (seen("greed", launched_at=NOW - 7201), []),
    ],
)
def test_what_becomes_of_one_run(one, expected):
    assert named(decide(one, run_seconds=7200)) == expected


def test_pandora_is_launched_through_any_pause_but_her_own_and_never_times_out():
    roles = list(ROLES.values())
    assert named(decide(roles=roles, pauses=paused("box"))) == ["Start pandora global"]
    assert named(decide(roles=roles, pauses=paused("launch:pandora:global"))) == []
    idle = seen("pandora", "global", run=UNCLAIMED, session_began_at=0)
    assert named(decide(idle, roles=roles)) == []


def test_deadlines_restart_when_the_clock_jumps_either_way():
    late = seen(run=UNCLAIMED, session_began_at=LONG_AGO)
    from_the_future = seen(run=UNCLAIMED, session_began_at=NOW + 5000)
    for run in (late, from_the_future):
        decided = decide(run, memory=Memory(steady_since=NOW - 1))
        assert (named(decided), decided.review_at) == ([], NOW + 29)


def test_a_run_that_stays_unknown_is_reported_once_and_never_ended():
    lost = seen(liveness="unknown")
    for unknown_for, expected in ((1799, []), (1801, ["ReportUnknown"])):
        memory = Memory(unknown_since={lost.launch.run.id: NOW - unknown_for})
        assert named(decide(lost, memory=memory)) == expected
        assert named(decide(replace(lost, stall_reported=True), memory=memory)) == []


def test_one_pass_launches_all_that_the_caps_allow():
    demands = [demand(scope=f"repo:/{name}") for name in "abcde"] + [demand("greed")]
    assert named(decide(seen(), demands=demands, max_afk=3)) == [
        "Start war repo:/b",
        "Start war repo:/c",
        "Start greed repo:/a",
    ]


@pytest.mark.parametrize("state", [{"liveness": "unknown"}, {"liveness": "gone"}])
def test_a_slot_stays_taken_until_its_run_is_cleaned_up(state):
    assert "Start war repo:/a" not in named(decide(seen(**state), demands=[demand()]))


def test_a_launch_under_way_is_not_made_again():
    (first,) = decide(demands=[demand()]).actions
    memory = Memory(busy={first.key: first}, starting={first.key: "run_war_repo:/a"})
    assert named(decide(demands=[demand()], memory=memory)) == []
    recorded = seen(phase="launching", liveness="gone", run=UNCLAIMED)
    assert named(decide(recorded, demands=[demand()], memory=memory)) == []


def test_a_role_with_a_wider_cap_gets_one_run_for_each_unclaimed_task():
    wide = replace(ROLES["war"], max_per_scope=5)
    decided = decide(seen(run=UNCLAIMED), demands=[demand(wide, tasks=3)])
    assert len({action.key for action in decided.actions}) == 2


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("box", []),
        ("budget:day_usd:2026-01-01", []),
        ("harness:pi", ["Start toil repo:/a"]),
        ("launch:toil:repo:/a", ["Start war repo:/a"]),
    ],
)
def test_a_pause_holds_back_only_what_it_names(key, expected):
    demands = [demand("toil", harness_kind="claude"), demand(harness_kind="pi")]
    decided = decide(demands=demands, pauses=paused(key, until=NOW + 7))
    assert (named(decided), decided.review_at) == (expected, NOW + 7)


@pytest.mark.parametrize(
    ("last", "activity", "expected"),
    [
        (None, "idle", ["Wake"]),
        (Woken(4, NOW, True, 1), "working", ["Wake"]),
        (Woken(5, NOW - 19, True, 1), "idle", []),
        (Woken(5, NOW - 21, True, 1), "idle", ["Wake"]),
        (Woken(5, NOW - 21, True, 2), "idle", []),
        (Woken(5, LONG_AGO, True, 1), "working", []),
        (Woken(5, NOW - 1, False, 1), "idle", ["Wake"]),
        (None, "waiting", []),
    ],
)
def test_wakes_repeat_with_backoff_until_the_inbox_is_read(last, activity, expected):
    greed = seen("greed", unread=5, activity=activity)
    memory = Memory(woken={greed.launch.run.id: last} if last else {})
    assert named(decide(greed, memory=memory)) == expected


class TestOnAnotherMachine:
    @pytest.mark.parametrize(
        "state",
        [{}, {"run": UNCLAIMED}, {"run": {"status": "failed"}}, {"phase": "terminating"}],
    )
    def test_nothing_is_done_to_a_run_that_is_out_of_reach(self, state):
        silent = seen(liveness="unknown", host="ssh:far", launched_at=0, progress_at=0, **state)
        assert named(decide(silent, memory=Memory(unknown_since={silent.launch.run.id: 0}))) == []

    @pytest.mark.parametrize(
        ("state", "action"), [({"run": UNCLAIMED}, "End no_claim"), ({}, "ReportStall")]
    )
    def test_its_deadlines_count_from_when_the_link_came_back(self, state, action):
        long_ago = dict.fromkeys(("launched_at", "session_began_at", "progress_at"), 0)
        run = seen(host="ssh:far", **long_ago, **state)
        for back, actions in ((NOW - 1, []), (NOW - 2000, [action])):
            memory = Memory(in_touch_since={run.launch.run.id: back})
            assert named(decide(run, memory=memory)) == actions

    def test_work_is_spread_over_the_slots_of_hosts_and_takes_none_here(self):
        offers = (Offer("down", 9, "it does not answer"), Offer("small", 2), Offer("large", 4))
        there = seen(host="ssh:small+sandbox")
        demands = [demand(scope=f"repo:/{n}", offers=offers) for n in range(7)] + [demand("toil")]
        hosts = [each.host for each in decide(there, demands=demands, max_afk=1).actions]
        assert hosts == ["large", "large", "small", "large", "large", None]


@pytest.mark.parametrize(
    ("role", "pause_seconds", "unread", "was_refused", "quiet", "expected"),
    [
        ("greed", 3600, 1, False, 0, ["End fallback"]),
        ("pandora", 3600, 0, True, 0, ["End fallback"]),
        # A short pause is waited out, and so is any while nothing needs the session.
        ("greed", 120, 1, True, 0, []),
        ("pandora", 3600, 0, False, 7200, []),
        # Her first harness is free again.
        ("pandora", None, 0, False, 1800, ["End fallback"]),
        ("pandora", None, 0, False, 1799, []),
        ("pandora", None, 1, False, 1800, ["Wake"]),
        ("greed", None, 0, False, 7200, []),
    ],
)
def test_when_an_idle_session_changes_harness(
    role, pause_seconds, unread, was_refused, quiet, expected
):
    held = {"task_id": None} if role == "pandora" else {}
    idle = {"activity": "idle", "activity_since": NOW - quiet}
    session = seen(role, "global", hooks=True, unread=unread, run=held, **idle)
    limit = Pause("harness:pi", "why", NOW, NOW + (pause_seconds or 0), 1, None)
    facts = {"roles": list(ROLES.values()), "pauses": {limit.key: limit} if pause_seconds else {}}
    if role != "pandora":
        facts["roles"] = WORKERS
    assert "End fallback" not in named(decide(session, **facts))
    session = replace(session, alternative=Alternative(was_refused))
    assert named(decide(session, **facts)) == expected
