"""The repo's template for pull requests: where it is, and which heading each part goes under."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Literal

from pdx.domain.errors import Invalid
from pdx.forges.records import Kind
from pdx.system.text import decode
from pdx.workspace import git

Part = Literal["asked", "report", "check", "issues"]

_NAME = "pull_request_template"
_LEFT_OUT = "The repo's template was left out."
_FOLDERS: dict[Kind, tuple[str, ...]] = {
    "github": (".github", ".", "docs", ".gitea", ".forgejo"),
    "gitea": (".", ".forgejo", ".gitea", ".github", "docs"),
}
_TITLES: dict[Part, str] = {
    "asked": "What was asked",
    "report": "What was done",
    "check": "Check",
    "issues": "",
}
# The first that fits a heading has it.
_HEADINGS: dict[Part, re.Pattern[str]] = {
    "check": re.compile(r"\b(test|verif|validat|qa\b)"),
    "issues": re.compile(r"\b(issue|ticket|closes|fixes)"),
    "asked": re.compile(r"\b(why|motivation|context|background|problem|purpose|rationale)"),
    "report": re.compile(r"\b(summary|descri|what|changes|solution|overview|approach)"),
}
_NO_PLACE = re.compile(r"checklist|type of|kind of|what type|what kind|breaking|user.facing")
_FRONT_MATTER = re.compile(r"\A--- *\n(?:[\w-]+:.*?\n)?--- *(?:\n|\Z)", re.DOTALL)
# A heading in a comment or a block of code is none.
_HIDDEN_OR_HEADING = re.compile(
    r"<!--.*?-->|^```.*?^```|^~~~.*?^~~~"
    r"|^( {0,3}#{1,6}[^\S\n][^\n]*|\*\*[^\n]*\*\*:? *|\w[^\n]*\n(?:=+|--+) *)$",
    re.DOTALL | re.MULTILINE,
)


def read(repo: Path, commit: str, kind: Kind, most_bytes: int) -> str:
    """From a commit of trunk, so that the change cannot write its own. Empty if there is none.

    One that cannot be used holds up no work. The reason takes its place.
    """
    for folder in _FOLDERS[kind]:
        entries = _entries(repo, commit, folder)
        found = [each for each in entries if _stem(each) == _NAME]
        if inner := next((each for each in found if entries[each] is None), None):
            # Of several, a person would choose. One that is the only one or the default needs none.
            entries |= (choices := _entries(repo, commit, inner))
            found += [each for each in choices if len(choices) == 1 or _stem(each) == "default"]
        for path in found:
            is_text = PurePosixPath(path).suffix.lower() in ("", ".md", ".txt")
            if is_text and (size := entries[path]):
                if size > most_bytes:
                    return f"{_LEFT_OUT} `{path}` is over {most_bytes:,} bytes. Shorten it."
                return _text(repo, commit, path)
    return ""


def _text(repo: Path, commit: str, path: str) -> str:
    args = ("cat-file", "blob", f"{commit}:{path}")
    if (done := git.attempt(repo, *args)).status != 0:
        raise git.failure(repo, args, done)
    try:
        text = decode(done.stdout.encode(errors="surrogateescape"), f"`{path}`")
    except Invalid as error:
        return f"{_LEFT_OUT} {error.message}"
    return _FRONT_MATTER.sub("", text)


def fill(template: str, parts: Mapping[Part, str]) -> str:
    """All of the template stays, and no box is ticked. A part with no heading there comes last."""
    left = {part: text for part, text in parts.items() if text}
    starts = [found.start() for found in _HIDDEN_OR_HEADING.finditer(template) if found[1]]
    pieces = []
    for start, end in zip([0, *starts], [*starts, len(template)], strict=True):
        pieces.append(section := template[start:end].strip("\n"))
        heading = section.partition("\n")[0].lower() if start in starts and end > start else ""
        fits = (part for part, words in _HEADINGS.items() if part in left and words.search(heading))
        if not _NO_PLACE.search(heading) and (part := next(fits, None)):
            pieces.append(left.pop(part))
    for part, text in left.items():
        pieces += [f"## {_TITLES[part]}" if _TITLES[part] else "", text]
    return "\n\n".join(filter(None, pieces))


def _stem(path: str) -> str:
    return PurePosixPath(path).stem.lower()


def _entries(repo: Path, commit: str, folder: str) -> dict[str, int | None]:
    """The size of each plain file in a folder, and None for each folder."""
    found: dict[str, int | None] = {}
    for entry in git.run(repo, "ls-tree", "-z", "--long", commit, "--", f"{folder}/").split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith(("100", "040")):
            found[path] = int(facts.split()[3]) if facts.startswith("100") else None
    return found
