"""What a provider's refusal costs, on a real store with a clock that the test moves."""

import pytest

from pdx.config.sections.supervisor import Supervision
from pdx.domain.launches import Verdict
from pdx.store import claims
from pdx.store.supervision import launches, pauses
from pdx.supervisor import consequences
from tests.support.recorded_box import RecordedBox

KEY = "harness:claude"
ALERTS = {
    "limit": "usage_limit",
    "outage": "provider_outage",
    "login": "login_failure",
    "model": "launch_failure",
}


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


def end(recorded, run, kind):
    remains = consequences.Remains(int(kind != "ok"), Verdict(kind, "No."), "")
    launch = recorded.do(launches.get, run)
    recorded.do(consequences.settle, launch, "exited", remains, Supervision())
    recorded.do(launches.gone, run, remains.exit_status)


def wait_it_out(recorded):
    began, recorded.clock.now = recorded.clock.now, recorded.do(pauses.get, KEY).until
    return recorded.clock.now - began


def succeed(recorded, capability, scope_id="global"):
    held = recorded.start(capability, scope_id)
    recorded.do(claims.complete, *held, {})
    end(recorded, held[0], "ok")


def alerts(recorded):
    return [(alert["kind"], alert["status"]) for alert in recorded.alerts()]


@pytest.mark.parametrize("kind", ALERTS)
def test_a_refusal_is_one_alert_however_often_it_is_met_and_ends_by_itself(recorded, kind):
    tasks, waits = [recorded.add(), recorded.add()], []
    for _ in range(8):
        for run, *_ in [recorded.start("triage") for _ in tasks]:
            end(recorded, run, kind)
        waits.append(wait_it_out(recorded))

    assert waits == [60, 120, 240, 480, 960, 1800, 1800, 1800]
    assert {(each.status, each.attempts) for each in map(recorded.task, tasks)} == {("queued", 0)}
    assert alerts(recorded) == [(ALERTS[kind], "queued")]
    succeed(recorded, "triage")
    assert (recorded.do(pauses.get, KEY), alerts(recorded)) == (None, [(ALERTS[kind], "done")])


def test_overload_and_outage_by_turns_are_one_alert(recorded):
    recorded.add()
    for kind in ("limit", "outage", "limit", "outage"):
        end(recorded, recorded.start("triage")[0], kind)
        wait_it_out(recorded)
    assert alerts(recorded) == [("usage_limit", "queued")]


def test_a_role_with_another_model_does_not_settle_the_alert_about_a_refused_one(recorded):
    repo = recorded.repo("shop")
    recorded.add("execute", scope_id=repo)
    for _ in range(3):
        end(recorded, recorded.start("execute", repo)[0], "model")
        wait_it_out(recorded)
        recorded.add()
        succeed(recorded, "triage")

    assert alerts(recorded) == [("launch_failure", "queued")]
    assert recorded.alerts()[0]["title"] == "claude cannot use the model of war"


def test_a_task_that_alone_makes_the_provider_fail_stops_pausing_the_others(recorded):
    repo = recorded.repo("shop")
    task = recorded.add("execute", scope_id=repo)
    for _ in range(5):
        end(recorded, recorded.start("execute", repo)[0], "outage")
        wait_it_out(recorded)
        recorded.add()
        succeed(recorded, "triage")
    assert recorded.task(task).attempts == 0

    end(recorded, recorded.start("execute", repo)[0], "outage")
    assert (recorded.task(task).attempts, recorded.do(pauses.get, KEY)) == (1, None)
