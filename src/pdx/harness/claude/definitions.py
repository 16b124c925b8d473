"""Reads an agent's definition: Markdown whose front matter has its name, tools and model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pdx.config.files import front_matter
from pdx.domain.errors import Invalid

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
# Up to two levels of brackets, as in Bash(echo $(date)).
_BRACKETS = r"\((?:[^()]|\([^()]*\))*\)"
_TOOL = re.compile(rf"([\w*-]+)({_BRACKETS})?")
_ITEM = re.compile(rf"(?:{_BRACKETS}|[^,\n])+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_LIMITING = re.compile(
    r"""(?im)^[^\w\n#]*((?:(?:dis)?allowed[-_ ]?)?tools|permission[-_ ]?mode)\W{0,3}?[:：=]"""
)


class Tool(NamedTuple):
    name: str
    # What stood in its brackets, which narrows it.
    only: str = ""

    def __str__(self) -> str:
        return f"{self.name}({self.only})" if self.only else self.name


@dataclass(frozen=True)
class Definition:
    name: str
    prompt: str
    # None if it names none, and so has them all.
    tools: list[Tool] | None
    denied: list[Tool]
    # The other keys, by their `plain` spelling, each with the file's own spelling and its value.
    fields: dict[str, tuple[str, Any]]

    def value(self, key: str) -> Any:
        return self.fields[key][1] if key in self.fields else ""

    def text(self, key: str) -> str:
        return given.strip() if isinstance(given := self.value(key), str) else ""


def read(text: str, path: Path, name: str | None = None) -> Definition:
    found, body = front_matter.split(text, str(path))
    if not found:
        raise Invalid(
            f"{path} has no front matter, so it defines no agent. Start it with a line of ---, "
            "then `name:` and `description:` lines, and another ---."
        )
    if not body.strip():
        raise Invalid(f"{path} has no prompt. Write the agent's instructions under the second ---.")
    fields = {_plain(key): (key, value) for key, value in found.items()}
    # A limit that is misread would leave the role with more than the file meant.
    front = text[: len(text) - len(body)]
    if control := _CONTROL.search(front):
        line = front.count("\n", 0, control.start()) + 1
        raise Invalid(f"Line {line} of {path} has a control character. Type that line again.")
    keys = [_plain(key) for key in _LIMITING.findall(front)]
    for key in keys:
        if key not in fields or keys.count(key) > 1:
            raise Invalid(
                f"The front matter of {path} does not say plainly what the agent may use. Give "
                "each of `tools:`, `disallowedTools:` and `permissionMode:` at most once, at the "
                "start of a line."
            )
    allowed, denied = (fields.pop(key, None) for key in ("tools", "disallowedtools"))
    tools = list(_allowed(_items(*allowed, path))) if allowed else None
    written = fields.pop("name", ("", ""))[1]
    return Definition(
        name=_name(name, written if isinstance(written, str) and written else path.stem),
        prompt=body.lstrip("\n").rstrip(),
        tools=None if tools and Tool("*") in tools else tools,
        denied=[_tool(it) for it in _TOOL.finditer(",".join(_items(*denied, path)))]
        if denied
        else [],
        fields=fields,
    )


def _plain(key: str) -> str:
    """People also write `allowed-tools`, as a skill does, and `disallowed_tools`."""
    return re.sub(r"[-_ ]", "", key.lower()).removeprefix("allowed")


def _name(given: str | None, written: str) -> str:
    name = re.sub(r"[\s.:/]+", "-", written.strip().lower()) if given is None else given
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{(written if given is None else given)[:80]!r} cannot be a role's name, which is up "
            "to 40 small letters, digits, - and _, and starts with a letter. Give one with --name."
        )
    return name


def _items(key: str, value: Any, path: Path) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise Invalid(f"`{key}` in {path} is not a list of tools. Write it as: {key}: Read, Grep")
    # YAML's [a, b] parts a rule at a comma in its brackets, and this joins it again.
    items = (item.strip(" []'\"\t") for item in _ITEM.findall(",".join(listed)))
    return list(filter(None, items))


def _allowed(items: list[str]) -> Iterator[Tool]:
    for item in items:
        words = list(_TOOL.finditer(item))
        is_tools = all(re.match(r"[A-Z]|mcp__", word[1]) for word in words) or len(words) == 1
        if item.lower() in ("all", "all tools"):
            yield Tool("*")
        elif is_tools and not _TOOL.sub("", item).strip():
            yield from map(_tool, words)
        else:
            # Prose, such as "all but Write", which must not give what it names.
            yield Tool(item)


def _tool(found: re.Match[str]) -> Tool:
    only = (found[2] or "")[1:-1].strip()
    return Tool(found[1], "" if only in ("*", ":*") else only)
