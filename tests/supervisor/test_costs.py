"""What endings cost, on a real store with a clock that the test moves."""

import signal
from itertools import pairwise

import pytest

from pdx.config.sections.supervisor import Supervision
from pdx.domain.launches import Verdict
from pdx.store import claims, endings, launches, messages, pauses, repair, runs, setbacks, strays
from pdx.supervisor import costs
from tests.support.office import Office

HERS = pauses.launch_key("pandora", "global")


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "data")


def end(office, run, status, after=0, reason="exited"):
    office.clock.advance(after)
    remains = costs.Remains(status, Verdict("crash" if status else "ok"), "Out of memory")
    office.do(costs.settle, office.do(launches.get, run), reason, remains, Supervision())
    office.do(launches.gone, run, status)


def sessions_until_stopped(office, status, after, *, reason="exited", claiming=False):
    """How many sessions Pandora gets if each ends alike. None if she is never stopped."""
    for count in range(1, 41):
        run = office.start("escalate")[0] if claiming else office.launch("escalate")
        end(office, run, status, after, reason)
        if (pause := office.do(pauses.get, HERS)) and pause.until is None:
            return count
    return None


def inbox(office, run):
    return office.do(messages.read, office.do(runs.get, run))


@pytest.mark.parametrize(
    ("status", "after", "sessions"),
    [
        (1, 5, 4),
        (1, 45, 4),
        (-signal.SIGKILL, 1800, 4),
        (0, 5, 4),
        # Too often to be a person.
        (0, 45, 14),
        (-signal.SIGHUP, 45, 14),
        (0, 600, None),
        (-signal.SIGHUP, 600, None),
        (130, 600, None),
        (1, 7200, None),
    ],
)
def test_pandora_is_stopped_if_she_keeps_ending_but_not_if_a_person_quits_her(
    office, status, after, sessions
):
    assert sessions_until_stopped(office, status, after) == sessions
    assert [alert["kind"] for alert in office.alerts()] == ["launch_failure"] * bool(sessions)
    assert all("Out of memory" in alert["body"] for alert in office.alerts())


def test_a_spent_budget_does_not_excuse_her_crashes(office):
    assert sessions_until_stopped(office, 1, 5, reason="budget") == 4


def test_crashing_on_each_alert_does_not_breed_alerts_for_ever(office):
    office.add("escalate")
    assert sessions_until_stopped(office, 1, 45, claiming=True) == 4


def test_quitting_her_costs_the_escalation_that_she_holds_nothing(office):
    task = office.add("escalate")
    assert sessions_until_stopped(office, 0, 600, claiming=True) is None
    assert (office.task(task).status, office.task(task).attempts) == ("queued", 0)


def test_each_failed_launch_waits_twice_as_long_as_the_last(office):
    office.add()
    waits = []
    for _ in range(4):
        end(office, office.launch("triage"), 3, after=0.5)
        until = office.do(pauses.get, pauses.launch_key("toil", "global")).until
        waits.append(until and until - office.clock.now)
    assert waits == [1, 2, 4, None]


def refuse(office, seconds):
    """A limit that says that it lifts in `seconds`. Returns how long the box waited."""
    began = office.clock.now
    office.do(setbacks.harness_refused, "pi", Verdict("limit", "Slow", began + seconds), 60)
    office.clock.now = office.do(pauses.get, "harness:pi").until
    return office.clock.now - began


def test_a_limit_that_always_says_one_second_is_not_retried_each_second(office):
    waits = [refuse(office, 1) for _ in range(10)]
    assert waits[:4] == [1, 1, 1, 60]
    assert all(later >= earlier for earlier, later in pairwise(waits))
    assert (waits[-1], len(office.alerts())) == (1800, 1)


def test_a_limit_on_another_day_is_told_again(office):
    refuse(office, 60)
    office.clock.advance(86400)
    refuse(office, 60)
    assert [alert["status"] for alert in office.alerts()] == ["done", "queued"]


def test_every_retry_sees_what_an_earlier_attempt_read(office):
    task = office.add()
    run, *_ = office.start("triage")
    office.do(messages.send, run_id=run, sender="person", text="Use the v2 API.")
    office.do(messages.send, role="toil", sender="person", text="x" * 100)
    office.do(messages.send, run_id=run, sender="pdx", text="Carry on.")
    assert len(inbox(office, run)) == 3

    for _ in range(2):
        end(office, run, 1)
        run, *_ = office.start("triage")
        told = office.do(endings.previous_attempt, task)["messages"]
        assert [(each["sender"], each["text"]) for each in told] == [
            ("person", "Use the v2 API."),
            ("person", "x" * 100),
        ]


def test_pandoras_next_session_gets_what_her_last_turn_dropped_and_only_once(office):
    run = office.launch("escalate")
    for text, then in (("Answered.", "idle"), ("Hold the release.", "working")):
        office.do(messages.send, role="pandora", sender="person", text=text)
        office.report(run, "working")
        inbox(office, run)
        office.report(run, then)
    heard = []
    for _ in range(2):
        end(office, run, 1)
        run = office.launch("escalate")
        office.report(run, "working")
        heard.append([(each.sender, each.text.splitlines()[-1]) for each in inbox(office, run)])
    assert heard == [[("person", "Hold the release.")], []]


def test_an_agents_message_to_a_role_with_nothing_to_do_goes_to_pandora(office):
    office.add()
    held = office.start("triage")
    office.add("design")
    for role, sender in (("war", "person"), *((r, f"toil ({held[0]})") for r in ("war", "greed"))):
        office.do(messages.send, role=role, sender=sender, text=f"For {role}. {'x' * 20_000}!")
    # Its sender may yet queue the work.
    assert office.do(strays.stranded) == []

    office.do(claims.complete, *held, {})
    end(office, held[0], 0)
    office.do(strays.forward)

    left = office.do(messages.unread, 10)
    assert [(each.role, each.sender) for each in left] == [
        ("greed", f"toil ({held[0]})"),
        ("pandora", "pdx"),
        ("war", "person"),
    ]
    assert left[1].text.endswith(left[2].text)


def test_a_message_whose_retry_is_cancelled_goes_to_pandora(office):
    task = office.add()
    run, *_ = office.start("triage")
    message = office.do(messages.send, run_id=run, sender="person", text="Careful.")
    end(office, run, 1)
    assert office.do(strays.stranded) == []
    office.do(repair.cancel, office.launch("escalate"), task, "Not needed")
    assert office.do(strays.stranded) == [message]
