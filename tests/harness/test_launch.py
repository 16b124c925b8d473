import json
import re
from dataclasses import replace

import pytest

from pdx.config.agents.agent import Agent, HarnessChoice, McpServer
from pdx.domain.errors import HarnessError
from pdx.domain.records import Scope
from pdx.harness import launch, registry
from pdx.harness.protocol import Assignment
from pdx.hosts import launchers
from tests.support.harness.sessions import a_run
from tests.support.store import RULES

SESSION = "3f0c1c1e-5f0a-4d57-9d5e-0123456789ab"
START = "Claim and process one task, then exit."


@pytest.fixture
def programs(box):
    folder = box.root / "programs"
    folder.mkdir()
    for name in ("claude", "pi", "codex", "agent"):
        (folder / name).touch(0o755)
    return folder


@pytest.fixture
def build(box, programs):
    def built(kind, mode="afk", env=None, agent=None, assignment=None, **choice):
        scope = Scope(f"worktree:{box.root}", "worktree", str(box.root), "/the/parent")
        configured = Agent(RULES.roles["war"], HarnessChoice(kind, **choice), **(agent or {}))
        job = Assignment(box.paths, configured, mode, scope, box.root, "execute", "run_a", SESSION)
        inherited = {"PATH": str(programs), "HOME": str(box.home), **(env or {})}
        return launch.build(replace(job, **(assignment or {})), "The prompt.", inherited)

    return built


def after(argv, flag):
    return argv[argv.index(flag) + 1]


def test_an_agent_gets_its_own_run_and_nothing_of_another(box, build, programs):
    leaks = "PITHOS_RUN_ID PITHOS_ELSE PDX_MODE PDX_PANDORA_RUN_ID CLAUDECODE PI_SESSION_ID TMUX"
    secrets = "TMUX_PANE PDX_DISCORD_TOKEN PDX_NOTIFY_URLS PDX_SECRET_WEBHOOK"
    kept = {"ANTHROPIC_API_KEY": "dummy", "TMUX_TMPDIR": "/t", "CLAUDE_CONFIG_DIR": "/c"}
    inherited = dict.fromkeys(f"{leaks} {secrets}".split(), "leak") | kept

    built = build("command", argv=("agent", "--flag"), env=inherited)

    assert built.argv == ["agent", "--flag"]
    assert built.own_env == {
        "PATH": f"{box.paths.bin}:{programs}",
        "PWD": str(box.root),
        "PITHOS_DB": str(box.paths.database),
        "PITHOS_RUN_ID": "run_a",
        "PITHOS_SESSION_ID": SESSION,
        "PITHOS_SCOPE_ID": f"worktree:{box.root}",
        "PITHOS_CAPABILITY": "execute",
        "PITHOS_PARENT_REPO_PATH": "/the/parent",
        "PDX_DATA_DIR": str(box.paths.data),
        "PDX_USER_DATA_DIR": str(box.paths.user),
        "PDX_MODE": "afk",
        "PDX_PROMPT_FILE": str(box.paths.run_files("run_a").prompt),
    }
    assert built.env == {**built.own_env, **kept, "HOME": str(box.home)}


def test_building_writes_nothing_and_the_files_are_private(box, build):
    built = build("claude", "hitl")
    assert not box.paths.data.exists()

    launch.write_files(built)

    assert box.paths.run_files("run_a").prompt.read_text() == "The prompt."
    assert {path.stat().st_mode & 0o677 for path in built.files} == {0o600}


def test_with_no_kind_it_finds_claude_then_pi_then_codex_then_says_how_to_install_one(
    build, programs
):
    assert build(None).kind == "claude"
    (programs / "claude").unlink()
    assert build(None).kind == "pi"
    with pytest.raises(HarnessError, match=r"claude, is not on PATH\. Install it with `npm"):
        build("claude")
    (programs / "pi").unlink()
    assert build(None).kind == "codex"
    (programs / "codex").unlink()
    with pytest.raises(HarnessError, match="None of claude, pi and codex is on PATH"):
        build(None)


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        ((), "names no program"),
        (("nowhere",), "nowhere, is not on PATH"),
        (("./missing",), "does not exist"),
        (("home/.gitconfig",), "is not an executable file"),
    ],
)
def test_a_command_that_cannot_run_is_refused(build, argv, complaint):
    with pytest.raises(HarnessError, match=complaint):
        build("command", argv=argv)


