"""What endings cost, on a real store with a clock that the test moves."""

import signal
from itertools import pairwise

import pytest

from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import Invalid
from pdx.domain.launches import Verdict
from pdx.store import claims, repair
from pdx.store.messaging import forwarding, messages
from pdx.store.records import runs
from pdx.store.supervision import endings, fallbacks, launches, pauses, setbacks
from pdx.supervisor import consequences, requests
from pdx.supervisor.launch import spawning
from tests.support.recorded_box import RecordedBox

HERS = pauses.launch_key("pandora", "global")


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


def end(recorded, run, status, after=0, reason="exited"):
    recorded.clock.advance(after)
    remains = consequences.Remains(status, Verdict("crash" if status else "ok"), "Out of memory")
    recorded.do(consequences.settle, recorded.do(launches.get, run), reason, remains, Supervision())
    recorded.do(launches.gone, run, status)


def sessions_until_stopped(recorded, status, after, *, reason="exited", claiming=False):
    """How many sessions Pandora gets if each ends alike. None if she is never stopped."""
    for count in range(1, 41):
        run = recorded.start("escalate")[0] if claiming else recorded.launch("escalate")
        end(recorded, run, status, after, reason)
        if (pause := recorded.do(pauses.get, HERS)) and pause.until is None:
            return count
    return None


def inbox(recorded, run):
    return recorded.do(messages.read, recorded.do(runs.get, run))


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
    recorded, status, after, sessions
):
    assert sessions_until_stopped(recorded, status, after) == sessions
    assert [alert["kind"] for alert in recorded.alerts()] == ["launch_failure"] * bool(sessions)
    assert all("Out of memory" in alert["body"] for alert in recorded.alerts())


def test_a_spent_budget_does_not_excuse_her_crashes(recorded):
    assert sessions_until_stopped(recorded, 1, 5, reason="budget") == 4


def test_crashing_on_each_alert_does_not_breed_alerts_for_ever(recorded):
    recorded.add("escalate")
    assert sessions_until_stopped(recorded, 1, 45, claiming=True) == 4


def test_quitting_her_costs_the_escalation_that_she_holds_nothing(recorded):
    task = recorded.add("escalate")
    assert sessions_until_stopped(recorded, 0, 600, claiming=True) is None
    assert (recorded.task(task).status, recorded.task(task).attempts) == ("queued", 0)


def test_each_failed_launch_waits_twice_as_long_as_the_last(recorded):
    recorded.add()
    waits = []
    for _ in range(4):
        end(recorded, recorded.launch("triage"), 3, after=0.5)
        until = recorded.do(pauses.get, pauses.launch_key("toil", "global")).until
        waits.append(until and until - recorded.clock.now)
    assert waits == [1, 2, 4, None]


def refuse(recorded, seconds):
    """A limit that says that it lifts in `seconds`. Returns how long the box waited."""
    began = recorded.clock.now
    recorded.do(setbacks.harness_refused, "pi", Verdict("limit", "Slow", began + seconds), 60)
    recorded.clock.now = recorded.do(pauses.get, "harness:pi").until
    return recorded.clock.now - began


def test_a_limit_that_always_says_one_second_is_not_retried_each_second(recorded):
    waits = [refuse(recorded, 1) for _ in range(10)]
    assert waits[:4] == [1, 1, 1, 60]
    assert all(later >= earlier for earlier, later in pairwise(waits))
    assert (waits[-1], len(recorded.alerts())) == (1800, 1)


def test_a_limit_on_another_day_is_told_again(recorded):
    refuse(recorded, 60)
    recorded.clock.advance(86400)
    refuse(recorded, 60)
    assert [alert["status"] for alert in recorded.alerts()] == ["done", "queued"]


