"""Reading a file that a person wrote, with errors that name the file, the line and the key."""

import json
import os
import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pdx.config.files.complaints import complaint
from pdx.config.files.toml_lines import Key, dotted, key_lines
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.roles import MIB
from pdx.system.text import read_limited

M = TypeVar("M", bound=BaseModel)

_MOST_COMPLAINTS = 5
# What comes along when TOML is pasted from a web page, a chat or a word processor.
_PASTED = {
    r"^\s*```": "That line is a Markdown fence. Remove it, and its partner.",
    r"[“”‘’]": "That line has curled quotes. Make them straight.",
    r"[^\S \t]|[\u200b\ufeff]": "That line has a no-break or invisible space. Type it again.",
}


def read_text(path: Path, limit: int = MIB) -> str | None:
    """The text of a config file, or None if there is no such file."""
    try:
        if not os.path.lexists(path):
            path.stat()  # Raises, and tells a missing file from a folder that we may not enter.
        # Opening a pipe would wait for ever.
        if not path.is_file():
            what = "a link to nothing" if not path.exists() else "not a regular file"
            raise ConfigError(f"{path} is {what}. Replace it with a text file, or remove it.")
        with path.open("rb") as file:
            return read_limited(file, limit, str(path), "limits.config_bytes")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except Invalid as error:
        raise ConfigError(error.message) from None


def as_model(model: type[M], data: Any) -> M:
    # Strict JSON mode has TOML's view of types: a list fills a tuple, and "4" is no number.
    return model.model_validate_json(json.dumps(data, default=str), strict=True)


class TomlFile:
    def __init__(self, path: Path | str, text: str) -> None:
        # Not at the top, since `as_model` is all that a process needs while the files stand still.
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        self.path = path
        self._text = text
        try:
            self.data: dict[str, Any] = tomlkit.parse(text).unwrap()
        except (TOMLKitError, ValueError, RecursionError) as error:
            raise ConfigError(f"{path} is not valid TOML: {_syntax_fault(text, error)}") from None

    def validate(self, model: type[M]) -> M:
        try:
            return as_model(model, self.data)
        except ValidationError as failure:
            # A misspelt key is the cause of the missing one, so it comes first.
            errors = sorted(failure.errors(), key=lambda error: error["type"] == "missing")
            found = [complaint(error, model, self.data) for error in errors[:_MOST_COMPLAINTS]]
            lines = dict.fromkeys(self.error(*each).message for each in found)
            raise ConfigError("\n".join(lines)) from None

    def where(self, key: Key) -> str:
        """The file, the line and the key. A key that is not there gets the line of its table."""
        known = key
        while known and known not in self._lines:
            known = known[:-1]
        return f"{self.path}, line {self._lines.get(known, 1)}: {dotted(key)}".rstrip()

    def error(self, key: Key, problem: str) -> ConfigError:
        return ConfigError(f"{self.where(key)} {problem}".rstrip())

    @property
    def keys_written(self) -> list[Key]:
        return list(self._lines)

    @cached_property
    def _lines(self) -> dict[Key, int]:
        return key_lines(self._text)


def _syntax_fault(text: str, error: Exception) -> str:
    # tomlkit gives no line for a repeated key, and the wrong one for a repeated table.
    fault = str(error)
    try:
        tomllib.loads(text + "\n")
    except RecursionError:
        return "it is nested too deeply."
    except ValueError as located:
        last = len(text.rstrip("\n").split("\n"))
        fault = str(located).replace("at end of document", f"at the end, line {last}")
    number = re.search(r"line (\d+)", fault)
    line = "".join(text.split("\n")[int(number[1]) - 1 :][:1]) if number else ""
    hints = (hint for pattern, hint in _PASTED.items() if re.search(pattern, line))
    return f"{fault}. {next(hints, '')}".strip()
