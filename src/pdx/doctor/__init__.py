"""Checks the set-up, and names the fix for each fault. No check calls a real model."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from pdx.config.load import effective, load
from pdx.doctor import (
    browser,
    forges,
    harnesses,
    local,
    local_only,
    outreach,
    programs,
    repos,
    sandbox,
    state,
)
from pdx.doctor.check import Check
from pdx.domain.errors import ConfigError
from pdx.system.paths import Paths


def examine(
    paths: Paths,
    env: Mapping[str, str],
    ping: Callable[[], bool],
    prove: bool = False,
    reference: Mapping[str, str] = {},
) -> Iterator[Check]:
    """`reference` has the usage lines that prompts quote."""
    yield from programs.tools(env, paths)
    yield from _config_and_harnesses(paths, env, prove, reference)
    yield harnesses.billing(env)
    checks: dict[str, Callable[[Paths], Check]] = {
        "data dir": state.data_dir,
        "database": state.database,
        "disk": state.disk,
        "daemon": partial(state.daemon, answers=ping),
    }
    for name, check in checks.items():
        try:
            yield check(paths)
        except OSError as error:
            detail = f"Cannot look at {error.filename}: {error.strerror}."
            fix = f"Check the owner and the permissions of {paths.data} and what it holds."
            yield Check(name, "fail", detail, fix)


def _config_and_harnesses(
    paths: Paths, env: Mapping[str, str], prove: bool, reference: Mapping[str, str]
) -> Iterator[Check]:
    try:
        config = load(paths)
        yield Check("config", "ok", f"{paths.user} is valid.")
    except ConfigError as error:
        fix = f"Correct it; {paths.user / 'PANDORA.md'} has every key."
        yield Check("config", "fail", error.message, fix)
        try:
            config = effective(paths)
        except ConfigError:
            detail = "Not checked, since the config that chooses it cannot be read."
            yield Check("harness", "warn", detail, "Correct the config, then run: pdx doctor")
            return
    yield from harnesses.harnesses(config, env, prove)
    yield from browser.checks(config, env)
    yield from local.checks(config, env, reference)
    yield from local_only.checks(config, env)
    yield from programs.wakes(config, env)
    yield from sandbox.checks(config, env)
    yield from outreach.checks(config, env)
    yield from repos.checks(config)
    yield from forges.checks(config, repos.directories(config))
    if config.settings.tables.get("hosts"):
        from pdx.doctor import hosts

        yield from hosts.checks(config, env)
