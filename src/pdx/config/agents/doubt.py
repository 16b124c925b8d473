"""Whether a box has Doubt. One that does not ask for her is as it was before she existed."""

from typing import Any

from pdx.config.agents.schema import AgentsFile
from pdx.config.files.toml_file import TomlFile
from pdx.domain.roles import DOUBT, VERIFY


def is_wanted(file: TomlFile, written: AgentsFile, tables: dict[str, Any]) -> bool:
    """`tables` are those of supervisor.toml. A role of the person's own keeps its name and work."""
    landing = tables.get("landing", {})
    is_on = any(each.get("verify") for each in (landing, *landing.get("repos", {}).values()))
    for name, own in written.agents.items():
        if own.claims is None or (name != DOUBT and VERIFY not in own.claims):
            continue
        if is_on:
            what = "role" if name == DOUBT else "capability"
            raise file.error(
                ("agents", name, "claims"),
                f"makes a {what} of your own called {DOUBT if name == DOUBT else VERIFY!r}, and "
                "`verify` under [landing] in supervisor.toml needs that name for Doubt. "
                f"Give your {what} another name, or turn `verify` off.",
            )
        return False
    # Her settings stay valid while `verify` is off.
    lists = (tables.get("sandbox", {}), *tables.get("hosts", {}).values())
    named = [
        *written.agents,
        *(name for rule in written.rules for name in (rule.agent, *rule.agents)),
        *(name for table in lists for name in table.get("roles", ())),
    ]
    return is_on or DOUBT in named