def test_an_unknown_kind_offers_the_nearest():
    with pytest.raises(HarnessError, match="Did you mean 'claude'"):
        registry.harness("cluade")


@pytest.mark.parametrize("kind", ["claude", "pi"])
def test_the_command_line_keeps_the_original_order_and_endings(build, kind):
    options = {"model": "m", "tools": ("a", "b"), "argv": ("--name", "mine")}
    headless, interactive = build(kind, **options).argv, build(kind, "hitl", **options).argv

    assert headless[:5] == [kind, "--name", "mine", "--session-id", SESSION]
    assert (after(headless, "--model"), after(headless, "--tools")) == ("m", "a,b")
    assert headless[-2:] == ["--print", START]
    assert interactive[-1] == "begin"
    assert "--print" not in interactive
    assert "--model" not in build(kind).argv


@pytest.mark.parametrize(
    ("kind", "mode", "flag"),
    [
        ("claude", "append", "--append-system-prompt-file"),
        ("claude", "replace", "--system-prompt-file"),
        ("pi", "append", "--append-system-prompt"),
        ("pi", "replace", "--system-prompt"),
    ],
)
def test_the_prompt_travels_in_a_file(build, kind, mode, flag):
    built = build(kind, system_prompt_mode=mode)
    assert after(built.argv, flag) == built.env["PDX_PROMPT_FILE"]


@pytest.mark.parametrize(("mode", "opening"), [("afk", START), ("hitl", "begin")])
def test_fagent_takes_pis_arguments_and_always_prints(build, mode, opening):
    built = build("fagent", mode, argv=("agent", "--config", "f"), model="m")
    assert built.argv == [
        *("agent", "--config", "f", "--session-id", SESSION, "--model", "m"),
        *("--append-system-prompt", built.env["PDX_PROMPT_FILE"], "--print", opening),
    ]


@pytest.mark.parametrize(
    ("kind", "argument"),
    [
        ("claude", "--bare"),
        ("claude", "--safe-mode"),
        ("claude", "--dangerously-skip-permissions"),
        ("claude", "--permission-mode=bypassPermissions"),
        ("claude", "--settings={}"),
        ("claude", "--"),
        ("pi", "--"),
        ("pi", "--no-session"),
    ],
)
def test_an_argument_that_would_undo_the_gate_is_refused(build, kind, argument):
    with pytest.raises(HarnessError, match=re.escape(f"war has {argument.partition('=')[0]},")):
        build(kind, argv=(argument,))


def test_claudes_gate_hook_blocks_on_failure_and_outlasts_the_wait_for_a_person(box, build):
    box.write_config("supervisor.toml", {"gate": {"approval_seconds": 4000}})
    built = build("claude")
    settings = json.loads(built.files[box.paths.run_files("run_a").dir / "settings.json"])

    ((hook,),) = [group["hooks"] for group in settings["hooks"]["PreToolUse"]]
    assert after(hook["args"], str(box.paths.bin / "pdx")) == "hook"
    assert hook["onFailure"] == "block"
    assert hook["timeout"] > float(after(hook["args"], "--ask-seconds")) >= 4000
    assert after(built.argv, "--permission-mode") == "dontAsk"
    # Headless Claude would wait for ever on a waiter.
    assert "asyncRewake" not in json.dumps(settings)


def test_headless_claude_retries_briefly_unless_the_person_says_otherwise(build):
    retries = "CLAUDE_CODE_MAX_RETRIES"
    assert build("claude").env[retries] == "5"
    assert build("claude", env={retries: "20"}).env[retries] == "20"
    assert retries not in build("claude", "hitl").env


