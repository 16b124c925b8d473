"""The MEMORY.md files of the user dir: a global one, and one for each repo and its worktrees."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import FsError, Invalid, NotFound
from pdx.domain.records import Scope
from pdx.domain.text import one_line, printable
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.masking import known
from pdx.system.paths import Paths
from pdx.system.text import decode, verbatim

LONGEST_LINE = 300
_REMEMBERED = re.compile(r"- (.*) \(((?:task|run)_[\w-]+)\)\s*")


@dataclass(frozen=True)
class MemoryFile:
    path: Path
    # The setting of [memory] that caps it.
    setting: str

    def lines(self) -> list[str]:
        """A file that cannot be read holds nothing: it must never stop a launch."""
        try:
            return self._read()
        except (FsError, Invalid):
            return []

    def quoted(self, cap: int) -> str:
        """As a prompt shows it: each line marked as a quotation, and no more than `cap`."""
        try:
            text = _quote(self._read())
        except (FsError, Invalid) as error:
            return (
                f"(Left out, because it cannot be read. {one_line(error.message)})" if cap else ""
            )
        if len(text) <= cap:
            return text
        kept = text[: cap + 1].rpartition("\n")[0] or text[:cap]
        return f"{kept}\n(The rest is over the size limit.)" if cap else ""

    def holds(self, text: str) -> bool:
        return any(text in line for line in self.lines())

    def add(self, text: str, source: str | None, cap: int, replacing: str | None = None) -> bool:
        """Add a line, leaving every other byte as it is. False if the line is there already."""
        target = self.path.resolve()
        # The file is replaced on each write, and a lock file would litter the person's folder.
        with locked(private_dir(target.parent)):
            limit = limits.in_force().config_bytes
            if len(data := self._bytes(limit + 1)) > limit:
                raise Invalid(over(str(self.path), limit, "config_bytes"))
            read = verbatim(data, str(self.path))
            new, is_added = self.with_line(read.text, text, source, cap, replacing)
            if new != read.text:
                mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
                write_atomic(target, read.encode(new), mode)
            return is_added

    def with_line(
        self, whole: str, text: str, source: str | None, cap: int, replacing: str | None = None
    ) -> tuple[str, bool]:
        """What `add` would make of the file's `whole` text, and whether the line is new."""
        line = f"- {text} ({source})" if source else f"- {text}"
        old = whole.splitlines(keepends=True)
        kept = old if replacing is None else self._without(old, replacing)
        shown = [each.rstrip() for each in kept]
        if any(_said(each) == text for each in shown):
            return "".join(kept), False
        self._require_room([*shown, line], cap)
        ending = "\r\n" if old and old[0].endswith("\r\n") else "\n"
        unended = kept and not kept[-1].endswith(("\n", "\r"))
        return "".join([*kept, ending if unended else "", line, ending]), True

    def with_change(self, whole: str, before: str, after: str, cap: int) -> str:
        """`whole` with the lines dropped and added that made `after` of `before`."""
        dropped, added = change(before, after)
        lines = whole.splitlines(keepends=True)
        whole = "".join(each for each in lines if each.rstrip() not in dropped)
        for text, source in added.items():
            whole, _ = self.with_line(whole, text, source, cap)
        return whole

    def _read(self) -> list[str]:
        limit = limits.in_force().config_bytes
        try:
            data = self._bytes(limit + 1)
        except OSError as error:
            raise FsError(f"{self.path}: {error.strerror}. Make it readable.") from None
        text = decode(data[:limit], str(self.path), whole=len(data) <= limit)
        return [printable(line).rstrip() for line in text.splitlines() if line.strip()]

    def _bytes(self, most: int) -> bytes:
        if not self.path.exists():
            return b""
        if not self.path.is_file():
            raise FsError(f"{self.path} is not a file. Move it out of the way.")
        with self.path.open("rb") as file:
            return file.read(most)

    def _without(self, lines: list[str], words: str) -> list[str]:
        """Only a line with a source can go. The others are the person's."""
        found = [line for line in lines if words in line and _REMEMBERED.fullmatch(line)]
        if not found:
            raise NotFound(
                f"No line that an agent added to {self.path} has {words!r} in it. "
                "Quote a part of one exactly. Only the person changes their own lines."
            )
        if len(set(found)) > 1:
            raise Invalid(f"{words!r} is in {len(found)} lines of {self.path}. Quote more of one.")
        return [line for line in lines if line != found[0]]

    def _require_room(self, lines: list[str], cap: int) -> None:
        if (size := len(_quote([each.rstrip() for each in lines if each.strip()]))) > cap:
            raise Invalid(
                f"{self.path} would hold {size:,} characters, over the limit of {cap:,}. Pass "
                "--replace with a part of a line that matters less. The person can also shorten "
                f"the file, or raise memory.{self.setting} in supervisor.toml."
            )


def file_for(paths: Paths, scope: Scope | None) -> MemoryFile:
    repo = scope and scope.repo_path
    if not repo:
        return MemoryFile(paths.user / "MEMORY.md", "global_chars")
    name = re.sub(r"[^\w-]+", "-", os.path.basename(repo))[:40].strip("-") or "repo"
    digest = hashlib.sha256(os.fsencode(repo)).hexdigest()[:8]
    return MemoryFile(paths.user / "memory" / f"{name}-{digest}" / "MEMORY.md", "repo_chars")


def checked(text: str) -> str:
    """One line, fit to be remembered."""
    line = one_line(known.masked(text))
    if not line:
        raise Invalid("There is nothing to remember. Give one line.")
    if len(line) > LONGEST_LINE:
        raise Invalid(
            f"That is {len(line):,} characters, and a remembered line has at most {LONGEST_LINE}. "
            "Shorten it, and keep the detail in a decision artifact."
        )
    return line


def change(before: str, after: str) -> tuple[set[str], dict[str, str]]:
    """The lines that were dropped, and the source of each fact that was added."""
    old, new = ([each.rstrip() for each in text.splitlines()] for text in (before, after))
    added = (_REMEMBERED.fullmatch(each) for each in new if each not in old)
    return set(old) - set(new), {each[1]: each[2] for each in added if each}


def _said(line: str) -> str:
    found = _REMEMBERED.fullmatch(line)
    return found[1] if found else line.removeprefix("- ")


def _quote(lines: list[str]) -> str:
    return "\n".join(f"> {line}" for line in lines)
