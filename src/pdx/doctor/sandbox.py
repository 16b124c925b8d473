"""The sandbox: that one really starts, and that what config shows in it is there."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.sandbox import Sandbox
from pdx.doctor.check import Check
from pdx.domain.roles import HOPE

_GIT_DIRS = (".git", "*/.git")


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    settings = config.section(Sandbox)
    if not (settings.enabled or config.paths.has_lent_worktrees()):
        if settings.model_fields_set and "enabled" not in settings.model_fields_set:
            fix = "Set `enabled` to true or false under [sandbox] in supervisor.toml."
            yield Check("sandbox", "warn", "It has settings, but is off: nothing is confined.", fix)
        return
    from pdx.sandbox import availability
    from pdx.sandbox.errors import Unavailable

    try:
        maker = availability.try_one(config, env)
    except Unavailable as why:
        yield Check("sandbox", "fail", f"{why.cause} All that it would confine waits.", why.fix)
        return
    except OSError as error:
        fix = f"Check the owner and the permissions of {config.paths.data}."
        yield Check("sandbox", "fail", f"Cannot write {error.filename}: {error.strerror}.", fix)
        return
    if not settings.enabled:
        yield Check("sandbox", "ok", "It is off, but for worktrees that confined code has written.")
        return
    named = ("headless runs",) if settings.roles is None else settings.roles
    roles = [each for each in named if each != HOPE]
    network = "is open" if settings.network == "open" else "reaches only the provider and `hosts`"
    whom = ", ".join([*roles, "set-ups and checks"])
    yield Check("sandbox", "ok", f"{maker} started one. It confines {whom}. The network {network}.")
    if settings.hosts and settings.network == "open":
        fix = 'Set `network = "model"` under [sandbox] in supervisor.toml, or remove `hosts`.'
        yield Check("sandbox hosts", "warn", "`hosts` limits nothing on an open network.", fix)
    if exposed := _run_outside(config, env):
        detail = f"Confined code can change what runs as you outside: {', '.join(exposed[:3])}."
        fix = "Name narrower folders in `write` under [sandbox] in supervisor.toml."
        yield Check("sandbox writes", "warn", detail, fix)
    # A misspelt one shows nothing, or leaves in view what it should hide.
    listed = (*settings.read, *settings.hide)
    if missing := [each for each in listed if not os.path.lexists(os.path.expanduser(each))]:
        fix = "Correct `read` and `hide` under [sandbox] in supervisor.toml."
        yield Check("sandbox paths", "warn", f"Nothing is at {', '.join(missing)}.", fix)


def _run_outside(config: Config, env: Mapping[str, str]) -> list[str]:
    """The shell's start-up files, the toolchains and the git dirs that `write` lays open."""
    from pdx.sandbox import policy

    none = config.paths.sandbox / "none"
    usual = policy.build(config, env, cwd=none, scratch=none, cache=none)
    written = [each for each in usual.write if each != none]
    places = [usual.home, *map(Path, filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))]
    places += [each for each in usual.read if each != none]
    places += [repo for each in written for name in _GIT_DIRS for repo in each.glob(name)]
    listed = {policy.place(each, usual.home) for each in config.section(Sandbox).read}
    found = (each for each in dict.fromkeys(places) if each not in listed)
    return [str(each) for each in found if usual.access(each) == "write"]
