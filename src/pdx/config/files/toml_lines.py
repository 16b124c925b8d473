"""The line that each key of a valid TOML file is on, which no parser keeps."""

import json
import re
import tomllib
from collections.abc import Iterator

Key = tuple[str | int, ...]

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\''
    r"|#[^\n]*|[][{},=\n]|\d{4}-\d\d-\d\d \d\d:[^][{},#\s]+|[^][{},=\n#\"'\s]+",
    re.DOTALL,
)


def dotted(key: Key) -> str:
    """A key as a person would write it. Lists count from 1."""
    text = ""
    for part in key:
        if isinstance(part, int):
            text += f"[{part + 1}]"
        else:
            bare = re.fullmatch(r"[A-Za-z0-9_-]+", part)
            text += "." + (part if bare else json.dumps(part, ensure_ascii=False))
    return text.removeprefix(".")


def key_lines(text: str) -> dict[Key, int]:
    scanner = _Scanner(text)
    scanner.document()
    return scanner.lines


class _Scanner:
    def __init__(self, text: str) -> None:
        self.lines: dict[Key, int] = {}
        self._line = 1
        self._tokens = self._tokenise(text)

    def document(self) -> None:
        table: Key = ()
        lengths: dict[Key, int] = {}
        for token in self._tokens:
            if token != "[":
                self._pair(table, token)
                continue
            first = next(self._tokens)
            in_list = first == "["
            names = self._names(next(self._tokens) if in_list else first, "]")
            table = ()
            for position, name in enumerate(names, 1):
                table += (name,)
                if in_list and position == len(names):
                    lengths[table] = lengths.get(table, 0) + 1
                    next(self._tokens)
                if table in lengths:
                    table += (lengths[table] - 1,)
            self._note(table)

    def _tokenise(self, text: str) -> Iterator[str]:
        for token in _TOKEN.findall(text):
            if token[0] not in "#\n":
                yield token
            self._line += token.count("\n")

    def _names(self, token: str, end: str) -> Key:
        spelling = ""
        while token != end:
            spelling += token
            token = next(self._tokens)
        names: Key = ()
        nested = tomllib.loads(f"{spelling} = 0")
        while nested:
            [(name, nested)] = nested.items()
            names += (name,)
        return names

    def _pair(self, table: Key, token: str) -> None:
        key = table + self._names(token, "=")
        self._value(key, next(self._tokens))

    def _value(self, key: Key, token: str) -> None:
        self._note(key)
        if token == "[":
            for index, item in enumerate(self._members("]")):
                self._value((*key, index), item)
        elif token == "{":
            for first in self._members("}"):
                self._pair(key, first)

    def _members(self, end: str) -> Iterator[str]:
        while (token := next(self._tokens)) != end:
            if token != ",":
                yield token

    def _note(self, key: Key) -> None:
        for length in range(1, len(key) + 1):
            self.lines.setdefault(key[:length], self._line)
