"""What a role can be given by name: policy packs, skills, MCP servers and commands."""

from collections.abc import Iterator
from pathlib import Path

import pdx
from pdx.config.agents.agent import McpServer
from pdx.config.agents.changes import Change
from pdx.config.agents.schema import AgentsFile
from pdx.config.files import spellings
from pdx.config.files.reader import Reader
from pdx.config.files.toml_file import TomlFile
from pdx.config.settings import Policy
from pdx.domain.errors import ConfigError
from pdx.domain.text import nearest


def policies(
    reader: Reader, file: TomlFile, written: AgentsFile, changes: list[Change]
) -> dict[str, Policy]:
    """The packs that some layer selects. The files of the others need not exist."""
    selected = _selected(changes, "policy", "policies", list(written.policies))
    packs = {}
    for name, table in written.policies.items():
        key = ("policies", name, "files")
        paths = [reader.spelt(file, key, spellings.text_file, each) for each in table.files]
        if name not in selected:
            continue
        texts = {path: reader.text(path) for path in paths}
        found = {path: text for path, text in texts.items() if text is not None}
        if len(found) < len(texts) and (found or not table.allow_empty):
            missing = next(path for path in texts if path not in found)
            why = " allow_empty lets all files be missing, but not some." * table.allow_empty
            raise file.error(
                key, f"names {missing}, which does not exist.{why} Create it, or take it out."
            )
        packs[name] = Policy([str(path) for path in found], "\n\n".join(found.values()))
    return packs


def mcp_servers(
    reader: Reader, file: TomlFile, written: AgentsFile, changes: list[Change]
) -> dict[str, McpServer]:
    _selected(changes, "mcp", "mcp_servers", list(written.mcp_servers))
    servers = {}
    for name, table in written.mcp_servers.items():
        key = ("mcp_servers", name)
        command = reader.spelt(file, (*key, "command"), spellings.program, table.command)
        argv = reader.spelt(
            file, (*key, "args"), spellings.expand_argv, [table.command, *table.args]
        )
        servers[name] = McpServer(command, tuple(argv[1:]), table.env)
    return servers


def check_skills(reader: Reader, changes: list[Change]) -> None:
    folder = reader.paths.skills
    for name, change in _named(changes, "skills"):
        manifest = folder / name / "SKILL.md"
        if Path(name).name != name or name == "..":
            raise ConfigError(f"{change.source} names {name!r}. Give a folder name in {folder}.")
        if reader.text(manifest) is None:
            known = sorted(found.parent.name for found in folder.glob("*/SKILL.md"))
            hint = nearest(name, known) or "Create it, or take the name out."
            raise ConfigError(f"{change.source} names {name!r}, but there is no {manifest}. {hint}")


def check_commands(changes: list[Change]) -> None:
    for name, change in _named(changes, "commands"):
        if name not in (known := _commands()):
            hint = nearest(name, known) or 'Give its whole name, such as "pithos task inspect".'
            raise ConfigError(f"{change.source} names {name!r}, which is no command. {hint}")


def _commands() -> list[str]:
    """Found by their files, since config lies under the command line and cannot import it."""
    root = Path(pdx.__file__).with_name("cli")
    files = (file for tool in ("pithos", "pdx") for file in (root / tool).rglob("[!_]*.py"))
    names = (" ".join(file.relative_to(root).with_suffix("").parts) for file in files)
    return sorted(name.removesuffix("_").replace("_", "-") for name in names)


def _named(changes: list[Change], key: str) -> Iterator[tuple[str, Change]]:
    return ((item, change) for change in changes if change.key == key for item in change.items)


def _selected(changes: list[Change], key: str, table: str, declared: list[str]) -> set[str]:
    for name, change in _named(changes, key):
        if name not in declared:
            hint = nearest(name, declared) or f"Declare it as [{table}.{name}]."
            raise ConfigError(f"{change.source} names {name!r}, which is not declared. {hint}")
    return {name for name, _ in _named(changes, key)}
