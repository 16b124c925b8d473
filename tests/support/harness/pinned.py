"""The pinned harnesses, set up inside a scratch box to talk only to a scripted model."""

import json
import os
import sys
import tomllib
from pathlib import Path

import pytest
import tomlkit

from pdx.harness import registry
from pdx.harness.hooks.base import DUMMY_KEY

TOOLS = Path(__file__).parents[3] / ".tools"
PINNED = TOOLS / "harnesses" / "node_modules" / ".bin"
# The oldest versions that the box accepts, and a Claude Code that drops the arguments of a hook.
OLDEST = TOOLS / "harnesses-oldest" / "node_modules" / ".bin"
REFUSED = TOOLS / "harnesses-refused" / "node_modules" / ".bin"
ALSO_ON_THE_OLDEST = pytest.mark.parametrize("edition", [PINNED, OLDEST], ids=["pinned", "oldest"])
KINDS = ("claude", "pi", "codex")
NOT_ON_CODEX = pytest.mark.parametrize("kind", ["claude", "pi"])
# USD for a million tokens, as Pi's scripted provider declares them.
PI_PRICES = {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
# Codex and Gemini report no cost. This in supervisor.toml prices them as Pi is priced.
PRICES = {models: {"input": 3, "output": 15} for models in ("gpt-*", "gemini-*")}
# What each harness makes one scripted response cost. Claude prices its default model itself.
RESPONSE_USD = {"claude": 0.005, "pi": 0.00375, "codex": 0.00375, "gemini": 0.00375}


def exists(case):
    """False for a test on the oldest Codex, since that is the pinned one."""
    given = case.callspec.params if hasattr(case, "callspec") else {}
    return not (given.get("kind") == "codex" and given.get("edition") == OLDEST)


def require(kind, edition=PINNED):
    if not (edition / kind).exists():
        lacking(f"The pinned {kind} is not in {edition}. `make verify` installs it.")


def lacking(reason):
    if os.environ.get("PDX_REQUIRE_TOOLS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def use(box, name, edition):
    """Put this version of a program on the box's PATH, in place of any other."""
    require(name, edition)
    link = box.root / "programs" / name
    link.parent.mkdir(exist_ok=True)
    draft = link.with_suffix(".new")
    draft.symlink_to((edition / name).resolve())
    draft.replace(link)


def wrap(box, name, script, runner=""):
    """Put a shell script in front of a program that the box has."""
    link = box.root / "programs" / name
    real = link.resolve()
    link.unlink()
    link.write_text(f'#!/bin/sh\n{script}\nexec {runner} {real} "$@"\n')
    link.chmod(0o700)


def install(box, model, kind, edition=PINNED):
    """Put one harness on the box's PATH, past its first-run dialogs and pointed at `model`.

    Nothing is written to the box's config: it has to find the harness by itself.
    """
    use(box, kind, edition)
    use(box, "node", PINNED)
    box.env["PATH"] = f"{box.root / 'programs'}:{box.env['PATH']}"
    setup = registry.harness(kind).scripted(model.url)
    box.env |= {**model.confinement, **setup.env}
    prepare = {"claude": _prepare_claude, "pi": _prepare_pi, "codex": _prepare_codex}
    prepare.get(kind, _write_home)(box, setup.files)


def trust(box, *directories):
    """Answer Claude's trust dialog ahead of time, as its owner would have once."""
    file = box.home / ".claude.json"
    state = json.loads(file.read_text())
    for directory in directories:
        state["projects"][str(Path(directory).resolve())] = {"hasTrustDialogAccepted": True}
    write_json(file, state)


def add_pi_extension(box, code):
    """Give the box's owner an extension of their own."""
    file = box.home / ".pi" / "agent" / "extensions" / "theirs.ts"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"export default function (pi) {{ {code} }}")


def configure_codex(box, **settings):
    """Add to the Codex settings of the box's owner."""
    file = box.home / ".codex" / "config.toml"
    file.write_text(tomlkit.dumps(tomllib.loads(file.read_text()) | settings))


def trust_in_codex(box, directory):
    configure_codex(box, projects={str(Path(directory).resolve()): {"trust_level": "trusted"}})


def trust_codex_hooks(box):
    """As the box's owner does with `/hooks`."""
    ask = (
        "import asyncio, json; from pdx.harness.codex.running.server import started\n"
        "async def main():\n"
        "    async with started('codex', [], 1 << 20) as it:\n"
        "        print(json.dumps(await it.ask('hooks/list')))\n"
        "asyncio.run(main())"
    )
    (found,) = json.loads(box.run(getattr(box, "python", sys.executable), "-c", ask).stdout)["data"]
    state = {each["key"]: {"trusted_hash": each["currentHash"]} for each in found["hooks"]}
    configure_codex(box, hooks={"state": state})


def write_json(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


def _prepare_claude(box, files):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
        "projects": {},
    }
    write_json(box.home / ".claude.json", state)
    trust(box, box.paths.data)


def _prepare_codex(box, files):
    for name, content in files.items():
        (box.home / name).parent.mkdir(exist_ok=True)
        # Or it takes an Enter that follows quick keys for part of a paste.
        (box.home / name).write_text(f"disable_paste_burst = true\n{content}")


def _prepare_pi(box, files):
    files[".pi/agent/models.json"]["providers"]["scripted"]["models"][0]["cost"] = PI_PRICES
    files[".pi/agent/settings.json"]["retry"] = {"baseDelayMs": 50}
    _write_home(box, files)


def _write_home(box, files):
    for name, content in files.items():
        write_json(box.home / name, content)
