"""Every way that a command can end."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from pdx import __version__
from pdx.cli import main
from pdx.cli.shared import context
from pdx.domain import errors


@pytest.mark.parametrize("tool", ["pdx", "pithos", "pandora-spawn"])
def test_version(cli, tool):
    assert cli.run(tool, "--version").stdout == f"{tool} {__version__}\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("pithos tsak claim", "Did you mean `pithos task`?"),
        ("pithos task clam", "Did you mean `pithos task claim`?"),
        ("pithos claim", "Did you mean `pithos task claim`?"),
        ("pdx briefing", "Did you mean `pithos briefing`?"),
        ("pithos scope zzz", "Choose from: archive, list, upsert."),
        ("pithos task claim --scop global", "has no flag --scop. Did you mean --scope?"),
        ("pithos task enqueue --scope global", "needs --capability CAP."),
        ("pithos task claim --scope", "Usage: pithos task claim [--scope SCOPE]"),
        ("pithos task replay --token 1", "needs TASK."),
        ("pithos task complete task_a --token one", "--token"),
        ("pithos events tail --limit 0", "--limit"),
        ("pithos briefing --limit 9999999999999999999", "--limit"),
        ("pithos task cancel task_a --reason not needed", "Quote a value that has spaces"),
        ("pithos scope upsert --kind folder", "global|repo|worktree"),
        ("pithos --help-json task", "--help-json stands alone"),
        ("pithos --verison", "Did you mean --version?"),
        ("pdx --data-dir= init", "it is empty"),
    ],
)
def test_a_usage_error_names_the_fix(cli, line, advice):
    error = cli.error(*line.split())
    assert (error["code"], error["exit"]) == ("VALIDATION_ERROR", 2)
    assert advice in error["message"]


def raising(monkeypatch, error):
    def dispatch(tool, args, warden):
        raise error

    monkeypatch.setattr(main, "_dispatch", dispatch)


@pytest.mark.parametrize(
    ("tool", "error", "code", "exit"),
    [
        ("pithos", errors.IdCollision, "ID_COLLISION", 1),
        ("pithos", errors.FsError, "USER_ERROR", 1),
        ("pithos", errors.ConfigError, "VALIDATION_ERROR", 2),
        ("pandora-spawn", errors.TemplateError, "TEMPLATE_ERROR", 2),
        ("pandora-spawn", errors.LaunchError, "LAUNCH_ERROR", 1),
        ("pdx", errors.LaunchError, "LAUNCH_ERROR", 2),
        ("pdx", errors.PandoraStartupFailed, "PANDORA_STARTUP_FAILED", 2),
        ("pdx", errors.NoClaimableWork, "NO_CLAIMABLE_WORK", 2),
    ],
)
def test_each_tool_has_its_own_exit_codes(cli, monkeypatch, tool, error, code, exit):
    raising(monkeypatch, error("No."))
    assert cli.error(tool) == {"code": code, "message": "No.", "exit": exit}


def test_a_bug_shows_its_traceback_only_on_request(cli, monkeypatch):
    raising(monkeypatch, KeyError("oops"))
    error = cli.error("pithos")
    assert (error["code"], error["exit"]) == ("INTERNAL_ERROR", 1)
    assert "KeyError: 'oops'" in error["message"]
    assert "Traceback" in cli.run("pithos", env={"PDX_DEBUG": 1}, check=False).stderr


def test_a_broken_socket_is_not_taken_for_a_closed_pipe(cli, monkeypatch):
    raising(monkeypatch, BrokenPipeError(32, "Broken pipe"))
    assert cli.error("pdx")["code"] == "FS_ERROR"


def test_data_dir_does_not_outlive_its_call(box, monkeypatch, capsys):
    monkeypatch.setenv("PDX_DATA_DIR", str(box.paths.data))
    assert main.run("pdx", ["--data-dir", str(box.root / "other"), "task"]) == 0
    assert context.paths().data == box.paths.data


def test_a_kept_connection_follows_a_replaced_database(cli, box):
    cli.scope(box.root)
    box.run("pithos", "init", "--fresh")
    assert [scope["id"] for scope in cli.json("pithos", "scope", "list")["scopes"]] == ["global"]


def test_a_valid_command_line_needs_no_pydantic(cli, box):
    task = cli.enqueue(cli.register("toil"), "Quick")
    flags = ["--task", task, "--status", "queued", "--limit", "5", "--json"]
    done = box.run("pithos", "graph", "inspect", *flags, env={"PYTHONPROFILEIMPORTTIME": 1})
    assert task in done.stdout
    assert "typer" in done.stderr
    assert "pydantic" not in done.stderr


def start(box, *argv, env=(), **streams):
    defaults = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, env=box.env | dict(env), cwd=box.root, **defaults | streams)


@pytest.mark.parametrize("size", [10, 500_000], ids=["buffered", "large"])
def test_a_closed_pipe_is_silent(cli, box, size):
    task = cli.enqueue(cli.register("toil"), "Long", body="x" * size)
    reader, writer = os.pipe()
    os.close(reader)
    with start(box, "pithos", "task", "inspect", task, stdout=writer) as command:
        os.close(writer)
        assert (command.stderr.read(), command.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_lost_output_is_an_error(cli, box):
    done = box.run("sh", "-c", "pithos scope list > /dev/full", check=False)
    assert done.returncode == 1
    assert "output was lost" in json.loads(done.stderr)["error"]["message"]


def test_ctrl_c_is_silent_and_stores_nothing(cli, box):
    flags = ["--scope", "global", "--capability", "triage", "--title", "T", "--stdin"]
    argv = ["pithos", "task", "enqueue", "--run", cli.register("toil"), *flags]
    as_a_shell_would = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start(box, *argv, stdin=subprocess.PIPE, **as_a_shell_would) as command:
        # More than a pipe holds, so this returns only once the command is reading.
        command.stdin.write(b"x" * 2_000_000)
        command.stdin.flush()
        command.send_signal(signal.SIGINT)
        command.stdin.close()
        assert (command.stderr.read(), command.wait()) == (b"", 130)
    assert box.sql("SELECT id FROM tasks") == []


def test_a_deleted_working_directory(cli, box):
    gone = "mkdir gone && cd gone && rmdir ../gone && "
    assert box.json("sh", "-c", gone + "pithos scope list")["ok"]
    error = box.error("sh", "-c", gone + "pithos scope upsert --kind repo --path .")
    assert "working directory no longer exists" in error["message"]


def test_an_argument_that_is_not_utf8_is_refused(cli, box):
    latin = os.fsdecode(b"caf\xe9")
    error = box.error("pithos", "scope", "upsert", "--kind", "global", "--description", latin)
    assert (error["code"], error["exit"]) == ("VALIDATION_ERROR", 2)
    assert "not UTF-8" in error["message"]


def test_the_c_locale_reads_and_prints_any_script(cli, box):
    plain = {"LC_ALL": "C", "LANG": None}
    flags = ["--kind", "global", "--description", "Ünï 日本語"]
    assert "Ünï 日本語" in box.run("pithos", "scope", "upsert", *flags, env=plain).stdout
    ascii_only = plain | {"PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    assert "Ünï 日本語" in box.run("pithos", "scope", "list", env=ascii_only).stdout


def on_a_terminal(box, *argv, **env):
    ours, theirs = pty.openpty()
    shown = b""
    with start(box, *argv, env=env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_colour_needs_a_terminal_and_no_no_color(cli, box):
    cli.enqueue(cli.register("toil"), "Paint")
    assert "\x1b[33mqueued" in on_a_terminal(box, "pithos", "briefing")
    assert "\x1b" not in on_a_terminal(box, "pithos", "briefing", NO_COLOR="1")
    assert "\x1b" not in cli.run("pithos", "briefing").stdout


def test_pdx_refuses_in_a_sentence_on_a_terminal(box):
    assert on_a_terminal(box, "pdx", "init", "--nuk").startswith("pdx: `pdx init` has no flag")


def test_stdin_may_not_be_a_terminal(cli, box):
    argv = ["pithos", "task", "complete", "task_a", "--token", "1", "--run", "run_a", "--stdin"]
    assert "not a terminal" in json.loads(on_a_terminal(box, *argv))["error"]["message"]
