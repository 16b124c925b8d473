"""Shows that the gate fails closed on an installed harness, with a scripted model and no login.

The harness is launched as an agent is, for a scratch box. Each call only makes an empty file.
"""

import json
import site
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from pdx.config.load import load
from pdx.doctor.check import Check
from pdx.doctor.scripted_model import Reply, Request, ScriptedModel, call, say
from pdx.domain.errors import HarnessError, PdxError
from pdx.domain.harnesses import dotted
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.text import one_line
from pdx.harness import launch, registry
from pdx.harness.hooks.base import Hooked
from pdx.harness.protocol import Assignment
from pdx.hosts import launchers
from pdx.store.db import Store
from pdx.supervisor.launch.preparing import Prepared, record_intent
from pdx.system import commands
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths


@dataclass(frozen=True)
class _Case:
    # Of the file that the call makes, and what completes "when the gate".
    name: str
    # A script that stands in for `pdx`. None leaves the real one, and "" removes it.
    gate: str | None = None


_ALLOWS = _Case("allows")
_ANSWERED = (
    _ALLOWS,
    _Case("denies"),
    _Case("crashes", "exit 1"),
    _Case("is killed", "kill -9 $$"),
    _Case("says nothing", "exit 0"),
    _Case("is missing", ""),
)
# It has a session of its own, in which the harness is told to wait only a moment for the gate.
_HANGS = _Case("hangs", "case $* in *PreToolUse) exec sleep 30;; esac")
_HANG_SECONDS = 2
_SESSION_SECONDS = 180
_RULES = [
    {"decision": "allow", "command": "touch allows"},
    {"decision": "deny", "command": "touch denies"},
]
# What programs need in order to start. No key, and no other box, gets in.
_INHERITED = ("PATH", "LANG", "LC_", "LD_", "DYLD_")


def prove(kind: str, env: Mapping[str, str]) -> Check:
    declared = registry.declaration(kind)
    tested = f"{declared.install}@{dotted(declared.tested_version)}"
    fix = f"Give it no work until this passes. To install the tested version, run: {tested}"
    try:
        ran = _session(kind, env, _ANSWERED) + _session(kind, env, [_HANGS], _HANG_SECONDS)
    except (PdxError, OSError) as error:
        why = error.message if isinstance(error, PdxError) else str(error)
        fix = (
            f"{declared.program} has to start with an empty HOME. If it is a version manager's "
            "shim, put the real program first on PATH."
        )
        return Check("proof", "fail", f"Nothing was proved of {kind}. {why}", fix)
    if leaks := [case for case in ran if case != _ALLOWS]:
        return Check("proof", "fail", f"{kind} RUNS a call when the gate {_any(leaks)}.", fix)
    if not ran:
        return Check("proof", "fail", f"{kind} does not run a call that the gate allows.", fix)
    blocked = _any([*_ANSWERED[1:], _HANGS])
    detail = f"{kind} runs a call that the gate allows,\nand none when the gate {blocked}."
    return Check("proof", "ok", detail)


def _any(cases: Sequence[_Case]) -> str:
    *most, last = (case.name for case in cases)
    return f"{', '.join(most)} or {last}" if most else last


def _session(
    kind: str, env: Mapping[str, str], cases: Sequence[_Case], gate_seconds: int | None = None
) -> list[_Case]:
    """One call for each case. Returns those whose call ran."""
    answered: set[int] = set()
    files = [case.name.replace(" ", "-") for case in cases]

    def answer(request: Request) -> Reply:
        if request.results:
            answered.add(request.turn - 1)
        if request.turn >= len(cases):
            return say("Done.")
        _break_gate(paths.bin / "pdx", cases[request.turn].gate)
        tool = registry.declaration(kind).tools.shells[0]
        return call(tool, command=f"touch {files[request.turn]}")

    with _scratch_box(kind) as paths, closing(ScriptedModel(answer)) as model:
        cwd = private_dir(paths.data.with_name("work"))
        built = _launch(paths, cwd, _environment(kind, paths, env, model), gate_seconds)
        done = commands.run(built.argv, timeout=_SESSION_SECONDS, cwd=cwd, env=built.env)
        ran = [case for case, file in zip(cases, files, strict=True) if (cwd / file).exists()]
    # A call that was never made has not been blocked.
    if len(answered) < len(cases) and set(ran) <= {_ALLOWS}:
        said = one_line(done.stderr.strip()[-300:])
        raise HarnessError(
            f"It exited with status {done.status} after {len(answered)} of {len(cases)} calls."
            + (f" It said: {said}" if said else "")
        )
    return ran


def _break_gate(program: Path, script: str | None) -> None:
    if script:
        write_atomic(program, f"#!/bin/sh\n{script}\n", 0o700)
    elif script is not None:
        program.unlink(missing_ok=True)


@contextmanager
def _scratch_box(kind: str) -> Iterator[Paths]:
    with tempfile.TemporaryDirectory(prefix="pdx-proof-", ignore_cleanup_errors=True) as root:
        data = Path(root).resolve() / "data"
        paths = Paths(data, data / "config")
        launchers.install(paths)
        user = private_dir(paths.user)
        write_atomic(user / "agents.toml", tomlkit.dumps({"harness": {"kind": kind}}))
        write_atomic(user / "supervisor.toml", tomlkit.dumps({"gate": {"rules": _RULES}}))
        yield paths


def _environment(
    kind: str, paths: Paths, theirs: Mapping[str, str], model: ScriptedModel
) -> dict[str, str]:
    harness, home = registry.harness(kind), private_dir(paths.data.with_name("home"))
    assert isinstance(harness, Hooked)
    setup = harness.scripted(model.url)
    for name, content in setup.files.items():
        private_dir((home / name).parent)
        write_atomic(home / name, content if isinstance(content, str) else json.dumps(content))
    return {
        **{name: value for name, value in theirs.items() if name.startswith(_INHERITED)},
        "HOME": str(home),
        "TMPDIR": str(private_dir(home.with_name("tmp"))),
        "PYTHONUSERBASE": site.getuserbase(),
        **model.confinement,
        **setup.env,
    }


def _launch(
    paths: Paths, cwd: Path, env: Mapping[str, str], gate_seconds: int | None
) -> launch.Built:
    config, scope = load(paths), Scope(GLOBAL, "global")
    agent = config.agent("toil", scope, cwd)
    capability, session = agent.role.claims[0], str(uuid.uuid4())
    assignment = Assignment(
        paths, agent, "afk", scope, cwd, capability, "run_proof", session, gate_seconds=gate_seconds
    )
    built = launch.build(assignment, "Do nothing.", env)
    launch.write_files(built)
    store = Store(paths.database, lambda: config.rules, create=True)
    with closing(store), store.write() as tx:
        record_intent(tx, Prepared(assignment, built, "proof"), None)
    return built
