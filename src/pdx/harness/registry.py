"""Which harnesses there are, and which one a role gets."""

import shutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from pdx.config.agents.agent import HarnessChoice
from pdx.domain.errors import HarnessError
from pdx.domain.text import nearest
from pdx.harness.protocol import Harness

# Imported when first asked for, since a hook runs before every tool call and needs only one.
_KINDS = {
    "claude": ("pdx.harness.claude", "Claude"),
    "pi": ("pdx.harness.pi", "Pi"),
    "command": ("pdx.harness.command", "Command"),
    "fagent": ("pdx.harness.command", "Fagent"),
}
# In order of preference. Each kind is also its program's name.
INSTALL = {
    "claude": "npm install -g @anthropic-ai/claude-code",
    "pi": "npm install -g @earendil-works/pi-coding-agent",
}


@cache
def harness(kind: str) -> Harness:
    if kind not in _KINDS:
        raise HarnessError(f"There is no harness kind {kind!r}. {nearest(kind, list(_KINDS))}")
    module, name = _KINDS[kind]
    found: Harness = getattr(import_module(module), name)()
    return found


def choose(choice: HarnessChoice, env: Mapping[str, str]) -> str:
    """The configured kind, or else the first one that is installed."""
    if choice.kind is not None:
        harness(choice.kind)
        return choice.kind
    for kind in INSTALL:
        if shutil.which(kind, path=env.get("PATH")):
            return kind
    raise HarnessError(
        f"Neither claude nor pi is on PATH. Install one (`{INSTALL['claude']}` or "
        f'`{INSTALL["pi"]}`), or set harness.kind = "command" in agents.toml. '
        "`pdx demo` needs neither."
    )
