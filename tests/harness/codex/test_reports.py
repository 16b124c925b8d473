"""Codex's transcripts and errors, in the shapes that the pinned one writes."""

import json
from datetime import datetime

import pytest

from pdx.harness import sessions
from pdx.harness.codex import records, refusals
from pdx.harness.usage import spending
from pdx.system.files import private_dir
from tests.support.harness.sessions import a_run, append

NOW = datetime(2030, 1, 2, 1, 0).timestamp()  # noqa: DTZ001 (it gives local times)
MAIN, HELPER = (f"0000000{each}-0000-7000-8000-000000000000" for each in "12")
LIMIT = "You've hit your usage limit. Visit settings to purchase more credits or try again at"


def line(type, /, **payload):
    return {"type": type, "payload": payload}


def used(thread, response, model):
    usage = {"input_tokens": 1000, "cached_input_tokens": 600, "output_tokens": 100}
    facts = {"thread_id": thread, "response_id": response, "model": model, "usage": usage}
    return line("token_usage_record", **facts)


@pytest.mark.parametrize(
    ("prices", "usd"),
    [
        ({}, None),
        ({"big": {"input": 10, "output": 100}}, None),
        ({"*": {"input": 10, "output": 100}}, 0.04),
        ({"*": {"input": 0, "output": 0}, "big": {"input": 10, "output": 100}}, 0.02),
        ({"*": {"input": 10, "output": 100, "cache_read": 1}}, 0.0292),
    ],
)
def test_each_model_of_a_run_is_priced_and_a_part_is_not_the_whole(box, prices, usd):
    box.write_config("supervisor.toml", {"prices": prices})
    day = box.root / "sessions/2030/01/02"
    log, files = day / f"rollout-T-{MAIN}.jsonl", box.paths.run_files("run_a")
    private_dir(files.dir)
    sessions.begin(files, str(log), None)
    started = line("event_msg", type="item_completed", item={"agent_thread_id": HELPER})
    append(log, used(MAIN, "r1", "big"), used(MAIN, "r1", "big"), started)
    helpers = day.with_name("03") / f"rollout-T-{HELPER}.jsonl"
    append(helpers, used(MAIN, "copied", "big"), used(HELPER, "r2", "small"))

    for _ in range(2):
        usage = spending.measure(box.paths, a_run("codex", log))
        assert (usage.input_tokens, usage.cache_read_tokens, usage.responses) == (800, 1200, 2)
        assert usage.cost_usd == usd


def test_a_price_that_is_not_whole_names_what_it_lacks(box):
    prices = "[prices.gpt-6]\ninput = 1\n[prices.gpt-5.5]\ninput = 1\noutput = 2\n"
    box.write_config("supervisor.toml", prices)
    said = box.error("pdx", "open", "--detach")["message"]
    assert "prices.gpt-6.output is missing" in said
    assert "prices.gpt-5 holds a table. Put a name with a dot in quotes" in said


def test_a_command_that_fails_in_silence_is_shown_with_its_status():
    heading = "Chunk ID: 1\nProcess exited with code 3\nOutput:\n"
    printed = json.dumps({"chunk_id": "1", "exit_code": 3, "output": ""})
    for output in (heading, printed):
        (entry,) = records.entries(
            line("response_item", type="function_call_output", output=output)
        )
        assert (entry.text, entry.is_error) == ("Exit code 3", True)


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ('text(await tools.exec_command({cmd: "ls \\"a b\\""}))', ['Bash ls "a b"']),
        (
            'await tools.exec_command({cmd: "a"}); tools.exec_command({"cmd":"b"})',
            ["Bash a", "Bash b"],
        ),
        ('tools.exec_command({cmd: "a"}); tools.view_image({})', None),
        ('tools.exec_command({cmd: "rm " + name})', None),
        ("tools.exec_command({cmd: `ls ${x}`})", None),
        ('tools.exec_command({cmd: "\\x41"})', None),
    ],
)
def test_a_script_is_shown_as_its_commands_only_if_they_are_all_that_it_does(script, shown):
    call = line("response_item", type="custom_tool_call", name="exec", input=script)
    assert [each.text for each in records.entries(call)] == (shown or [f"exec {script}"])


@pytest.mark.parametrize(
    ("output", "text", "is_error"),
    [
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\ncode 1\n", "code 1\n", False),
        ("Chunk ID: 1\nProcess exited with code 2\nOutput:\nno\n", "no\n", True),
        ("Script failed\nWall time 0.1 seconds\nOutput:\nScript error", "Script error", True),
        (json.dumps({"chunk_id": "1", "exit_code": 1, "output": "no"}), "no", True),
    ],
)
def test_a_result_is_shown_without_its_heading(output, text, is_error):
    (entry,) = records.entries(line("response_item", type="function_call_output", output=output))
    assert (entry.text, entry.is_error) == (text, is_error)


@pytest.mark.parametrize(
    ("message", "info", "kind", "until"),
    [
        (f"{LIMIT} 3:06 AM.", "usageLimitExceeded", "limit", (2030, 1, 2, 3, 6)),
        (f"{LIMIT} Jan 5th, 2030 1:00 PM.", "usageLimitExceeded", "limit", (2030, 1, 5, 13, 0)),
        ("Quota exceeded. Check your plan and billing details.", "usageLimitExceeded", "login", ()),
        ("Missing environment variable: `KEY`.", "other", "login", ()),
        ("We're experiencing high demand.", "internalServerError", "limit", ()),
        ("No.", {"httpConnectionFailed": {"httpStatusCode": 502}}, "outage", ()),
        ("Codex ran out of room.", "contextWindowExceeded", "crash", ()),
        ('{"error": {"message": "The network tool is malformed."}}', "other", "crash", ()),
        ("No.", "modelNotFound", "model", ()),
    ],
)
def test_an_error_is_judged_by_its_code_and_its_words(message, info, kind, until):
    verdict = refusals.judge({"error": {"message": message, "codexErrorInfo": info}}, NOW)
    resume_at = datetime(*until).timestamp() if until else None  # noqa: DTZ001
    assert (verdict.kind, verdict.resume_at) == (kind, resume_at)
