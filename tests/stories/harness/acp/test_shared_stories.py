"""The headless stories of the other harnesses, as they stand, on Gemini CLI."""

import pytest

from tests.stories.harness import test_budgets as budgets
from tests.stories.harness import test_gate as gate
from tests.stories.harness import test_provider_trouble as trouble
from tests.stories.harness import test_steering as steering
from tests.stories.harness import test_story as story

pytestmark = pytest.mark.harness


def cases(*always, variants=()):
    marked = [(each, ()) for each in always] + [(each, pytest.mark.variant) for each in variants]
    params = [pytest.param(it, marks=marks, id=it.__name__[5:]) for it, marks in marked]
    return pytest.mark.parametrize("told", params)


@cases(
    story.test_an_event_becomes_a_commit_after_one_failure_and_a_replay,
    variants=[
        steering.test_a_run_that_starts_claimed_in_the_checkout_has_its_commit_read,
        budgets.test_pausing_by_hand_stops_a_run_and_keeps_its_attempt,
    ],
)
def test_work(scripted, box, told):
    told(scripted, box)


@cases(
    gate.test_allow_runs_deny_does_not_and_ask_waits_for_a_person,
    variants=[
        gate.test_a_broken_gate_runs_nothing_not_even_what_the_person_allows,
        gate.test_an_approval_that_nobody_answers_is_a_denial_with_its_reason,
        gate.test_the_gate_works_while_the_daemon_is_down,
    ],
)
def test_the_gate(scripted, box, told):
    box.write_config("supervisor.toml", {"gate": {"rules": gate.RULES}})
    told(scripted, box)


@cases(
    variants=[
        trouble.test_a_401_is_a_login_failure_and_is_not_retried_for_minutes,
        trouble.test_a_request_that_can_never_work_is_a_crash_with_its_reason,
    ],
)
def test_provider_trouble(scripted, box, told):
    told(scripted, box)


@cases(
    variants=[
        trouble.test_a_429_pauses_the_work_which_then_finishes_with_no_attempt_spent,
        trouble.test_spent_extra_usage_is_one_alert_however_often_it_is_met,
    ]
)
def test_a_limit(scripted, box, told):
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 2}})
    told(scripted, box, None)


@pytest.mark.variant
def test_a_brief_outage(scripted, box):
    scripted.set(general={"maxAttempts": 3})
    trouble.test_a_brief_outage_is_ridden_out_by_the_same_run(scripted, box)


@pytest.mark.parametrize(
    "limit", ["run_usd", pytest.param("run_tokens", marks=pytest.mark.variant)]
)
def test_a_budget(scripted, box, limit):
    budgets.test_a_loop_is_stopped_by_its_budget_and_resumes_when_that_is_raised(
        scripted, box, limit
    )
