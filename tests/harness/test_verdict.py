from datetime import datetime

import pytest

from pdx.harness import registry, run_facts, sessions, verdicts
from pdx.system.files import private_dir
from tests.support.harness.sessions import a_run, append


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2030-03-01T10:00:00+00:00")


@pytest.fixture
def files(box):
    begun = box.paths.run_files("run_a")
    private_dir(begun.dir)
    sessions.begin(begun, "/no/transcript.jsonl", None)
    return begun


def judge(kind, files, status, *stream, mode="afk"):
    append(files.stdout, *stream)
    return registry.harness(kind).verdict(a_run(kind, "", mode=mode), files, status, NOW)


def result(text, is_error=True, **more):
    return {"type": "result", "subtype": "success", "is_error": is_error, "result": text, **more}


def reply(stop, **more):
    return {"type": "message_end", "message": {"role": "assistant", "stopReason": stop, **more}}


SETTLED = {"type": "agent_settled"}


@pytest.mark.parametrize(
    ("message", "kind", "resume_at"),
    [
        ("Not logged in · Please run /login", "login", None),
        ("Failed to authenticate. API Error: 401 Bad key.", "login", None),
        ("Credit balance is too low", "login", None),
        ('429 {"error": {"code": "insufficient_quota"}}', "login", None),
        ('429 {"message": "Too many for this OAuth token"}', "limit", None),
        ("API Error: 529 Overloaded", "limit", None),
        ("Claude AI usage limit reached|1900000000", "limit", 1900000000),
        ("You have hit your usage limit. Try again in ~12 min.", "limit", NOW + 720),
        ("You've hit your 5-hour limit · resets 11:35am (UTC)", "limit", NOW + 5700),
        ("Weekly limit reached · resets 9am (UTC)", "limit", at("2030-03-02T09:00+00:00")),
        ("Weekly limit · resets Mar 4, 12am (Asia/Tokyo)", "limit", at("2030-03-04T00:00+09:00")),
        ("Rate limit. Try again in 250ms.", "limit", NOW + 0.25),
        ("Rate limit. RETRY AFTER 2 MINUTES", "limit", NOW + 120),
        ("Session limit · resets 10am (UTC)", "limit", NOW),
        ("Session limit · resets at 12:30PM (UTC)", "limit", NOW + 9000),
        ("Weekly limit · resets 9am (Nowhere/Land)", "limit", None),
        ("Weekly limit · resets 9:99am (UTC)", "limit", None),
        ("API Error: 500 Internal server error", "outage", None),
        ("400 prompt is too long: 429000 tokens", "crash", None),
        ("", "crash", None),
    ],
)
def test_an_error_is_told_from_its_words(message, kind, resume_at):
    verdict = verdicts.of_error(message, NOW)
    assert (verdict.kind, verdict.resume_at) == (kind, resume_at)
    assert verdict.detail


REFUSALS = {
    "limit": [
        "API Error: 400 You're out of extra usage. Add more at claude.ai/settings/usage",
        "400 You have reached your specified workspace API usage limits.",
        "400 Budget has been exceeded! Current cost: 10.2, Max budget: 10",
        "Throttling error: Too many tokens, please wait before trying again.",
        "OpenAI API error (429): slow down",
    ],
    "login": [
        "cloud_credential_error",
        "account_on_hold",
        "verification_required",
        "oauth_org_not_allowed",
        "400 Your credit balance is too low to access the API.",
        "402 This request requires more credits",
        "400 This organization has been disabled.",
        "Could not load credentials from any providers",
        "The security token included in the request is expired",
        "The SSO session associated with this profile has expired.",
        "Token is expired. To refresh this SSO session run 'aws sso login'",
        '{"error":"invalid_grant","error_description":"reauth related error"}',
    ],
    "model": [
        "model_not_found",
        '404 {"type":"error","error":{"type":"not_found_error","message":"model: m9"}}',
        "403 You don't have access to the model with the specified model ID.",
        "Validation error: The provided model identifier is invalid.",
        "400 The model `gpt-9` does not exist",
        "Claude Opus is not available with the Claude Pro plan. Run /logout and /login",
        "API Error: 400 Claude Code 2.1.300 does not support this model; version 3 is required",
    ],
    "outage": [
        "server_error",
        "502 <html>The authentication proxy found no upstream</html>",
        "API Error: Unable to connect to API (ConnectionRefused)",
        "Connection error.",
        "Request timed out.",
        "getaddrinfo ENOTFOUND api.example.invalid",
        "terminated",
    ],
    "crash": [
        "Prompt is too long",
        "403 Your input requires moderation, and was flagged",
        "413 Payload too big for this quota class",
        "500 the request exceeds the available context size",
        "Your input exceeds the context window of this model, which is not available in full",
        "400 tools.3.input_schema: 'timeout' is not a valid network type",
        "max_output_tokens",
        "error_max_turns",
        "error_max_budget_usd",
        "Request was aborted",
    ],
}


@pytest.mark.parametrize(
    ("kind", "message"), [(kind, each) for kind, said in REFUSALS.items() for each in said]
)
def test_a_refusal_by_the_provider_is_told_from_a_fault_of_the_task(kind, message):
    assert verdicts.of_error(message, NOW).kind == kind


def test_a_usage_limit_inside_a_result_labelled_success_is_a_limit(files):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 99}}
    verdict = judge("claude", files, 0, limit, result("You've hit your 5-hour limit"))
    assert (verdict.kind, verdict.resume_at) == ("limit", 99)


def test_an_agent_that_only_talks_about_limits_is_fine(files):
    said = result("I fixed the 429 rate limit and the /login page.", is_error=False)
    assert judge("claude", files, 0, "not json\n", said).kind == "ok"


def test_pi_exits_0_on_a_failure_and_only_its_last_reply_counts(files):
    assert judge("pi", files, 0, reply("error", errorMessage="401 no"), SETTLED).kind == "login"
    assert judge("pi", files, 0, reply("stop"), SETTLED).kind == "ok"


def test_pi_with_no_credentials_says_so_only_on_stderr(files):
    append(files.stderr, "Warning: No models available.\nNo API key found for the model.\n")
    assert judge("pi", files, 1, {"type": "session"}).kind == "login"


@pytest.mark.parametrize("kind", ["claude", "pi"])
@pytest.mark.parametrize(
    ("status", "detail"), [(0, "before it finished"), (-9, "SIGKILL"), (None, "no record")]
)
def test_a_run_that_stops_short_has_crashed(files, kind, status, detail):
    verdict = judge(kind, files, status)
    assert verdict.kind == "crash"
    assert detail in verdict.detail


def test_a_run_whose_hooks_never_reported_has_crashed_however_well_it_ended(files):
    run_facts.clear(files, "sessions")
    verdict = judge("claude", files, 0, result("Done.", is_error=False))
    assert verdict.kind == "crash"
    assert "the gate was not in place" in verdict.detail


@pytest.mark.parametrize(("age", "kind"), [(10, "login"), (3600, "ok")])
def test_only_a_recent_refusal_explains_the_end_of_an_interactive_session(files, age, kind):
    run_facts.write(files, "refusal", {"verdict": {"kind": "login"}, "at": NOW - age})
    assert judge("pi", files, 0, mode="hitl").kind == kind


def test_a_command_is_judged_by_its_exit_status(files):
    assert [judge("command", files, status).kind for status in (0, 3)] == ["ok", "crash"]
