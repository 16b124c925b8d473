"""Adding a role to the person's agents.toml, with its prompt: all of it, or nothing."""

import os
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pdx.config import edits
from pdx.config.files.reader import Reader
from pdx.config.load import load
from pdx.config.new_roles.draft import Draft
from pdx.config.validate import read_settings
from pdx.domain.errors import ConfigError, FsError, Invalid
from pdx.domain.roles import PANDORA, Rules
from pdx.system import bundle
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths

_SENDERS = (PANDORA, "toil")
_RENAME = "Add it under another name, with --name NAME."


def save(paths: Paths, draft: Draft) -> bool:
    """Returns False if the box has this very role already."""
    file, prompt_file = paths.user / "agents.toml", paths.user / draft.prompt_file
    with locked(private_dir(paths.user)):
        config, reader = load(paths), Reader(paths, {})
        has_prompt = reader.text(prompt_file) == draft.prompt.rstrip("\n")
        written = reader.toml(file.name).data.get("agents", {})
        if has_prompt and written.get(draft.name) == draft.whole_table:
            return False
        _refuse_a_clash(config.rules, draft.name, str(file))
        if not has_prompt and os.path.lexists(prompt_file):
            raise Invalid(
                f"{prompt_file} is there already, with other text. Move it. Or: {_RENAME}"
            )
        text = _with_role(edits.text_of(file), draft)
        try:
            read_settings(Reader(paths, {}, {file: text, prompt_file: draft.prompt}))
        except ConfigError as error:
            raise Invalid(
                f"Nothing was saved, since with {draft.name} the config would be invalid. "
                f"{error.message}"
            ) from None
        try:
            # First, since an open box reads agents.toml the moment that it changes.
            if not has_prompt:
                private_dir(prompt_file.parent)
                write_atomic(prompt_file, draft.prompt)
            edits.rewrite(file, text)
        except OSError as error:
            with suppress(OSError):
                if not has_prompt:
                    prompt_file.unlink()
                    prompt_file.parent.rmdir()
            raise FsError(
                f"Cannot write {file} and {prompt_file}: {error.strerror}. Nothing was changed."
            ) from None
    return True


def _refuse_a_clash(rules: Rules, name: str, file: str) -> None:
    # With those that are turned off, whose names are needed when they are turned on.
    bundled = tomllib.loads(bundle.read("agents.toml"))["agents"]
    if name in bundled:
        raise Invalid(f"{name} is the name of one of the box's own roles. {_RENAME}")
    if name in rules.roles:
        raise Invalid(
            f"The box already has a role {name}, which differs from this one. {_RENAME} Or to "
            f"replace it, remove its prompt and every mention of it in {file}, and add it again."
        )
    claimants = [role for role, table in bundled.items() if name in table["claims"]]
    if claimants := claimants or [role.name for role in rules.claimants(name)]:
        raise Invalid(
            f"{name} is a capability that {claimants[0]} claims, so this role would take some of "
            f"that work. {_RENAME}"
        )


def _with_role(text: str, draft: Draft) -> str:
    name, data = draft.name, tomllib.loads(text)
    wanted: list[tuple[tuple[str, ...], dict[str, Any]]] = [(("agents", name), draft.whole_table)]
    if draft.edits:
        wanted.append((("capabilities", name), {"scopes": ["repo", "worktree"]}))
    for role in _SENDERS:
        given = data.get("agents", {}).get(role, {}).get("enqueues")
        if given is None:
            wanted.append((("agents", role), {"enqueues": {"add": [name]}}))
        elif isinstance(given, list):
            wanted.append((("agents", role), {"enqueues": [*given, name]}))
        else:
            wanted.append((("agents", role, "enqueues"), {"add": [*given.get("add", ()), name]}))
    for table, values in wanted:
        place = data
        for key in table:
            place = place.setdefault(key, {})
        place.update(values)
    with suppress(tomllib.TOMLDecodeError, TOMLKitError):
        for table, values in wanted:
            text = edits.edited(text, table, values)
        # A key must not have slipped into another table.
        if tomllib.loads(text) == data == tomlkit.parse(text).unwrap():
            return text
    raise Invalid(
        "Nothing was saved, since the layout of agents.toml could not be kept. Give each role in "
        "it a heading of its own, such as [agents.toil], and add the role again."
    )
