import json
import os
import shutil
from types import SimpleNamespace

import pytest

from pdx.doctor import examine
from pdx.system import locks
from tests.support.store import fresh_store


def program(box, name, script):
    file = box.root / "bin" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


@pytest.fixture
def healthy(box, monkeypatch):
    """A PATH of only tmux, git and a `claude` that records how it was called."""
    program(box, "claude", 'echo "$@" >> "$HOME/calls"; echo "2.1.300 (Claude Code)"')
    for tool in ("tmux", "git"):
        (box.root / "bin" / tool).symlink_to(shutil.which(tool))
    box.env["PATH"] = str(box.root / "bin")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 40))
    box.paths.data.mkdir(mode=0o700)
    return box


def findings(box, answers=False):
    checks = examine(box.paths, box.env, lambda: answers)
    return {check.name: check for check in checks if check.status != "ok"}


def test_a_sound_box_has_no_findings_and_no_model_is_called(healthy):
    fresh_store(healthy.paths.data).close()
    assert findings(healthy) == {}
    assert (healthy.home / "calls").read_text() == "--version\n"


@pytest.mark.parametrize(
    ("tool", "name", "fix"),
    [("tmux", "tmux", "install tmux"), ("git", "git", "install git"), ("claude", "harness", "npm")],
)
def test_a_missing_program_names_its_install_command(healthy, tool, name, fix):
    (healthy.root / "bin" / tool).unlink()
    [check] = findings(healthy).values()
    assert (check.name, check.status) == (name, "fail")
    assert fix in check.fix


def test_an_old_or_broken_program_is_found(healthy):
    (healthy.root / "bin/git").unlink()
    program(healthy, "git", "echo git version 2.9.5")
    program(healthy, "claude", "exit 3")
    found = findings(healthy)
    assert "2.31 or later" in found["git"].detail
    assert "status 3" in found["harness"].detail


def test_programs_that_only_the_config_names_are_checked(healthy):
    healthy.write_config(
        "agents.toml",
        'agents.war.harness = {kind = "command", argv = ["/no/agent"]}\n'
        '[[rules]]\npath = "/repo"\nagents.toil.harness.kind = "pi"',
    )
    found = findings(healthy)
    assert found["harness"].detail == "pi is not on PATH (for rule 1)."
    assert "/no/agent is missing" in found["program"].detail


def test_each_fault_is_reported_though_others_come_first(healthy, monkeypatch):
    fresh_store(healthy.paths.data).close()
    with healthy.paths.database.open("r+b") as file:
        file.seek(-4096, os.SEEK_END)
        file.write(b"\xff" * 4096)
    damaged = healthy.paths.database.read_bytes()
    healthy.write_config("supervisor.toml", "[limit]")
    healthy.paths.data.chmod(0o755)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    lock = locks.try_lock(healthy.paths.lock)

    found = findings(healthy)
    failed = {name for name, check in found.items() if check.status == "fail"}
    assert failed == {"config", "data dir", "database", "disk", "daemon"}
    assert all(check.fix for check in found.values())
    assert "pdx restore" in found["database"].fix
    assert healthy.paths.database.read_bytes() == damaged
    assert "daemon" not in findings(healthy, answers=True)
    os.close(lock)


def test_an_api_key_is_a_warning_and_is_never_printed(box):
    folder = program(box, "claude", 'echo "2.1.300 $ANTHROPIC_API_KEY"').parent
    env = {"ANTHROPIC_API_KEY": "dummy-secret", "PATH": f"{folder}:{box.env['PATH']}"}
    text, as_json = (box.run("pdx", "doctor", *flags, env=env) for flags in ([], ["--json"]))
    assert "billed to it instead of your subscription" in text.stdout
    assert "dummy-secret" not in text.stdout + text.stderr + as_json.stdout
    statuses = {check["name"]: check["status"] for check in json.loads(as_json.stdout)["checks"]}
    assert statuses["billing"] == "warn"
    assert not box.paths.data.exists()


def test_a_failed_check_fails_the_command(box):
    box.write_config("agents.toml", "[")
    done = box.run("pdx", "doctor", "--json", check=False)
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)
