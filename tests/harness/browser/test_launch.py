"""Who gets a browser, and what a person is told when a part of it is missing."""

import json

import pytest

from pdx.config.load import load
from pdx.doctor import browser
from pdx.harness.browser import programs
from tests.support.harness.pinned import TOOLS


def pretend(folder, name, script=""):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}")
    (folder / name).chmod(0o700)


def preview(box, role, *flags):
    return box.json("pandora-spawn", "preview", "--agent", role, *flags)


def test_only_a_role_with_the_setting_pays_for_it(box):
    harness = {"harness": {"kind": "claude"}}
    box.write_config("agents.toml", harness)
    plain = {role: preview(box, role) for role in ("war", "toil")}
    quiet = {"path": str(box.root / "quiet"), "agents": {"war": {"browser": False}}}
    envy = {"browser": True, "harness": {"kind": "command", "argv": ["true"]}}
    agents = {"war": {"browser": True}, "envy": envy}
    box.write_config("agents.toml", harness | {"agents": agents, "rules": [quiet]})
    assert "npm install -g @playwright/mcp@" in "".join(preview(box, "war")["notes"])

    for name in (programs.SERVER, "node", "chromium"):
        pretend(box.root / "programs", name)
    box.env["PATH"] = f"{box.root / 'programs'}:{box.env['PATH']}"
    war = preview(box, "war")
    assert f"headless browser: {box.root}/programs/chromium" in "".join(war["notes"])
    assert "--mcp-config" in war["harness"]["argv"]
    assert "agents.war.browser" in war["provenance"]["values"]["browser"]["source"]
    assert 0 < len(war["prompt"]) - len(plain["war"]["prompt"]) < 600
    for role, flags in {"toil": (), "war": ("--cwd", quiet["path"])}.items():
        without = preview(box, role, *flags)
        assert without["prompt"] == plain[role]["prompt"]
        assert "--mcp-config" not in without["harness"]["argv"]
    envy = preview(box, "envy")
    assert "envy gets no browser on command" in "".join(envy["notes"])
    assert "browser" not in envy["prompt"]
    assert [each.status for each in browser.checks(load(box.paths), box.env)] == ["ok", "warn"]


def test_doctor_names_each_missing_part_with_its_fix(box, monkeypatch):
    monkeypatch.setattr(programs, "_BROWSERS", ("chromium", "google-chrome"))
    folder = box.root / "programs"

    def said():
        checks = browser.checks(load(box.paths), {"PATH": str(folder)})
        return " ".join(f"{each.status}: {each.detail} {each.fix}" for each in checks)

    assert said() == ""
    box.write_config("agents.toml", {"agents": {"war": {"browser": True}}})
    assert "fail: Playwright's MCP server, playwright-mcp, is not on PATH. Install it" in said()
    pretend(folder, programs.SERVER)
    package = folder / "package.json"
    package.write_text(json.dumps({"name": "@playwright/mcp", "version": "0.0.9"}))
    assert "is version 0.0.9" in said()
    package.unlink()
    assert "Install Node" in said()
    pretend(folder, "node", "echo v18.20.4")
    assert "node is version 18, which is too old" in said()
    pretend(folder, "node", "echo v20.0.0")
    assert "Neither Chromium nor Chrome" in said()
    pretend(folder, "google-chrome")
    assert said().startswith(f"ok: {folder}/google-chrome")


@pytest.mark.parametrize("file", ["scripts/browser/package.json", "docs/skills-and-mcp.md"])
def test_the_tests_and_the_manual_have_the_version_that_the_box_asks_for(file):
    assert ".".join(map(str, programs.VERSION)) in (TOOLS.parent / file).read_text()
