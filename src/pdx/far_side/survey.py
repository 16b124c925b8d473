"""What this machine has of all that a box's work needs, for `pdx host check`."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdx.doctor import browser, harnesses, programs, sandbox, state
from pdx.doctor.check import Check
from pdx.domain.harnesses import Declaration
from pdx.far_side.request import Request
from pdx.harness import registry
from pdx.harness.homes.plan import home_of, small_file
from pdx.harness.protocol import Setting


def look(request: Request) -> list[dict[str, Any]]:
    return [vars(check) for check in _checks(request)]


def _checks(request: Request) -> Iterator[Check]:
    needs, env, is_pod = request.args, request.side.env, request.side.is_sandbox
    table = f"[hosts.{needs['host']}]"
    elsewhere = f"If it is installed, add its folder to `path` in {table}."
    install = "Add it to the image." if is_pod else f"Install it there. {elsewhere}"

    def there(check: Check) -> Check:
        """The doctor's fixes are for the machine that it runs on."""
        if not check.fix:
            return check
        if check.status == "fail" and "is not on PATH" in check.detail and not is_pod:
            return replace(check, fix=f"{elsewhere} If not, on the host: {_lowered(check.fix)}")
        where = "In the image" if is_pod else "On the host"
        return replace(check, fix=f"{where}: {_lowered(check.fix)}")

    yield Check("python", "ok", f"Python {platform.python_version()} at {sys.executable}.")
    yield there(programs.one("git", env))
    yield _program("bash", "bash", "the agents' commands", env, install)
    if needs["interactive"]:
        tmux = there(programs.one("tmux", env))
        yield replace(tmux, detail=f"{tmux.detail[:-1]} (for {needs['interactive']}).")
    for kind, users in needs["kinds"].items():
        if not kind:
            detail = f"The box has no harness of its own, so it cannot choose one for {users}."
            yield Check("harness", "fail", detail, "Set `harness.kind` in agents.toml.")
            continue
        yield there(harnesses.one(kind, users, env))
        yield _login(registry.declaration(kind), env, table, is_pod)
    for use in needs["uses"]:
        setting = replace(Setting(**use["setting"]), in_pod=is_pod)
        setting = replace(setting, confined=setting.confined and not is_pod)
        yield from harnesses.obstacles(use["kind"], setting, {**env, **use["env"]})
    for program, users in needs["programs"].items():
        yield _program("program", program, users, env, install)
    if needs.get("browser"):
        yield there(browser.installed(env))
    if needs["sandbox"] and not is_pod:
        yield from map(there, sandbox.checks(request.config, env))
    disk = state.disk(request.paths)
    more = "Give the pod more room." if is_pod else f"Free some, or change `directory` in {table}."
    yield Check("directory", disk.status, f"{request.paths.data}: {disk.detail}", disk.fix and more)


def _lowered(sentence: str) -> str:
    return re.sub(
        r"^Run: |^[A-Z](?=[a-z]+ )", lambda it: it[0].lower().replace("run: ", ""), sentence
    )


def _program(name: str, program: str, users: str, env: Mapping[str, str], fix: str) -> Check:
    if found := shutil.which(program, path=env.get("PATH")):
        return Check(name, "ok", f"{found} (for {users}).")
    return Check(name, "fail", f"{program} is missing, or is not executable (for {users}).", fix)


def _login(harness: Declaration, env: Mapping[str, str], table: str, is_pod: bool) -> Check:
    """That one is there. Only the provider could say that it holds."""
    program, variables = harness.program, harness.variables
    for name in sorted(env):
        if env[name] and any(re.fullmatch(each, name) for each in variables.logins):
            return Check("login", "ok", f"{program} has {name}.")
    for name, mark in harness.files.logins:
        if re.search(mark.encode(), small_file(file := _file(harness, name, env))):
            return Check("login", "ok", f"{program} has a login or a key in {file}.")
    key = variables.api_keys[0] if variables.api_keys else "its key"
    fix = f"Run {program} there once and log in, or name {key} in `variables` in {table}."
    if is_pod:
        fix = f"Put {key} in a Secret, and name that in `secrets` in {table}."
    return Check("login", "fail", f"{program} has no login and no key there.", fix)


def _file(harness: Declaration, name: str, env: Mapping[str, str]) -> Path:
    for variable, folder in harness.files.moved_by:
        if moved := env.get(variable):
            return Path(os.path.expanduser(moved), name.removeprefix(f"{folder}/"))
    return home_of(env) / name


OPERATIONS = {"look": look}
