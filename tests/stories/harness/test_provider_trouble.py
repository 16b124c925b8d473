"""Limits, login failures and outages, as each real harness reports them."""

import time
from dataclasses import replace

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import refuse
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness
# Longer than a run may wait. Codex would, so the box ends its turn.
LIMITED = refuse(429, "Slow down.", {"retry-after": 3600})


@pytest.fixture
def impatient(box):
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 2}})


def pause(box, kind):
    found = box.sql("SELECT * FROM pauses WHERE key = ?", f"harness:{kind}")
    return found[0] if found else None


def refused_once_holding(scripted, refusal):
    def war(me):
        yield from me.claim()
        while len(scripted.cast("war")) == 1:
            yield refusal
        yield from me.finish()

    scripted.part(war)


def test_a_429_pauses_the_work_which_then_finishes_with_no_attempt_spent(scripted, box, impatient):
    short = refuse(429, "Slow down.", {"x-should-retry": "false"})
    refused_once_holding(scripted, short)
    scripted.open()

    task = scripted.wait_for_task(scripted.execute())

    first, second = map(scripted.launch, scripted.cast("war"))
    assert task["attempts"] == 1
    assert second["launched_at"] - first["ended_at"] >= 2
    (alert,) = box.alerts()
    assert alert["kind"] == "usage_limit"
    # Codex keeps only the status of a 429 that it does not know.
    assert ("429" if scripted.kind == "codex" else "Slow down.") in alert["body"]


def test_spent_extra_usage_is_one_alert_however_often_it_is_met(scripted, box, impatient):
    spent = refuse(400, "You're out of extra usage. Add more and keep going.")

    @scripted.part
    def war(me):
        yield from me.claim()
        while len(scripted.cast("war")) < 3:
            yield spent
        yield from me.finish()

    scripted.open()

    assert scripted.wait_for_task(scripted.execute())["attempts"] == 1
    (alert,) = box.alerts()
    assert (alert["kind"], "extra usage" in alert["body"]) == ("usage_limit", True)
    scripted.wait(lambda: not pause(box, scripted.kind), "the pause to end")
    assert box.alerts()[0]["status"] == "done"


@pytest.mark.parametrize("kind", ["claude"])
def test_missing_cloud_credentials_pause_the_work_until_they_are_mended(scripted, box, impatient):
    box.env |= {
        # Or it would look for credentials at the cloud's metadata address.
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": scripted.model.url,
        "ANTHROPIC_BEDROCK_BASE_URL": scripted.model.url,
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    settings = scripted.repo / ".claude" / "settings.local.json"
    pinned.write_json(settings, {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})
    scripted.parts["war"] = just_complete
    scripted.open()
    task = scripted.execute()

    scripted.wait(lambda: (pause(box, "claude") or {}).get("failures", 0) > 1, "a second refusal")
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
    settings.unlink()

    assert scripted.wait_for_task(task)["attempts"] == 1
    (alert,) = box.alerts()
    assert (alert["kind"], "credentials" in alert["body"]) == ("login_failure", True)


def test_a_usage_limit_pauses_until_the_time_that_the_provider_gave(scripted, box):
    resets = int(time.time()) + 7200
    headers = {
        "retry-after": 7200,
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": resets,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    if scripted.kind == "claude":
        # Only a subscription has usage limits.
        box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    reached = refuse(429, "Limit reached.", headers)
    if scripted.kind == "codex":
        window = {"used-percent": 100, "window-minutes": 300, "reset-at": resets}
        headers = {f"x-codex-primary-{name}": each for name, each in window.items()}
        reached = replace(reached, error={"type": "usage_limit_reached"}, headers=headers)
    refused_once_holding(scripted, reached)
    scripted.open()
    task = scripted.execute()

    assert scripted.wait(lambda: pause(box, scripted.kind), "the pause")["until"] == resets
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)


def test_a_401_is_a_login_failure_and_is_not_retried_for_minutes(scripted, box):
    refused_once_holding(scripted, refuse(401, "Bad key."))
    scripted.open()
    task = scripted.execute()

    (alert,) = scripted.wait(box.alerts, "the alert")
    assert alert["kind"] == "login_failure"
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
    # The claim, the refused request, and at most five retries.
    assert len(scripted.cast("war")[0].requests) <= 7

    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1


def test_a_brief_outage_is_ridden_out_by_the_same_run(scripted, box):
    @scripted.part
    def war(me):
        yield refuse(500)
        yield refuse(502)
        yield from just_complete(me)

    scripted.open()

    assert scripted.wait_for_task(scripted.execute())["attempts"] == 1
    assert len(scripted.cast("war")) == 1
    assert box.alerts() == []


def test_a_request_that_can_never_work_is_a_crash_with_its_reason(scripted, box):
    refused_once_holding(scripted, refuse(400, "That request makes no sense."))
    scripted.open()

    assert scripted.wait_for_task(scripted.execute())["attempts"] == 2
    assert "makes no sense" in scripted.cast("war")[1].requests[1].results[0]
    assert pause(box, scripted.kind) is None


def test_an_interactive_session_reports_a_limit_and_is_woken_once_it_lifts(scripted, box):
    @scripted.part
    def pandora(me):
        yield from me.until_told()
        while not box.alerts():
            yield LIMITED
        yield from me.inbox()

    her = scripted.open()
    box.run("pdx", "tell", "pandora", "are you there?")
    (alert,) = scripted.wait(box.alerts, "the alert")
    assert alert["kind"] == "usage_limit"
    assert her.heard == []

    box.run("pdx", "resume")
    scripted.wait(lambda: "are you there?" in her.heard, "the message")
    assert scripted.cast("pandora") == [her]
