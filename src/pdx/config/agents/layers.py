"""From agents.toml to the ordered list of changes that it stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pdx.config.agents.changes import ARGV, USE, Change
from pdx.config.agents.schema import AgentsFile, Layer, ListEdit, RuleTable, Selection
from pdx.config.files import spellings
from pdx.config.files.reader import Reader
from pdx.config.files.toml_file import TomlFile
from pdx.config.files.toml_lines import Key
from pdx.domain.text import nearest

HOOK = "tmux_post_create_hook"


def list_changes(file: TomlFile, at: Key, key: str, edit: ListEdit | None) -> Iterator[Change]:
    if edit is None:
        return
    if edit.replace is not None:
        yield Change(key, "replace", edit.replace, file.where(at))
    if edit.remove:
        yield Change(key, "remove", edit.remove, file.where((*at, "remove")))
    if edit.add:
        yield Change(key, "add", edit.add, file.where((*at, "add")))


class Layers:
    def __init__(self, reader: Reader, file: TomlFile, roles: list[str]) -> None:
        self._reader = reader
        self._file = file
        self._roles = roles

    def changes(
        self, written: AgentsFile, tiers: Mapping[str, str] | None = None
    ) -> Iterator[Change]:
        """The top level, each role's tier, its table, then the rules in the order of the file."""
        yield from self._layer((), written)
        for name, tier in (tiers or {}).items():
            if model := getattr(written.models, tier):
                source = self._file.where(("models", tier))
                yield Change("harness.model", "set", [model], source, role=name)
        for name, table in written.agents.items():
            yield from (replace(c, role=name) for c in self._layer(("agents", name), table))
            if hook := table.tmux_post_create_hook:
                at = ("agents", name, HOOK)
                program = self._reader.spelt(self._file, at, spellings.program, hook)
                yield Change(HOOK, "set", [program], self._file.where(at), role=name)
        for index, rule in enumerate(written.rules):
            yield from self._rule(index, rule)

    def _rule(self, index: int, rule: RuleTable) -> Iterator[Change]:
        at: Key = ("rules", index)
        tests: dict[str, Any] = {"rule": index + 1, "scope_kind": rule.scope_kind}
        for name, meaning in (("path", spellings.located), ("path_glob", spellings.glob)):
            if written := getattr(rule, name):
                tests[name] = self._reader.spelt(self._file, (*at, name), meaning, written)
        if rule.agent is not None:
            self._require_role((*at, "agent"), rule.agent)
        yield from (replace(c, role=rule.agent, **tests) for c in self._selection(at, rule))
        for name, layer in rule.agents.items():
            self._require_role((*at, "agents", name), name)
            changes = list(self._layer((*at, "agents", name), layer))
            if rule.agent in (None, name):
                yield from (replace(change, role=name, **tests) for change in changes)

    def _require_role(self, at: Key, name: str) -> None:
        if name not in self._roles:
            hint = nearest(name, self._roles)
            raise self._file.error(at, f"names {name!r}, which is no role with settings. {hint}")

    def _selection(self, at: Key, table: Selection) -> Iterator[Change]:
        for key in Selection.model_fields:
            yield from list_changes(self._file, (*at, key), key, getattr(table, key))

    def _layer(self, at: Key, table: Layer) -> Iterator[Change]:
        yield from self._selection(at, table)
        if table.browser is not None:
            source = self._file.where((*at, "browser"))
            yield Change("browser", "set", [str(table.browser).lower()], source)
        at, harness = (*at, "harness"), table.harness
        for name in ("kind", "model", "system_prompt_mode"):
            if (value := getattr(harness, name)) is not None:
                yield Change(f"harness.{name}", "set", [value], self._file.where((*at, name)))
        if harness.use:
            yield Change(USE, "replace", harness.use, self._file.where((*at, "use")))
        for name in ("tools", "extra_tools"):
            edit = getattr(harness, name)
            yield from list_changes(self._file, (*at, name), f"harness.{name}", edit)
        if (argv := harness.argv) is not None:
            at = (*at, "argv")
            written = argv.add if argv.replace is None else argv.replace
            items = self._reader.spelt(self._file, at, spellings.expand_argv, written)
            source = self._file.where(at)
            yield Change(ARGV, "add" if argv.replace is None else "replace", items, source)
