"""One transcript through three lenses, for the terminal and the web page alike."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff
from typing import Literal, TypedDict

from pdx.config.harnesses import gather
from pdx.domain.errors import Invalid
from pdx.domain.records import Run
from pdx.domain.text import both_ends, one_line, printable
from pdx.domain.times import stamp
from pdx.harness import logs, registry
from pdx.harness.protocol import Cursor, Entry
from pdx.system.masking import known
from pdx.system.paths import Paths

# summary: what was said. normal: each tool call too. verbose: all of it, with diffs and output.
Lens = Literal["summary", "normal", "verbose"]
_CUT = 400
_ROLES = {"tool_call": "TOOL", "tool_result": "RESULT"}
_FILE_KEYS = gather(lambda each: dict(each.tools.writers).values())
_OLD_KEYS = gather(lambda each: dict(each.tools.edit_arguments))
_NEW_KEYS = (*gather(lambda each: dict(each.tools.edit_arguments).values()), "content")


class StepShape(TypedDict):
    time: str
    role: str
    text: str
    tool: str | None
    detail: str
    is_diff: bool


@dataclass(frozen=True)
class Step:
    """Its text is safe for a terminal. A page must still escape it."""

    # UTC, or empty for a plain log.
    time: str
    # USER, ASSISTANT, SYSTEM, TOOL, RESULT, ERROR, STDOUT, STDERR or SCREEN.
    role: str
    text: str
    tool: str | None = None
    # In the verbose lens: a unified diff, or a call's arguments.
    detail: str = ""
    is_diff: bool = False
    # Its place among the entries that were read, which is the same in every lens.
    number: int = 0
    is_cut: bool = False

    @property
    def head(self) -> str:
        return f"[{self.time}] {self.role}:" if self.time else f"{self.role}:"

    def as_json(self) -> StepShape:
        return {
            "time": self.time,
            "role": self.role,
            "text": self.text,
            "tool": self.tool,
            "detail": self.detail,
            "is_diff": self.is_diff,
        }


def read(paths: Paths, run: Run, lens: Lens, cursor: Cursor | None = None) -> Iterator[Step]:
    """Oldest first. Given the same cursor again, only what is new."""
    files = paths.run_files(run.id)
    if run.harness_kind == "system":
        raise Invalid(f"{run.id} is the supervisor, which has no transcript. Try: pdx daemon logs")
    if not registry.declaration(run.harness_kind).shows_transcript:
        raise Invalid(
            f"{run.id} is a {run.harness_kind} run, which has no transcript. See {files.stdout}."
        )
    return steps(registry.harness(run.harness_kind).transcript(run, files, cursor), lens)


def steps(entries: Iterable[Entry], lens: Lens) -> Iterator[Step]:
    for number, entry in enumerate(entries):
        if lens == "summary" and entry.kind in _ROLES:
            continue
        if lens == "normal" and entry.kind == "tool_result" and not entry.is_error:
            continue
        role = "ERROR" if entry.is_error else _ROLES.get(entry.kind, entry.kind.upper())
        tool = entry.tool and one_line(entry.tool)
        if entry.kind == "output":
            role, tool = (tool or role).upper(), None
        if lens != "verbose":
            line = one_line(entry.text)
            text = _shortened(line, entry) if len(line) > _CUT else line
            yield Step(_utc(entry.time), role, text, tool, number=number, is_cut=text != line)
            continue
        diff = _diff(entry.tool_input)
        detail = printable(diff or _arguments(entry))
        text = printable(entry.text.rstrip())
        yield Step(_utc(entry.time), role, text, tool, detail, bool(diff), number)


def _shortened(line: str, entry: Entry) -> str:
    # First, since half of a secret would no longer be recognised.
    line = known.masked(line)
    is_log = entry.is_error or entry.kind == "output"
    return both_ends(line, _CUT) if is_log else one_line(line, _CUT)


def _utc(time: str) -> str:
    try:
        return stamp(datetime.fromisoformat(time).timestamp())
    except (ValueError, OverflowError, OSError):
        return ""


def _diff(arguments: Mapping[str, object]) -> str:
    """The change that a call of a harness's write or edit tool asks for."""
    if not any(map(arguments.get, _FILE_KEYS)):
        return logs.string(arguments.get("patch"))
    edits = logs.blocks(arguments.get("edits")) or [dict(arguments)]
    lines: list[str] = []
    for edit in edits:
        old, new = _first_text(edit, _OLD_KEYS), _first_text(edit, _NEW_KEYS)
        hunks = list(unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
        # An edit does not say where in the file it is, so line numbers would mislead.
        lines += ["@@" if line.startswith("@@") else line for line in hunks]
    return "\n".join(lines)


def _first_text(edit: Mapping[str, object], keys: Iterable[str]) -> str:
    return logs.string(next(filter(None, map(edit.get, keys)), ""))


def _arguments(entry: Entry) -> str:
    """Those that the call's text does not already show."""
    if entry.text.endswith(json.dumps(entry.tool_input, ensure_ascii=False)):
        return ""
    return "\n".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in entry.tool_input.items()
        if entry.text != f"{entry.tool} {value}"
    )
