"""What is refused before a run, and how the refusal reads."""

import json
import sys
from pathlib import Path

import pytest

from pdx.domain.harnesses import dotted
from pdx.harness import registry
from pdx.harness.gemini import launch
from pdx.harness.protocol import Setting
from tests.support.harness import pinned

WAR = Setting("war", "afk")
CONFINED = Setting("war", "afk", confined=True)


@pytest.fixture
def env(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "SYSTEM_POLICIES", tmp_path / "policies")
    return {"HOME": str(tmp_path)}


def test_the_declared_version_of_gemini_is_the_pinned_one():
    pins = json.loads((Path(__file__).parents[3] / "scripts/harnesses/package.json").read_text())
    gemini = registry.declaration("gemini")
    assert gemini.oldest_version == gemini.tested_version
    assert pins["dependencies"][gemini.install.split()[-1]] == dotted(gemini.tested_version)


def test_an_agent_with_no_profile_needs_the_sandbox_or_a_pod(env):
    assert "only in the sandbox" in registry.obstacle("acp", WAR, env)
    assert registry.obstacle("acp", CONFINED, env) is None
    assert registry.obstacle("acp", Setting("war", "afk", in_pod=True), env) is None


def test_a_system_policy_confines_gemini_too(env):
    launch.SYSTEM_POLICIES.mkdir()
    (launch.SYSTEM_POLICIES / "notes.txt").touch()
    assert registry.obstacle("gemini", WAR, env) is None
    (theirs := launch.SYSTEM_POLICIES / "ours.toml").touch()
    assert f"in the sandbox, since this machine's {theirs}" in registry.obstacle("gemini", WAR, env)
    assert registry.obstacle("gemini", CONFINED, env) is None


def test_a_google_login_is_not_lent_to_the_sandbox_and_a_key_takes_its_place(env, tmp_path):
    chosen = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    pinned.write_json(tmp_path / ".gemini" / "settings.json", chosen)
    assert registry.obstacle("gemini", WAR, env) is None
    assert "Set GEMINI_API_KEY" in registry.obstacle("gemini", CONFINED, env)
    assert registry.obstacle("gemini", CONFINED, env | {"GEMINI_API_KEY": "dummy"}) is None


@pytest.mark.parametrize("kind", ["acp", "gemini"])
def test_without_the_extra_the_refusal_says_how_to_get_it(env, monkeypatch, kind):
    monkeypatch.setitem(sys.modules, "acp", None)
    assert "run `make local`" in registry.obstacle(kind, CONFINED, env)


def test_an_interactive_role_is_refused_it_unless_its_list_has_another(box):
    box.write_config("agents.toml", {"harness": {"kind": "gemini"}})
    for command in (["open", "--detach"], ["doctor"]):
        done = box.run("pdx", *command, check=False)
        said = " ".join((done.stdout + done.stderr).split())
        assert done.returncode
        assert "The harness gemini is headless only, and pandora needs a terminal" in said

    box.write_config("agents.toml", {"harness": {"use": ["gemini", "pi"]}})
    assert "headless only" not in box.run("pdx", "doctor", check=False).stdout


@pytest.mark.parametrize(
    ("harness", "words"),
    [
        ({"argv": {"add": ["--yolo"]}}, "has --yolo, which would let calls past the gate"),
        ({"tools": {"add": ["web_fetch"]}}, "names web_fetch, which the box cannot gate"),
    ],
)
def test_doctor_names_what_would_open_geminis_gate(box, harness, words):
    box.write_config("agents.toml", {"agents": {"war": {"harness": {"kind": "gemini", **harness}}}})
    assert words in " ".join(box.run("pdx", "doctor", check=False).stdout.split())
