"""Whether a box has Doubt, or the curator. One that does not ask for her is as it was without."""

from typing import Any

from pdx.config.agents.schema import AgentsFile
from pdx.config.files.toml_file import TomlFile
from pdx.domain.roles import CURATE, CURATOR, DOUBT, VERIFY


def is_wanted(file: TomlFile, written: AgentsFile, tables: dict[str, Any]) -> bool:
    """`tables` are those of supervisor.toml. A role of the person's own keeps its name and work."""
    landing = tables.get("landing", {})
    is_on = any(each.get("verify") for each in (landing, *landing.get("repos", {}).values()))
    switch = ("verify", "landing", "Doubt")
    return _has(file, written, tables, DOUBT, VERIFY, switch if is_on else None)


def wants_curator(file: TomlFile, written: AgentsFile, tables: dict[str, Any]) -> bool:
    is_on = tables.get("curator", {}).get("enabled")
    switch = ("enabled", "curator", "the curator")
    return _has(file, written, tables, CURATOR, CURATE, switch if is_on else None)


def _has(
    file: TomlFile,
    written: AgentsFile,
    tables: dict[str, Any],
    role: str,
    capability: str,
    switch: tuple[str, str, str] | None,
) -> bool:
    """`switch` is the key that has turned her on, its table, and what she is called."""
    for name, own in written.agents.items():
        if own.claims is None or (name != role and capability not in own.claims):
            continue
        if switch:
            key, table, who = switch
            what = "role" if name == role else "capability"
            raise file.error(
                ("agents", name, "claims"),
                f"makes a {what} of your own called {role if name == role else capability!r}, and "
                f"`{key}` under [{table}] in supervisor.toml needs that name for {who}. "
                f"Give your {what} another name, or turn `{key}` off.",
            )
        return False
    # Her settings stay valid while she is off.
    lists = (tables.get("sandbox", {}), *tables.get("hosts", {}).values())
    named = [
        *written.agents,
        *(name for rule in written.rules for name in (rule.agent, *rule.agents)),
        *(name for table in lists for name in table.get("roles", ())),
    ]
    return switch is not None or role in named
