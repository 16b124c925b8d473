import json
import os

import pytest

from pdx.cli.main import run

SESSION = "123e4567-e89b-12d3-a456-426614174000"
PROGRAM = {"kind": "command", "argv": ["/bin/sh", "--flag"]}


@pytest.fixture
def preview(box, monkeypatch, capsys):
    """Runs in process, in the box's environment. Gives the preview, or the error and its exit."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.root)

    def call(*args):
        code = run("pandora-spawn", ["preview", *map(str, args)])
        out, err = capsys.readouterr()
        return {**json.loads(err)["error"], "exit": code} if code else json.loads(out)

    return call


def configure(box, role, **harness):
    box.write_config("agents.toml", {"agents": {role: {"harness": harness}}})


def test_the_installed_command_has_the_originals_shape_and_makes_nothing(box):
    configure(box, "greed", kind="claude", model="opus")
    before = sorted(box.root.rglob("*"))
    shown = box.json(
        *("pandora-spawn", "preview", "--agent", "greed", "--mode", "hitl", "--run", "run_x"),
        *("--scope", "worktree:/srv/w", "--session-id", SESSION, "--cwd", "/srv/w"),
        *("--scope-kind", "worktree", "--scope-path", "/srv/w", "--parent-repo", "/srv/shop"),
        *("--selected-capability", "review"),
        env={"ANTHROPIC_API_KEY": "dummy-secret"},
    )
    assert list(shown) == [
        *("agent", "mode", "runId", "sessionId", "scopeId", "cwd", "scopeKind", "scopePath"),
        *("parentRepoPath", "selectedCapability", "logicalName", "harness", "sessionLogPath"),
        *("prompt", "provenance", "notes"),
    ]
    assert shown["logicalName"] == "pdx--greed__worktree-srv-w--123e4567"
    assert shown["sessionLogPath"] == f"{box.home}/.claude/projects/-srv-w/{SESSION}.jsonl"
    assert shown["prompt"].startswith("# You are Greed")
    argv, env = shown["harness"]["argv"], shown["harness"]["env"]
    assert (argv[0], argv[argv.index("--model") + 1], argv[-1]) == (
        "claude",
        "opus",
        "Do this task.",
    )
    assert "first-message.md" in shown["notes"][0]
    assert env["PDX_PROMPT_FILE"] in argv
    assert (env["PITHOS_RUN_ID"], env["PITHOS_PARENT_REPO_PATH"]) == ("run_x", "/srv/shop")
    assert "dummy-secret" not in json.dumps(shown)
    assert "not on PATH" in shown["notes"][-1]
    assert sorted(box.root.rglob("*")) == before


def test_only_the_role_is_needed(box, preview):
    box.write_config("agents.toml", {"agents": {r: {"harness": PROGRAM} for r in ("war", "envy")}})
    war, envy = preview("--agent", "war"), preview("--agent", "envy")
    assert (war["scopeId"], war["cwd"], war["mode"]) == (f"repo:{box.root}", str(box.root), "afk")
    assert (envy["scopeId"], envy["cwd"]) == ("global", str(box.paths.data))
    assert war["harness"]["argv"] == PROGRAM["argv"]


def test_provenance_names_the_rule_that_matched(box, preview):
    box.write_config("small.md", "Keep commits small.")
    rule = {"path_glob": "/srv/**", "agents": {"war": {"policy": {"add": ["small"]}}}}
    box.write_config(
        "agents.toml",
        {
            "policies": {"small": {"files": ["small.md"]}},
            "agents": {"war": {"harness": PROGRAM}},
            "rules": [rule],
        },
    )
    inside = preview("--agent", "war", "--scope", "repo:/srv/shop")
    outside = preview("--agent", "war", "--scope", "repo:/opt/shop")
    assert [policy["id"] for policy in inside["provenance"]["policies"]] == ["small"]
    assert inside["provenance"]["policyRules"][0]["path_glob"] == "/srv/**"
    assert "Keep commits small." in inside["prompt"]
    assert outside["provenance"]["policies"] == []
    assert "Keep commits small." not in outside["prompt"]


@pytest.mark.parametrize(
    ("budgets", "shown"), [({}, "100.0000"), ({"run_usd": 7, "chain_usd": 2.5}, "2.5000")]
)
def test_headless_claude_is_shown_its_tightest_budget(box, preview, budgets, shown):
    configure(box, "war", kind="claude")
    box.write_config("supervisor.toml", {"budgets": budgets})
    argv = preview("--agent", "war")["harness"]["argv"]
    assert argv[argv.index("--max-budget-usd") + 1] == shown


def test_a_bare_database_is_enough(box, preview, monkeypatch):
    configure(box, "war", **PROGRAM)
    monkeypatch.delenv("PDX_DATA_DIR")
    monkeypatch.setenv("PDX_USER_DATA_DIR", str(box.paths.user))
    monkeypatch.setenv("PITHOS_DB", str(box.root / "elsewhere" / "mine.db"))
    shown = preview("--agent", "war")
    assert shown["harness"]["env"]["PITHOS_DB"] == str(box.root / "elsewhere" / "mine.db")


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ("--agent wart", "Did you mean 'war'?"),
        ("--agent pdx", "No role 'pdx'"),
        ("--agent war --mode hitl", "--mode afk"),
        ("--agent war --session-id 12", "not a UUID"),
        ("--agent war --run ../x", "not a run id"),
        ("--agent war --scope shop", "not a scope"),
        ("--agent war --selected-capability execute", "claims only execute"),
        ("--agent greed --selected-capability triage", "does not claim"),
    ],
)
def test_bad_input_is_refused(preview, args, says):
    error = preview(*args.split())
    assert (error["code"], error["exit"]) == ("VALIDATION_ERROR", 2)
    assert says in error["message"]


def test_no_harness_and_broken_config_are_errors(box, preview, monkeypatch):
    monkeypatch.setenv("PATH", str(box.home))
    error = preview("--agent", "war")
    assert (error["code"], error["exit"]) == ("HARNESS_ERROR", 1)
    box.write_config("agents.toml", "[agents.war")
    error = preview("--agent", "war")
    assert error["exit"] == 2
    assert "agents.toml" in error["message"]
