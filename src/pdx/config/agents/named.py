"""The tables under [harnesses], and the lists that name them."""

from collections.abc import Iterable, Mapping
from typing import Any

from pdx.config.agents import locality
from pdx.config.agents.agent import NamedHarness
from pdx.config.agents.changes import USE, Change
from pdx.config.agents.schema import AgentsFile, NamedHarnessTable
from pdx.config.files import spellings
from pdx.config.files.reader import Reader
from pdx.config.files.toml_file import TomlFile
from pdx.config.harnesses import declared
from pdx.domain.errors import ConfigError
from pdx.domain.text import nearest


def harnesses(reader: Reader, file: TomlFile, written: AgentsFile) -> dict[str, NamedHarness]:
    return {name: _one(reader, file, name, table) for name, table in written.harnesses.items()}


def refuse_name_as_kind(file: TomlFile) -> None:
    """Before the schema, which would only say that there is no such kind."""
    tables = file.data.get("harnesses")
    for key in file.keys_written if isinstance(tables, dict) else ():
        if key[-2:] == ("harness", "kind") and key[0] != "harnesses":
            name: Any = file.data
            for part in key:
                name = name[part]
            if name in list(tables or ()) and name not in declared():
                raise file.error(key, f'names a table, not a kind. Write: use = ["{name}"]')


def check_lists(changes: Iterable[Change], tables: Mapping[str, NamedHarness]) -> None:
    known = list(dict.fromkeys([*tables, *declared()]))
    for change in (each for each in changes if each.key == USE):
        for name in change.items:
            if name not in known:
                raise ConfigError(
                    f"{change.source} names {name[:80]!r}, which is neither a kind of harness nor "
                    f"a table under [harnesses]. {nearest(name, known)}"
                )
            if change.items.count(name) > 1:
                raise ConfigError(f"{change.source} names {name!r} twice. Take one out.")


def _one(reader: Reader, file: TomlFile, name: str, table: NamedHarnessTable) -> NamedHarness:
    at = ("harnesses", name)
    if name in declared() and table.kind not in (None, name):
        problem = f"must be {name!r}, since the table has that kind's name. Rename the table."
        raise file.error((*at, "kind"), problem)
    if name not in declared() and not table.kind:
        raise file.error((*at, "kind"), f"is missing. Choose from {', '.join(declared())}.")
    argv = table.argv and reader.spelt(file, (*at, "argv"), spellings.expand_argv, table.argv)
    named = NamedHarness(
        kind=table.kind or name,
        model=table.model,
        tools=None if table.tools is None else tuple(table.tools),
        argv=None if argv is None else tuple(argv),
        local=table.local,
        server=locality.origin(table.server),
        env={
            key: reader.spelt(file, (*at, "env", key), spellings.expand, value)
            for key, value in table.env.items()
        },
    )
    locality.check(file, name, named)
    return named
