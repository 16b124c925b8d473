"""The hooks that a session gives Codex, which skips in silence any that it does not trust."""

import shlex
from pathlib import Path
from typing import Any

from pdx.harness.codex.plan import Plan
from pdx.harness.codex.running import server
from pdx.harness.codex.running.server import Failed, Json, Server
from pdx.harness.codex.settings import flags

_REPORTED = ("UserPromptSubmit", "PostToolUse", "Stop")
# Keeps a request back until the session has ended the turn, or has let it go on.
_HOLD = 'while test -e "$0"; do sleep 0.1; done'
_HOLD_SECONDS = 600


async def trusted_flags(program: str, plan: Plan, halt: Path) -> list[str]:
    """Only Codex knows the digests by which it trusts hooks, so a first server is asked."""
    declared = flags(_declared(plan, halt))
    async with server.started(program, [*plan.flags, *declared], plan.message_bytes) as asked:
        ours = await _ours(asked)
    state = {each["key"]: {"trusted_hash": each["currentHash"], "enabled": True} for each in ours}
    return [*declared, *flags({"hooks.state": state})]


async def require(running: Server, plan: Plan, halt: Path) -> None:
    ours = await _ours(running)
    in_force = [each for each in ours if each["enabled"] and each["trustStatus"] == "trusted"]
    if len(in_force) != len(_declared(plan, halt)):
        raise Failed(
            "Codex would not run the box's hooks, so the gate would not be in place. "
            "Check that no managed setting turns hooks off."
        )


async def _ours(asked: Server) -> list[Json]:
    (listed,) = (await asked.ask("hooks/list"))["data"]
    if not listed["hooks"] and listed["errors"]:
        said = " ".join(each["message"] for each in listed["errors"])
        raise Failed(f"Codex cannot load its settings. Correct this: {said}")
    return [each for each in listed["hooks"] if each["source"] == "sessionFlags"]


def _declared(plan: Plan, halt: Path) -> Json:
    def passing(event: str) -> str:
        return shlex.join(["exec", *plan.hook, str(halt), plan.bash, *plan.box, event])

    hold = shlex.join(["exec", "/bin/sh", "-c", _HOLD, str(halt)])
    return {
        **{f"hooks.{each}": _hook(passing(each), plan.hook_seconds) for each in _REPORTED},
        "hooks.PreToolUse": _hook(passing("PreToolUse"), plan.gate_seconds, onFailure="block"),
        "hooks.PreModelRequest": _hook(hold, _HOLD_SECONDS),
    }


def _hook(command: str, seconds: int, **more: Any) -> list[Json]:
    return [{"hooks": [{"type": "command", "command": command, "timeout": seconds, **more}]}]
