"""What a role with `browser = true` needs on this machine."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from pdx.config.load import Config
from pdx.doctor.check import Check
from pdx.doctor.harnesses import of_role
from pdx.domain.errors import PdxError
from pdx.domain.records import GLOBAL, Scope
from pdx.harness import registry
from pdx.harness.browser import programs
from pdx.harness.launch import NO_BROWSER


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    if not any(
        each.key == "browser" and each.items == ["true"] for each in config.settings.changes
    ):
        return
    try:
        found = programs.find(env)
        yield Check("browser", "ok", f"{found.browser}, through {found.server}.")
    except programs.Lacking as error:
        yield Check("browser", "fail", error.cause, error.fix)
    for role in config.settings.brains:
        # The check of its harness reports a role whose settings are at fault.
        with suppress(PdxError):
            agent = config.agent(role, Scope(GLOBAL, "global"), config.paths.data)
            for choice in of_role(config, agent, env) if agent.browser else ():
                if choice.kind and not registry.declaration(choice.kind).gated:
                    fix = f"Give {role} another harness, or `browser = false`."
                    yield Check("browser", "warn", NO_BROWSER.format(role, choice.name), fix)
