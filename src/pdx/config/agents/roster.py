"""Who exists and what each may do: the bundled roles, then the person's own."""

import tomllib
from dataclasses import asdict, replace
from typing import Any

from pdx.config.agents.changes import BUNDLED, DEFAULT, Change, apply
from pdx.config.agents.layers import list_changes
from pdx.config.agents.schema import AgentsFile, RoleTable
from pdx.config.files import spellings
from pdx.config.files.reader import Reader
from pdx.config.files.toml_file import TomlFile
from pdx.config.files.toml_lines import Key
from pdx.config.harnesses import runs_any_program
from pdx.config.settings import Brain
from pdx.domain.roles import CURATOR, DOUBT, ESCALATE, PANDORA, Role, Rules, ScopeKind
from pdx.domain.text import nearest
from pdx.system import bundle


class Roster:
    def __init__(
        self,
        reader: Reader,
        file: TomlFile,
        written: AgentsFile,
        with_doubt: bool = False,
        with_curator: bool = False,
    ) -> None:
        self._reader = reader
        self._file = file
        self._harnesses = written.harnesses
        self._bundled = tomllib.loads(bundle.read("agents.toml"))
        if not with_doubt:
            del self._bundled["agents"][DOUBT]
        if not with_curator:
            del self._bundled["agents"][CURATOR]
        self.roles: dict[str, Role] = {}
        self.brains: dict[str, Brain] = {}
        for name, table in self._bundled["agents"].items():
            self._add_bundled(name, table)
        for name, own in written.agents.items():
            if name in self.roles:
                self._check_bundled(name, own)
            else:
                self._add_own(name, own)
        self._capabilities = Rules(self.roles).capabilities
        for name in self.brains:
            self._adjust(name, written.agents.get(name, RoleTable()))
        self.scope_kinds = self._scope_kinds(written)

    @property
    def prompted(self) -> list[str]:
        """The roles that layers apply to: all but the supervisor's and our own programs."""
        return [name for name, brain in self.brains.items() if brain.module is None]

    @property
    def tiers(self) -> dict[str, str]:
        return {name: self.brains[name].tier for name in self.prompted}

    def _add_bundled(self, name: str, table: dict[str, Any]) -> None:
        template, module = table.pop("template", None), table.pop("module", None)
        needs = {key: table.pop(key) for key in ("toolsets", "tier") if key in table}
        lists = {key: tuple(table[key]) for key in ("claims", "enqueues")}
        self.roles[name] = Role(name, **{**table, **lists})
        if template:
            self.brains[name] = Brain(template, includes=self._bundled["includes"], **needs)
        elif module:
            self.brains[name] = Brain(module=module)

    def _check_bundled(self, name: str, own: RoleTable) -> None:
        if name not in self.prompted:
            raise self._file.error(("agents", name), "is part of the box, and has no settings.")
        for key in ("mode", "claims", "prompt", "toolsets", "reads_only", "shell"):
            if key in own.model_fields_set:
                raise self._file.error(
                    ("agents", name, key),
                    "is fixed for a bundled role. Add to its prompt with a policy pack, or add a "
                    "role of your own under another name.",
                )
        if self.roles[name].resident and own.max_per_scope not in (None, 1):
            raise self._file.error(("agents", name, "max_per_scope"), "can only be 1.")

    def _add_own(self, name: str, own: RoleTable) -> None:
        key = ("agents", name)
        if own.claims is None:
            raise self._file.error(
                key,
                f"is not a role. {nearest(name, self.prompted)} To add a role of your own, give "
                "it `claims` and `prompt`.",
            )
        for role in self.roles.values():
            reserved = role.resident or role.name not in self.prompted
            if reserved and (taken := set(role.claims) & set(own.claims)):
                problem = f"names {min(taken)!r}, which only {role.name} may claim. Take it out."
                raise self._file.error((*key, "claims"), problem)
        role = Role(name, own.mode or "afk", tuple(dict.fromkeys(own.claims)), (ESCALATE,))
        shell = None if own.shell is None else tuple(own.shell)
        self.roles[name] = replace(role, is_reader=own.reads_only, shell=shell)
        brain = Brain(includes=self._bundled["includes"])
        if own.toolsets is not None:
            brain = replace(brain, toolsets=list(own.toolsets))
        if own.prompt is not None:
            brain = self._with_prompt(brain, (*key, "prompt"), own.prompt)
        elif not all(map(runs_any_program, self._kinds(own))):
            raise self._file.error(
                (*key, "prompt"), f'is missing. Name its instructions, as in "roles/{name}.md".'
            )
        self.brains[name] = brain

    def _kinds(self, own: RoleTable) -> list[str | None]:
        tables, names = self._harnesses, own.harness.use or [own.harness.kind or ""]
        return [tables[name].kind or name if name in tables else name for name in names]

    def _with_prompt(self, brain: Brain, key: Key, spelling: str) -> Brain:
        if "\n" in spelling or len(spelling) > 1000:
            raise self._file.error(key, "must be the path of a file. Move this text into one.")
        path = self._reader.spelt(self._file, key, spellings.text_file, spelling)
        text = self._reader.text(path)
        if text is None or not text.strip():
            state = "does not exist" if text is None else "is empty"
            raise self._file.error(key, f"names {path}, which {state}. Write the prompt there.")
        return replace(brain, template=str(path), text=text)

    def _adjust(self, name: str, own: RoleTable) -> None:
        key = ("agents", name)
        if own.tmux_post_create_hook and name != PANDORA:
            raise self._file.error((*key, "tmux_post_create_hook"), "is for pandora only.")
        role, brain = self.roles[name], self.brains[name]
        edits = list(list_changes(self._file, (*key, "enqueues"), "enqueues", own.enqueues))
        for edit in edits:
            for capability in edit.items:
                self.require_capability(self._file, (*key, "enqueues"), capability)
        start = Change(
            "enqueues", "replace", list(role.enqueues), self._unless_set(name, "enqueues")
        )
        enqueues = apply([start, *edits], name)["enqueues"]
        given = own.model_dump(
            include={"description", "max_per_scope", "trunk_guard"}, exclude_none=True
        )
        role = replace(role, enqueues=tuple(each.value for each in enqueues), **given)
        provenance: dict[str, Any] = {"enqueues": [asdict(each) for each in enqueues]}
        for setting in ("mode", "claims", "max_per_scope", "trunk_guard"):
            value, is_set = getattr(role, setting), setting in own.model_fields_set
            source = (
                self._file.where((*key, setting)) if is_set else self._unless_set(name, setting)
            )
            provenance[setting] = {
                "value": list(value) if isinstance(value, tuple) else value,
                "source": source,
            }
        self.roles[name] = role
        self.brains[name] = replace(brain, provenance=provenance, tier=own.tier or brain.tier)

    def _unless_set(self, name: str, setting: str) -> str:
        return BUNDLED if setting in self._bundled["agents"].get(name, {}) else DEFAULT

    def require_capability(self, file: TomlFile, key: Key, capability: str) -> None:
        if capability not in self._capabilities:
            hint = nearest(capability.lower(), self._capabilities)
            raise file.error(key, f"names {capability!r}, which no role claims. {hint}")

    def _scope_kinds(self, written: AgentsFile) -> dict[str, tuple[ScopeKind, ...]]:
        kinds = {name: tuple(t["scopes"]) for name, t in self._bundled["capabilities"].items()}
        for name, table in written.capabilities.items():
            self.require_capability(self._file, ("capabilities", name), name)
            if name in kinds:
                raise self._file.error(("capabilities", name), "is bundled, and cannot be changed.")
            kinds[name] = tuple(table.scopes)
        return kinds
