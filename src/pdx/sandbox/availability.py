"""Whether a sandbox can be had here. Only starting one tells."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.sandbox import entering, policy, programs
from pdx.sandbox.errors import Unavailable
from pdx.sandbox.linux import seccomp
from pdx.system import commands

if TYPE_CHECKING:
    from pdx.config.load import Config

OLDEST_BUBBLEWRAP = (0, 6)
_SECONDS = 60
# Each switch that refuses user namespaces, with the value at which it does, and the fix.
_SWITCHES = {
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): (
        "AppArmor keeps user namespaces from it, as on Ubuntu 24.04. To allow them to it alone, "
        "run: echo 'abi <abi/4.0>, profile bwrap {bwrap} flags=(unconfined) {{ userns, }}' | "
        "sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
    ),
    ("kernel/unprivileged_userns_clone", "0"): (
        "User namespaces are off. Run: sudo sysctl kernel.unprivileged_userns_clone=1"
    ),
    ("user/max_user_namespaces", "0"): (
        "User namespaces are off. Run: sudo sysctl user.max_user_namespaces=15000"
    ),
}
_NEEDS = "It needs user namespaces and a /proc of its own, which most containers refuse."
_OTHERWISE = f"{_NEEDS} Allow those, or set `enabled = false` under [sandbox] in supervisor.toml."
_THOUGH_OFF = (
    f"{_NEEDS} It is turned off, but a worktree that confined code has written stays confined. "
    "Allow those, or give up that work with `pdx task drop` and delete its worktree."
)
_SETTINGS = "Put that right, or correct the settings under [sandbox] in supervisor.toml."
_proven: set[tuple[object, ...]] = set()


def require(config: "Config", env: Mapping[str, str], settings: Sandbox | None = None) -> None:
    """Raises `Unavailable`. A good try holds until the settings or one of the programs change."""
    settings = settings or config.section(Sandbox)
    needed = entering.needed_programs(settings.network)
    key = (settings, *((path, os.stat(path).st_ctime_ns) for path in needed))
    if key not in _proven:
        try_one(config, env, settings)
        _proven.add(key)


def try_one(config: "Config", env: Mapping[str, str], settings: Sandbox | None = None) -> str:
    """Start a real one. Returns what made it, such as "bubblewrap 0.9.0"."""
    _proven.clear()
    maker = "sandbox-exec" if sys.platform == "darwin" else _bubblewrap()
    none = config.paths.sandbox / "none"
    usual = policy.build(config, env, cwd=none, scratch=none, cache=none, settings=settings)
    for path in (each for each in usual.write if each != none and not os.path.exists(each)):
        above = next(filter(os.path.lexists, (path, *path.parents)))
        if not (os.path.isdir(above) and os.access(above, os.W_OK)):
            raise Unavailable(f"`write` names {path}, which cannot be made.", _SETTINGS)
    trial = replace(usual, cwd=Path("/"), write=tuple(filter(os.path.exists, usual.write)))
    confined = entering.confine(trial, ["/bin/sh", "-c", ":"], env)
    is_on = (settings or config.section(Sandbox)).enabled
    otherwise = _THOUGH_OFF if not is_on and config.paths.has_lent_worktrees() else _OTHERWISE
    try:
        done = commands.run(confined.argv, timeout=_SECONDS, cwd="/", env=confined.env)
    except ProcessError as error:
        raise Unavailable(f"{maker} did not start one. {error.message}", otherwise) from error
    if done.status:
        said = one_line(done.stderr, 400) or f"exit status {done.status}"
        raise Unavailable(f"{maker} failed: {said.rstrip('.')}.", fix_for(said) or otherwise)
    return maker


def fix_for(said: str, switches: Path = Path("/proc/sys")) -> str | None:
    if not said.startswith("bwrap:") or re.search(r"Can't (bind|find|mkdir|create|make)", said):
        return _SETTINGS
    for (name, refusing), fix in _SWITCHES.items():
        with suppress(OSError):
            if (switches / name).read_text().strip() == refusing:
                return fix.format(bwrap=os.path.realpath(programs.find("bwrap")))
    return None


def _bubblewrap() -> str:
    if not (machine := os.uname().machine).startswith(seccomp.MACHINES):
        fix = "Set `enabled = false` under [sandbox] in supervisor.toml."
        raise Unavailable(f"There is none for {machine} processors.", fix)
    path, again = programs.find("bwrap"), programs.how_to_install("bwrap")
    try:
        said = commands.run([path, "--version"], timeout=_SECONDS).stdout
    except ProcessError as error:
        raise Unavailable(error.message, again) from error
    if not (found := re.match(r"bubblewrap (\d+)\.(\d+)\S*", said)):
        raise Unavailable(f"{path} does not say that it is bubblewrap.", again)
    if (int(found[1]), int(found[2])) < OLDEST_BUBBLEWRAP:
        floor = ".".join(map(str, OLDEST_BUBBLEWRAP))
        raise Unavailable(
            f"{found[0]} at {path} is too old. The sandbox needs {floor} or later.",
            "Install a newer one, from your system's packages or from conda-forge.",
        )
    return found[0]
