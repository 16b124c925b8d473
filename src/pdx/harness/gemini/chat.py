"""Gemini's own log of a session. A copy travels with the transcript, for a later run to load."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pdx.harness import logs
from pdx.harness.homes.plan import settings_in
from pdx.system.files import private_dir, write_atomic


class Chat:
    def __init__(self, home: Path, cwd: str, kept: Path) -> None:
        self._home, self._cwd, self._kept = home, cwd, kept
        self._file: Path | None = None
        # The file that was read, and how far.
        self._inode = self._read = 0

    def restore(self, session_id: str) -> None:
        """Without it Gemini cannot load the session, and the bridge makes a new one."""
        for copy in self._kept.glob(_pattern(session_id)):
            with suppress(OSError):
                if chats := self._chats():
                    file, content = private_dir(chats) / copy.name, copy.read_bytes()
                    # Its own is the newer one, unless the session went on elsewhere.
                    if not (file.exists() and file.read_bytes().startswith(content)):
                        write_atomic(file, content)
                    self._file = file

    def news(self, session_id: str) -> Iterator[logs.Record]:
        """Whole lines since the last call. If Gemini has written it anew, all of them."""
        if not (self._file and self._file.match(_pattern(session_id))):
            chats, self._inode = self._chats(), 0
            self._file = min(chats.glob(_pattern(session_id)), default=None) if chats else None
        if self._file is None:
            return
        with suppress(OSError), self._file.open("rb") as log:
            found = os.fstat(log.fileno())
            if found.st_ino != self._inode or found.st_size < self._read:
                self._inode, self._read = found.st_ino, 0
            log.seek(self._read)
            with (private_dir(self._kept) / self._file.name).open("ab") as copy:
                copy.truncate(self._read)
                while (line := log.readline()).endswith(b"\n"):
                    self._read += copy.write(line)
                    yield logs.parse(line)

    def _chats(self) -> Path | None:
        """It gives each directory a short name, when it first starts there."""
        names = logs.table(settings_in(self._home / "projects.json").get("projects"))
        name = logs.string(names.get(self._cwd))
        return self._home / "tmp" / name / "chats" if name else None


def _pattern(session_id: str) -> str:
    return f"session-*-{session_id[:8]}.jsonl"
