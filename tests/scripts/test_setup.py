"""The set-up scripts, on a PATH that holds only scripted package managers."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def machine(box):
    """Makes a PATH of these shell snippets. Each call to one is written to `calls`."""

    def make(**programs):
        directory = box.root / "bin"
        directory.mkdir()
        for name in ("sh", "dirname"):
            (directory / name).symlink_to(shutil.which(name))
        for name, body in programs.items():
            program = directory / name.replace("_", "-")
            program.write_text(f'#!/bin/sh\necho "${{0##*/}} $*" >> "$HOME/calls"\n{body}\n')
            program.chmod(0o755)
        return {"PATH": directory}

    return make


def calls(box):
    return (box.home / "calls").read_text().splitlines()


@pytest.mark.parametrize(
    ("programs", "installs"),
    [
        ({"id": "echo 0", "apt_get": ""}, "apt-get install -y tmux"),
        ({"id": "echo 501", "brew": "", "sudo": "exit 1"}, "brew install tmux"),
        ({"id": "echo 1000", "dnf": "", "sudo": ""}, "sudo dnf install -y tmux"),
    ],
)
def test_tmux_is_installed_where_no_password_is_needed(box, machine, programs, installs):
    box.run(ROOT / "scripts/need", "tmux", env=machine(**programs))
    assert calls(box)[-1] == installs


def test_elsewhere_the_one_command_is_printed(box, machine):
    env = machine(id="echo 1000", apt_get="", sudo="exit 1")
    done = box.run(ROOT / "scripts/need", "tmux", env=env, check=False)
    assert done.returncode == 1
    assert "sudo apt-get update && sudo apt-get install -y tmux" in done.stderr
    assert calls(box) == ["id -u", "sudo -n true"]


@pytest.mark.parametrize(("programs", "runs"), [({}, "demo"), ({"pi": ""}, "open")])
def test_make_run_opens_the_box_only_if_there_is_a_harness(box, machine, programs, runs):
    env = machine(tmux="", uv="", pdx="", **programs)
    box.run(shutil.which("make"), "-C", ROOT, "run", "UV=uv", f"BIN={env['PATH']}", env=env)
    assert calls(box)[0].startswith("uv sync --frozen")
    assert calls(box)[1:] == [f"pdx {runs}"]


def test_make_run_asks_for_no_tmux_where_there_is_zellij(box, machine):
    env = machine(zellij="", uv="", pdx="", pi="")
    box.run(shutil.which("make"), "-C", ROOT, "run", "UV=uv", f"BIN={env['PATH']}", env=env)
    assert calls(box)[1:] == ["pdx open"]


@pytest.mark.parametrize("platform", ["x86_64-apple-darwin", "aarch64-apple-darwin"])
def test_a_mac_needs_no_compiler_for_any_extra(box, platform):
    flags = ("--frozen", "--all-extras", "--no-install-project", "--python", sys.executable)
    only_wheels = ("--python-platform", platform, "--no-build", "--dry-run", "--offline")
    env = {"PATH": os.environ["PATH"], "UV_PROJECT_ENVIRONMENT": box.root / "venv"}
    assert (
        " + mcp=="
        in box.run(ROOT / "scripts/uv", "sync", *flags, *only_wheels, env=env, cwd=ROOT).stderr
    )
