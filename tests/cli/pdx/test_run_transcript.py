import json
import subprocess

import pytest

from tests.support.cli import InProcess
from tests.support.harness.sessions import append, claude, pi

WHEN = "[2030-01-02 03:04:05]"
CONVERSATIONS = {
    "claude": [
        claude("user", "Fix it"),
        {"type": "attachment"},
        claude("assistant", [{"type": "tool_use", "name": "sh", "input": {"command": "make"}}]),
        claude("user", [{"type": "tool_result", "content": "built\nok"}]),
        claude(
            "assistant",
            [
                {"type": "thinking", "thinking": "Hm."},
                {
                    "type": "tool_use",
                    "name": "edit",
                    "input": {"file_path": "a.py", "old_string": "x\nold", "new_string": "x\nnew"},
                },
            ],
        ),
        claude("user", [{"type": "tool_result", "content": "No such file", "is_error": True}]),
        claude("assistant", [{"type": "text", "text": "Fixed."}]),
    ],
    "pi": [
        pi("user", [{"type": "text", "text": "Fix it"}]),
        pi("system", "The prompt"),
        pi("assistant", [{"type": "toolCall", "name": "sh", "arguments": {"command": "make"}}]),
        pi("toolResult", [{"type": "text", "text": "built\nok"}]),
        pi(
            "assistant",
            [
                {
                    "type": "toolCall",
                    "name": "edit",
                    "arguments": {
                        "path": "a.py",
                        "edits": [{"oldText": "x\nold", "newText": "x\nnew"}],
                    },
                }
            ],
        ),
        pi("toolResult", "No such file", isError=True),
        pi("assistant", [{"type": "text", "text": "Fixed."}]),
    ],
}


@pytest.fixture
def pdx(box):
    commands = InProcess(box)
    commands.run("pdx", "init")
    return commands


@pytest.fixture
def log(box):
    return box.root / "session.jsonl"


def register(pdx, kind, log):
    flags = "--agent toil --mode afk --scope global --cwd . --session-id s --run run_one"
    where = ["--harness-kind", kind, "--session-log-path", log]
    pdx.run("pithos", "run", "upsert", *flags.split(), *where)


def show(pdx, *flags):
    return pdx.run("pdx", "run", "transcript", "run_one", *flags).stdout.replace(f"{WHEN} ", "")


@pytest.mark.parametrize("kind", CONVERSATIONS)
def test_three_lenses_on_one_transcript(pdx, log, kind):
    register(pdx, kind, log)
    append(log, *CONVERSATIONS[kind])

    assert show(pdx, "--lens", "summary") == "USER: Fix it\nASSISTANT: Fixed.\n"
    assert show(pdx) == (
        "USER: Fix it\nTOOL: sh make\nTOOL: edit a.py\nERROR: No such file\nASSISTANT: Fixed.\n"
    )
    assert show(pdx, "--lens", "verbose") == (
        "USER: Fix it\nTOOL: sh make\nRESULT: built\n    ok\n"
        "TOOL: edit a.py\n    @@\n     x\n    -old\n    +new\n"
        "ERROR: No such file\nASSISTANT: Fixed.\n"
    )


def test_it_shows_the_last_twenty_lines_cut_at_400_characters(pdx, log):
    register(pdx, "claude", log)
    append(log, *(claude("assistant", f"{n} " + "x" * 500) for n in range(30)))

    lines = pdx.run("pdx", "run", "transcript", "run_o").stdout.splitlines()

    assert len(lines) == 20
    assert lines[0] == f"{WHEN} ASSISTANT: 10 {'x' * 396}…"
    assert [show(pdx, "--limit", n).count("\n") for n in (2, 0)] == [2, 30]


@pytest.mark.parametrize(("kind", "line"), [("claude", claude), ("pi", pi)])
def test_a_line_that_cannot_be_parsed_costs_that_line_only(pdx, log, kind, line):
    register(pdx, kind, log)
    odd = ["{broken\n", "[" * 100_000 + "\n", "7\n", {"type": "user", "message": [1]}]
    append(log, line("user", "one"), *odd, line("assistant", [3, {"text": 4}]))
    log.write_bytes(log.read_bytes() + b"\xff\xfe\n")
    append(log, {**line("user", "two \x1b[2J\ud800"), "timestamp": "soon"}, '{"type": "us')

    assert show(pdx, "--lens", "verbose") == "USER: one\nUSER: two \ufffd[2J\ufffd\n"


def test_json_has_the_same_steps(pdx, log):
    register(pdx, "claude", log)
    append(log, *CONVERSATIONS["claude"])

    shown = json.loads(show(pdx, "--json", "--lens", "verbose"))

    assert (shown["ok"], shown["run_id"]) == (True, "run_one")
    assert [step["role"] for step in shown["steps"]][:3] == ["USER", "TOOL", "RESULT"]
    assert shown["steps"][3]["detail"] == "@@\n x\n-old\n+new"


def test_pis_log_is_found_with_a_time_in_its_name(pdx, log):
    register(pdx, "pi", log)
    append(log.with_name(f"2030-01-02_{log.name}"), pi("user", "found"))
    assert show(pdx) == "USER: found\n"


def test_a_command_run_shows_its_logs(pdx, box):
    files = box.paths.run_files("run_one")
    register(pdx, "command", files.stdout)
    append(files.stdout, "working\n")
    append(files.stderr, "a warning\n")
    assert show(pdx) == "STDOUT: working\nSTDERR: a warning\n"


def test_runs_with_no_transcript_say_why(pdx, log):
    register(pdx, "claude", log)
    assert "no transcript yet" in pdx.run("pdx", "run", "transcript", "run_one").stderr
    register(pdx, "fagent", log)
    for run, code in [("run_one", "VALIDATION_ERROR"), ("run_pdx_system", "VALIDATION_ERROR")]:
        assert pdx.error("pdx", "run", "transcript", run)["code"] == code
    assert pdx.error("pdx", "run", "transcript", "run_nobody")["code"] == "NOT_FOUND"


def test_follow_prints_each_line_once_and_ends_with_the_run(pdx, box, log):
    register(pdx, "claude", log)
    second = json.dumps(claude("assistant", "two")) + "\n"
    append(log, claude("user", "one"), second[:20])
    argv = ["pdx", "run", "transcript", "run_one", "--follow"]

    with subprocess.Popen(argv, env=box.env, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == f"{WHEN} USER: one\n"
        append(log, second[20:])
        assert follower.stdout.readline() == f"{WHEN} ASSISTANT: two\n"
        append(log, claude("assistant", "last words"))
        pdx.run("pithos", "run", "cleanup", "--run", "run_one", "--reason", "done")
        assert follower.stdout.read() == f"{WHEN} ASSISTANT: last words\n"
    assert follower.returncode == 0