def test_every_retry_sees_what_an_earlier_attempt_read(recorded):
    task = recorded.add()
    run, *_ = recorded.start("triage")
    recorded.do(messages.send, run_id=run, sender="person", text="Use the v2 API.")
    recorded.do(messages.send, role="toil", sender="person", text="x" * 100)
    recorded.do(messages.send, run_id=run, sender="pdx", text="Carry on.")
    assert len(inbox(recorded, run)) == 3

    for _ in range(2):
        end(recorded, run, 1)
        run, *_ = recorded.start("triage")
        told = recorded.do(endings.previous_attempt, task)["messages"]
        assert [(each["sender"], each["text"]) for each in told] == [
            ("person", "Use the v2 API."),
            ("person", "x" * 100),
        ]


def test_pandoras_next_session_gets_what_her_last_turn_dropped_and_only_once(recorded):
    run = recorded.launch("escalate")
    for text, then in (("Answered.", "idle"), ("Hold the release.", "working")):
        recorded.do(messages.send, role="pandora", sender="person", text=text)
        recorded.report(run, "working")
        inbox(recorded, run)
        recorded.report(run, then)
    heard = []
    for _ in range(2):
        end(recorded, run, 1)
        run = recorded.launch("escalate")
        recorded.report(run, "working")
        heard.append([(each.sender, each.text.splitlines()[-1]) for each in inbox(recorded, run)])
    assert heard == [[("person", "Hold the release.")], []]


def test_an_agents_message_to_a_role_with_nothing_to_do_goes_to_pandora(recorded):
    recorded.add()
    held = recorded.start("triage")
    recorded.add("design")
    for role, sender in (("war", "person"), *((r, f"toil ({held[0]})") for r in ("war", "greed"))):
        recorded.do(messages.send, role=role, sender=sender, text=f"For {role}. {'x' * 20_000}!")
    # Its sender may yet queue the work.
    assert recorded.do(forwarding.stranded) == []

    recorded.do(claims.complete, *held, {})
    end(recorded, held[0], 0)
    recorded.do(forwarding.forward)

    left = recorded.do(messages.unread, 10)
    assert [(each.role, each.sender) for each in left] == [
        ("greed", f"toil ({held[0]})"),
        ("pandora", "pdx"),
        ("war", "person"),
    ]
    assert left[1].text.endswith(left[2].text)


def test_a_message_whose_retry_is_cancelled_goes_to_pandora(recorded):
    task = recorded.add()
    run, *_ = recorded.start("triage")
    message = recorded.do(messages.send, run_id=run, sender="person", text="Careful.")
    end(recorded, run, 1)
    assert recorded.do(forwarding.stranded) == []
    recorded.do(repair.cancel, recorded.launch("escalate"), task, "Not needed")
    assert recorded.do(forwarding.stranded) == [message]


@pytest.mark.parametrize(
    ("reason", "answered", "status", "alert"),
    [
        ("exited", False, "queued", "launch_failure"),
        ("no_claim", False, "queued", "launch_failure"),
        ("exited", True, "dead_letter", "dead_letter"),
    ],
)
def test_a_task_claimed_at_launch_pays_only_once_a_model_has_answered(
    recorded, reason, answered, status, alert
):
    task = recorded.add()
    remains = consequences.Remains(1, Verdict("crash"), "No such flag", answered=answered)
    for _ in range(20):
        run = recorded.launch("triage", task_id=task)
        recorded.do(claims.claim, run, "global", "triage", at_launch=True)
        recorded.clock.advance(1)
        launch = recorded.do(launches.get, run)
        recorded.do(consequences.settle, launch, reason, remains, Supervision())
        recorded.do(launches.gone, run, 1)
        recorded.clock.advance(60)
        if recorded.alerts():
            break

    assert [each["kind"] for each in recorded.alerts()] == [alert]
    assert (recorded.task(task).status, recorded.task(task).attempts > 0) == (status, answered)


def claimed_at_launch(recorded, task):
    run = recorded.launch("triage", task_id=task)
    recorded.do(claims.claim, run, "global", "triage", at_launch=True)
    return run


