"""Which harnesses there are, and which one a role gets."""

import shutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from pdx.config.agents.agent import HarnessChoice
from pdx.config.harnesses import declared
from pdx.domain.errors import HarnessError
from pdx.domain.harnesses import Declaration
from pdx.domain.text import nearest
from pdx.harness.protocol import Harness, Setting

# The kinds that the box may choose by itself, in order of preference, and how to install each.
INSTALL = {kind: it.install for kind, it in declared().items() if it.program and it.interactive}


def declaration(kind: str) -> Declaration:
    if kind not in declared():
        raise HarnessError(f"There is no harness kind {kind!r}. {nearest(kind, list(declared()))}")
    return declared()[kind]


@cache
def harness(kind: str) -> Harness:
    """Imported when first asked for, since a hook runs before every tool call and needs one."""
    found: Harness = import_module(f"pdx.harness.{declaration(kind).kind}.adapter").HARNESS
    return found


def none_found() -> str:
    *most, last = INSTALL
    return f"None of {', '.join(most)} and {last} is on PATH"


def obstacle(kind: str, setting: Setting, env: Mapping[str, str]) -> str | None:
    if setting.mode == "hitl" and not declaration(kind).interactive:
        return (
            f"The harness {kind} is headless only, and {setting.role} needs a terminal. Under "
            f"[agents.{setting.role}.harness] in agents.toml, choose one of: {', '.join(INSTALL)}."
        )
    return harness(kind).obstacle(setting, env)


def choose(choice: HarnessChoice, env: Mapping[str, str]) -> str:
    """The configured kind, or else the first one that is installed."""
    if choice.kind is not None:
        return declaration(choice.kind).kind
    for kind, each in declared().items():
        if kind in INSTALL and shutil.which(each.program or kind, path=env.get("PATH")):
            return kind
    installs = " or ".join(f"`{command}`" for command in INSTALL.values())
    raise HarnessError(
        f"{none_found()}. Install one ({installs}), "
        'or set harness.kind = "command" in agents.toml. `pdx demo` needs none.'
    )
