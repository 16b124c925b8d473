"""Reads the three files and all that they name, and checks all that can be checked up front."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import Field, create_model

from pdx.config.agents import doubt, named, packs
from pdx.config.agents.agent import HarnessChoice, NamedHarness
from pdx.config.agents.changes import ARGV, KIND, USE, Change, check
from pdx.config.agents.layers import Layers
from pdx.config.agents.resolve import require_program
from pdx.config.agents.roster import Roster
from pdx.config.agents.schema import AgentsFile, ArtifactsFile
from pdx.config.files.reader import Reader
from pdx.config.files.toml_file import TomlFile, as_model
from pdx.config.section import Table
from pdx.config.sections import every_section
from pdx.config.sections.hosts import HOST_NAME
from pdx.config.sections.limits import Limits
from pdx.config.settings import Settings
from pdx.domain.launches import ZELLIJ
from pdx.domain.roles import HOPE, ArtifactRule, Rules
from pdx.domain.text import nearest


def read_settings(reader: Reader) -> Settings:
    supervisor = reader.toml("supervisor.toml")
    tables = _supervisor_tables(supervisor)
    limits = as_model(Limits, tables.get(Limits.table, {}))
    reader.limit = limits.config_bytes

    file = reader.toml("agents.toml")
    named.refuse_name_as_kind(file)
    written = file.validate(AgentsFile)
    optional = doubt.is_wanted(file, written, tables), doubt.wants_curator(file, written, tables)
    roster = Roster(reader, file, written, *optional)
    changes = list(Layers(reader, file, roster.prompted).changes(written, roster.tiers))
    policies = packs.policies(reader, file, written, changes)
    mcp_servers = packs.mcp_servers(reader, file, written, changes)
    packs.check_skills(reader, changes)
    packs.check_commands(changes)
    harnesses = named.harnesses(reader, file, written)
    named.check_lists(changes, harnesses)
    check(changes, roster.prompted)
    _check_confined_roles(supervisor, tables.get("sandbox", {}).get("roles", ()), roster)
    _check_hosts(supervisor, tables, roster)
    _check_terminal(file, written, tables)
    for role in roster.prompted:
        _check_program(
            [change for change in changes if change.role in (None, role)], role, harnesses
        )

    return Settings(
        rules=Rules(
            roster.roles,
            roster.scope_kinds,
            max_body_bytes=limits.body_bytes,
            max_queued_intake=limits.queued_intake,
            max_chain_depth=limits.chain_depth,
            max_chain_tasks=limits.chain_tasks,
            max_task_images=limits.task_images,
            max_title_chars=limits.title_chars,
            local_only=_local_only(supervisor, tables.get("landing", {})),
        ),
        brains=roster.brains,
        changes=changes,
        policies=policies,
        mcp_servers=mcp_servers,
        artifact_rules=_artifact_rules(reader.toml("artifacts.toml"), roster),
        tables=tables,
        harnesses=harnesses,
    )


def _supervisor_tables(file: TomlFile) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: (section, Field(default_factory=section)) for name, section in every_section().items()
    }
    file.validate(create_model("SupervisorFile", __base__=Table, **fields))
    tables: dict[str, Any] = json.loads(json.dumps(file.data, default=str))
    return tables


def _local_only(file: TomlFile, landing: dict[str, Any]) -> dict[str, bool]:
    if landing.get("local_only"):
        raise file.error(
            ("landing", "local_only"),
            "needs a place, whose files the box can keep from cloud models. Move it under a "
            'repo or a folder of repos, such as [landing.repos."~/src"].',
        )
    repos = landing.get("repos", {})
    return {at: each["local_only"] for at, each in repos.items() if "local_only" in each}


def _check_confined_roles(file: TomlFile, names: list[str], roster: Roster) -> None:
    """A misspelt one would leave the role unconfined."""
    for name in names:
        if name not in (*roster.prompted, HOPE):
            problem = f"names {name!r}, which is not a role. {nearest(name, roster.prompted)}"
            raise file.error(("sandbox", "roles"), problem)


def _check_hosts(file: TomlFile, tables: dict[str, Any], roster: Roster) -> None:
    for name, host in tables.get("hosts", {}).items():
        if not HOST_NAME.fullmatch(name):
            problem = (
                "needs a name of up to 32 small letters, digits, - and _, as in [hosts.build]."
            )
            raise file.error(("hosts", name), problem)
        for role in host.get("roles", ()):
            if role not in (*roster.prompted, HOPE):
                problem = f"which is not a role. {nearest(role, roster.prompted)}"
            elif roster.roles[role].resident or roster.roles[role].curates:
                problem = "who always stays with the box. Remove her."
            elif roster.roles[role].mode == "hitl" and host["kind"] == "kubernetes":
                problem = "which is interactive, and a pod has no terminal. Use a host over SSH."
            else:
                continue
            raise file.error(("hosts", name, "roles"), f"names {role!r}, {problem}")
        sandbox = tables.get("sandbox", {})
        is_walled = sandbox.get("enabled") and sandbox.get("network") == "model"
        if is_walled and host["kind"] == "kubernetes" and not host.get("network_policy"):
            raise file.error(
                ("hosts", name),
                'cannot keep to sandbox.network = "model", since only the cluster can limit a '
                "pod's network. Give its pods a NetworkPolicy, then add: network_policy = true",
            )


def _check_terminal(file: TomlFile, written: AgentsFile, tables: dict[str, Any]) -> None:
    if tables.get("supervisor", {}).get("terminal") == ZELLIJ:
        for name, table in written.agents.items():
            if table.tmux_post_create_hook:
                raise file.error(
                    ("agents", name, "tmux_post_create_hook"),
                    'needs a tmux session, and supervisor.toml has terminal = "zellij". '
                    "Remove one of the two.",
                )


def _check_program(changes: list[Change], role: str, tables: Mapping[str, NamedHarness]) -> None:
    lists = [change for change in changes if change.key in (KIND, USE)]
    has_argv = any(change.key == ARGV and change.items for change in changes)
    for position, listed in enumerate(lists, 1):
        if any(later.covers(listed) for later in lists[position:]):
            continue
        # The role's own argv is for the first one.
        for name in listed.items[has_argv:]:
            require_program(HarnessChoice().called(name, tables), listed, role)


def _artifact_rules(file: TomlFile, roster: Roster) -> list[ArtifactRule]:
    rules: dict[tuple[str, str], ArtifactRule] = {}
    for index, table in enumerate(file.validate(ArtifactsFile).artifacts):
        roster.require_capability(file, ("artifacts", index, "capability"), table.capability)
        if (table.capability, table.kind) in rules:
            raise file.error(
                ("artifacts", index, "kind"),
                f"repeats {table.kind!r} for {table.capability!r}. Keep one of the two rules.",
            )
        rules[table.capability, table.kind] = ArtifactRule(**table.model_dump())
    return list(rules.values())
