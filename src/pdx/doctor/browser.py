"""What a role with `browser = true` needs on this machine."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from pdx.config.load import Config
from pdx.doctor.check import Check
from pdx.doctor.harnesses import always_elsewhere, of_role
from pdx.domain.errors import PdxError
from pdx.domain.records import GLOBAL, Scope
from pdx.harness import registry
from pdx.harness.browser import programs
from pdx.harness.launch import NO_BROWSER


def installed(env: Mapping[str, str]) -> Check:
    try:
        found = programs.find(env)
    except programs.Lacking as error:
        return Check("browser", "fail", error.cause, error.fix)
    return Check("browser", "ok", f"{found.browser}, through {found.server}.")


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    roles = [
        role
        for role, brain in config.settings.brains.items()
        for each in config.settings.changes
        if (each.key, each.items) == ("browser", ["true"])
        and each.role in (None, role)
        and not brain.module
    ]
    if not all(always_elsewhere(config, role) for role in roles):
        yield installed(env)
    for role in dict.fromkeys(roles):
        # The check of its harness reports a role whose settings are at fault.
        with suppress(PdxError):
            agent = config.agent(role, Scope(GLOBAL, "global"), config.paths.data)
            for choice in of_role(config, agent, env) if agent.browser else ():
                if choice.kind and not registry.declaration(choice.kind).gated:
                    fix = f"Give {role} another harness, or `browser = false`."
                    yield Check("browser", "warn", NO_BROWSER.format(role, choice.name), fix)