def test_a_resumed_run_stays_with_the_harness_that_holds_its_conversation(build):
    earlier = a_run("claude", "/the/log.jsonl", task_id="task_held")
    built = build("pi", "hitl", assignment={"resumes": earlier})

    assert (built.kind, built.session_log_path) == ("claude", "/the/log.jsonl")
    assert after(built.argv, "--resume") == SESSION
    assert "pithos task inspect task_held" in built.argv[-1]


def test_what_a_harness_cannot_be_given_is_a_note(box, build):
    extras = {"skills": (box.root,), "mcp_servers": {"s": McpServer("server")}}

    assert len(build("command", argv=("agent",), agent=extras).notes) == 2
    assert "Skill" in build("claude", tools=("Bash",), agent=extras).notes[0]
    assert "MCP" in build("pi", argv=("--no-mcp",), agent=extras).notes[0]
    assert build("claude", agent=extras).notes == build("pi", agent=extras).notes == ()


@pytest.mark.parametrize("mode", ["afk", "hitl"])
def test_a_claude_that_drops_a_hooks_arguments_runs_no_text_and_no_call(box, build, mode):
    """As before 2.1.139, where the command alone goes to a shell."""
    launchers.install(box.paths)
    built = build("claude", mode)
    settings = json.loads(built.files[box.paths.run_files("run_a").dir / "settings.json"])
    event = json.dumps({"tool_input": {"content": "`touch ran` $(touch ran)"}})

    def status(hook):
        argv = ("sh", "-c", hook["command"])
        return box.run(*argv, stdin=event, cwd=box.root, check=False).returncode

    statuses = {
        name: [status(hook) for group in groups for hook in group["hooks"]]
        for name, groups in settings["hooks"].items()
    }
    assert not (box.root / "ran").exists()
    assert statuses["PreToolUse"] == [2]


@pytest.mark.parametrize(("running", "refused"), [("2-1-294", True), ("2-1-295", False)])
def test_the_gate_blocks_for_a_claude_that_is_older_than_it_said(box, build, running, refused):
    launchers.install(box.paths)
    built = build("claude", "afk")
    settings = json.loads(built.files[box.paths.run_files("run_a").dir / "settings.json"])
    (hook,) = settings["hooks"]["PreToolUse"][0]["hooks"]
    env = {"AI_AGENT": f"claude-code_{running}_harness"}
    done = box.run(hook["command"], *hook["args"], stdin="{}", env=env, check=False)
    assert (done.returncode == 2, "too old" in done.stderr) == (refused, refused)


@pytest.mark.parametrize(
    ("argv", "named"),
    [
        (["--dangerously-bypass-hook-trust"], "--dangerously-bypass-hook-trust"),
        (["-c"], "-c"),
        (["--disable", "hooks"], "features.hooks"),
        (["--enable=unified_exec_tty"], "features.unified_exec_tty"),
        (["-c", "hooks.PreToolUse=[]"], "hooks.PreToolUse"),
        (["--config=sandbox_mode=read-only"], "sandbox_mode"),
    ],
)
def test_codex_refuses_a_flag_that_it_cannot_take_or_that_would_open_the_gate(build, argv, named):
    with pytest.raises(HarnessError, match=f"harness.argv of war (has|sets) {named},"):
        build("codex", argv=tuple(argv))


def test_codex_takes_the_persons_settings_before_the_boxs_and_no_secret_in_an_argument(box, build):
    servers = {"tickets": McpServer("agent", env={"TOKEN": "dummy-secret"})}
    theirs = ("-c", "web_search=live", "-c", "features={hooks=false}")
    built = build("codex", argv=theirs, toolsets=("edit",), agent={"mcp_servers": servers})

    flags = json.loads(built.files[box.paths.run_files("run_a").dir / "plan.json"])["flags"]
    order = ['web_search="disabled"', "web_search=live", theirs[-1], "features.hooks=true"]
    assert [each for each in flags if each in order] == order
    assert "dummy-secret" not in " ".join([*built.argv, *flags])
