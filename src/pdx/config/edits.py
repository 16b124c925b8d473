"""Changing settings in a user's file, keeping the rest as they wrote it."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, Comment, InlineTable, Table, Whitespace

from pdx.config.load import load
from pdx.domain.errors import FsError
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths
from pdx.system.text import decode, encoding_of


def supervisor_file(paths: Paths) -> Path:
    return paths.user / "supervisor.toml"


def set_setting(paths: Paths, table: str, key: str, value: float) -> None:
    set_settings(paths, [table], {key: value})


def set_settings(paths: Paths, table: Sequence[str], values: Mapping[str, Any]) -> None:
    """Refuses while the config is broken, since the change would not apply."""
    file = supervisor_file(paths).resolve()
    with locked(private_dir(paths.user)):
        load(paths)
        text = edited(text_of(file), table, values)
        try:
            rewrite(file, text)
        except OSError as error:
            raise FsError(
                f"Cannot write {file}: {error.strerror}. Put this in it yourself:\n\n"
                + as_toml(table, values)
            ) from None


def text_of(file: Path) -> str:
    return decode(file.read_bytes(), str(file)) if file.exists() else ""


def rewrite(file: Path, text: str) -> None:
    """With the encoding, line endings and mode that it had, and through any link."""
    file, exists = file.resolve(), file.exists()
    encoding = encoding_of(old := file.read_bytes() if exists else b"")
    if "\r\n" in old.decode(encoding, "replace"):
        text = text.replace("\n", "\r\n")
    write_atomic(file, text.encode(encoding), file.stat().st_mode & 0o777 if exists else 0o600)


def as_toml(table: Sequence[str], values: Mapping[str, Any]) -> str:
    return f"[{tomlkit.key(table).as_string()}]\n{tomlkit.dumps(_dotted(values))}"


def _dotted(values: Mapping[str, Any]) -> TOMLDocument:
    """An inner table as `a.b = 1`, since a heading of its own would not be under this one."""
    document = tomlkit.document()
    for keys, value in _flat(values):
        document.append(tomlkit.key(keys), value)
    return document


def _flat(values: Mapping[str, Any], *above: str) -> Iterator[tuple[list[str], Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, *above, key)
        else:
            yield [*above, key], value


def edited(text: str, table: Sequence[str], values: Mapping[str, Any]) -> str:
    # A new table goes at the end, where it parts no comment from its subject.
    longer = (text.rstrip("\n") + "\n\n").lstrip("\n") + as_toml(table, values)
    with suppress(tomllib.TOMLDecodeError, TOMLKitError):
        if tomllib.loads(longer) == tomlkit.parse(longer).unwrap():
            return longer
    document = tomlkit.parse(text)
    place: Any = document
    for key in table:
        # Only an inline table refuses a new one at the end, and it can hold only its own kind.
        if key not in place:
            place[key] = tomlkit.inline_table()
        place = place[key]
    _update(place, values)
    return document.as_string()


def _update(place: Table | InlineTable, values: Mapping[str, Any]) -> None:
    # tomlkit counts the comments above the next table as the end of this one.
    body = place.value.body if isinstance(place, Table) else []
    below = []
    while body and isinstance(body[-1][1], Comment | Whitespace):
        below.append(body.pop())
    for key, value in values.items():
        old = place.get(key)
        if isinstance(old, Array) and isinstance(value, list) and value[: len(old)] == old:
            # A list that only grows keeps its lines and comments.
            old.extend(value[len(old) :])
        else:
            place[key] = _inline(value)
    body.extend(reversed(below))


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