@pytest.mark.parametrize("verdict", ["crash", "limit", "login"])
def test_a_launch_that_no_model_answered_hides_neither_the_last_attempt_nor_a_message(
    recorded, verdict
):
    task = recorded.add()
    recorded.do(claims.fail, *recorded.start("triage"), "Which currency?")
    recorded.do(repair.replay_by_person, task, "Euros")
    run = claimed_at_launch(recorded, task)
    recorded.do(messages.send, text="Mind the tax", sender="person", run_id=run)
    assert inbox(recorded, run)

    remains = consequences.Remains(1, Verdict(verdict), "Refused", answered=False)
    launch = recorded.do(launches.get, run)
    recorded.do(consequences.settle, launch, "exited", remains, Supervision())

    assert recorded.do(endings.previous_attempt, task)["reason"] == "Which currency?"
    assert [each.text for each in inbox(recorded, claimed_at_launch(recorded, task))] == [
        "Mind the tax"
    ]


def before_its_session(recorded, task):
    run = claimed_at_launch(recorded, task)
    recorded.do(lambda tx: tx.run("UPDATE launches SET session_began_at = NULL"))
    return run


def test_a_crash_between_the_claim_and_the_spawn_leaves_the_task_as_it_was(recorded):
    task = recorded.add()
    recorded.do(spawning.abandon, before_its_session(recorded, task), "the supervisor stopped")
    assert (recorded.task(task).status, recorded.task(task).attempts) == ("queued", 0)
    assert recorded.do(endings.previous_attempt, task) is None


def test_a_run_cannot_be_moved_before_it_has_a_conversation(recorded):
    run = recorded.do(runs.get, before_its_session(recorded, recorded.add()))
    with pytest.raises(Invalid, match="no conversation to move"):
        recorded.do(requests.move, run, "hitl")
    recorded.report(run.id, "working")
    recorded.do(requests.move, run, "hitl")
    assert recorded.do(launches.get, run.id).move_to == "hitl"


def test_what_pandora_queues_is_not_charged_to_an_alert_kept_from_an_earlier_turn(recorded):
    alert = recorded.add("escalate")
    run, *_ = recorded.start("escalate")
    at_once = recorded.enqueue(by=run, chain="none").task
    recorded.report(run, "idle")
    recorded.report(run, "working")
    later = recorded.enqueue(by=run, chain="none").task
    assert (at_once.chain_id, later.chain_id) == (alert, later.id)


def test_what_pandora_queues_for_a_named_chain_joins_that_one(recorded):
    broken = recorded.add()
    recorded.add("escalate")
    run, *_ = recorded.start("escalate")
    assert recorded.enqueue(by=run, chain="none", chain_id=broken).task.chain_id == broken


@pytest.mark.parametrize("stands_in", [True, False])
def test_a_stand_in_that_cannot_start_stops_the_role_only_until_the_limit_lifts(
    recorded, stands_in
):
    lifts = recorded.clock() + 7200
    recorded.do(setbacks.harness_refused, "first", Verdict("limit", resume_at=lifts), 60)
    for _ in range(Supervision().launch_tries):
        run = recorded.launch("escalate")
        if stands_in:
            recorded.do(fallbacks.stood_in, recorded.do(runs.get, run), "first", None)
        end(recorded, run, 1, after=1)
    assert recorded.do(pauses.get, HERS).until == (lifts if stands_in else None)


def test_a_resident_who_goes_back_is_given_her_last_session_without_being_woken(recorded):
    run = recorded.launch("escalate")
    remains = consequences.Remains(None, Verdict("ok"), "", note="told: Use tabs.")
    launch = recorded.do(launches.get, run)
    recorded.do(consequences.settle, launch, "fallback", remains, Supervision())
    recorded.do(launches.gone, run, None)
    assert recorded.do(pauses.get, HERS) is None

    second = recorded.launch("escalate")
    assert recorded.do(fallbacks.left_for, second) == "told: Use tabs."
    assert inbox(recorded, second) == []
    end(recorded, second, 0, after=600)
    assert recorded.do(fallbacks.left_for, recorded.launch("escalate")) == ""
