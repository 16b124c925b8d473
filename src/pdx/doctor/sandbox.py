"""The sandbox: that one really starts, and that what config shows in it is there."""

import os
from collections.abc import Iterator, Mapping

from pdx.config.load import Config
from pdx.config.sections.sandbox import Sandbox
from pdx.doctor.check import Check


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    settings = config.section(Sandbox)
    if not settings.enabled:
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
    roles = ["headless runs"] if settings.roles is None else list(settings.roles)
    network = "is open" if settings.network == "open" else "reaches only the provider and `hosts`"
    whom = ", ".join([*roles, "set-ups and checks"])
    yield Check("sandbox", "ok", f"{maker} started one. It confines {whom}. The network {network}.")
    # A misspelt one shows nothing, or leaves in view what it should hide.
    listed = (*settings.read, *settings.hide)
    if missing := [each for each in listed if not os.path.lexists(os.path.expanduser(each))]:
        fix = "Correct `read` and `hide` under [sandbox] in supervisor.toml."
        yield Check("sandbox paths", "warn", f"Nothing is at {', '.join(missing)}.", fix)
