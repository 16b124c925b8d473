"""The git dir that holds the history. It has no work tree, and git reads nobody's settings in it.

So a user dir that is a repo of the person's, or lies in one, is never touched.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pdx.domain.errors import FsError
from pdx.system import commands
from pdx.system.files import private_dir
from pdx.system.locks import locked
from pdx.system.paths import Paths

_BRANCH = "refs/heads/main"
_SECONDS = 120.0


class File(NamedTuple):
    data: bytes
    executable: bool = False

    @property
    def entry(self) -> str:
        """As `git ls-tree` gives it."""
        digest = hashlib.sha1(b"blob %d\0" % len(self.data), usedforsecurity=False)
        digest.update(self.data)
        return f"{self.mode} blob {digest.hexdigest()}"

    @property
    def mode(self) -> str:
        return "100755" if self.executable else "100644"


class Commit(NamedTuple):
    id: str
    at: int
    message: str


@dataclass(frozen=True)
class Repository:
    """A `part` is a file or a folder, by its path in the user dir."""

    folder: Path

    def head(self) -> str | None:
        return self._git("for-each-ref", "--format=%(objectname)", _BRANCH).strip() or None

    def commits(self, part: str) -> list[Commit]:
        """Oldest first."""
        if not self.head():
            return []
        log = self._git("log", "-z", "--reverse", "--format=%H %ct %B", _BRANCH, "--", part)
        fields = (each.split(" ", 2) for each in log.split("\0") if each)
        return [Commit(id_, int(at), message.strip()) for id_, at, message in fields]

    def ever_held(self, part: str) -> set[str]:
        options = ("-z", "--format=", "--name-only", "--no-renames")
        log = self._git("log", *options, _BRANCH, "--", part) if self.head() else ""
        return set(filter(None, log.split("\0")))

    def entries(self, commit: str | None, part: str) -> dict[str, str]:
        listed = self._git("ls-tree", "-r", "-z", commit, "--", part) if commit else ""
        pairs = (each.split("\t", 1) for each in listed.split("\0") if each)
        return {name: entry for entry, name in pairs}

    def files(self, commit: str, part: str) -> dict[str, File]:
        entries = self.entries(commit, part)
        asked = "".join(f"{entry.split()[2]}\n" for entry in entries.values())
        given = _bytes(self._git("cat-file", "--batch=%(objectsize)", stdin=asked.encode()))
        found, at = {}, 0
        for name, entry in entries.items():
            start = given.index(b"\n", at) + 1
            if not (size := given[at : start - 1]).isdigit():
                raise self._damaged(f"it has lost {name}")
            found[name] = File(given[start : start + int(size)], entry.startswith("100755"))
            at = start + int(size) + 1
        return found

    def patch(self, commit: str, part: str) -> str:
        options = ("--format=", "--no-renames", "--no-prefix", f"--relative={part}/")
        return self._git("-c", "core.quotePath=false", "show", *options, commit, "--", part)

    def commit(self, parts: Mapping[str, Mapping[str, File]], message: str) -> str:
        """Each of the parts comes to hold just the files given for it."""
        head = self.head()
        stream = [
            f"commit {_BRANCH}\nmark :1\n".encode(),
            b"committer Pandora's Box <box@pandoras-box.invalid> %d +0000\n" % time.time(),
            *_data(message.replace("\0", "").encode(errors="replace")),
            f"from {head}\n".encode() if head else b"",
        ]
        for part, files in parts.items():
            stream.append(f"D {_quoted(part)}\n".encode())
            for name, file in files.items():
                stream += [f"M {file.mode} inline {_quoted(name)}\n".encode(), *_data(file.data)]
        stream.append(b"\nget-mark :1\ndone\n")
        return self._git("fast-import", "--quiet", "--done", stdin=b"".join(stream)).strip()

    def prepare(self) -> None:
        # Whoever held these is gone, or this process would not have the folder's lock.
        for stale in ("HEAD.lock", "config.lock", f"{_BRANCH}.lock"):
            (self.folder / stale).unlink(missing_ok=True)
        # Some ways to copy a folder leave out the empty ones, and git needs them.
        if not all((self.folder / each).exists() for each in ("HEAD", "refs", "objects")):
            options = ("--template=", "--initial-branch=main", "--object-format=sha1")
            self._git("init", "--bare", *options)
        if not (ignore := self.folder / ".gitignore").exists():
            ignore.write_text("# Keeps this history out of any repo that holds the folder.\n*\n")

    def _git(self, *args: str, stdin: bytes | None = None) -> str:
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        # On a Mac, git would otherwise respell names, and take two that differ in case for one.
        exact = ("-c", "core.precomposeUnicode=false", "-c", "core.ignoreCase=false")
        done = commands.run(
            ["git", *exact, *args], timeout=_SECONDS, cwd=self.folder, env=env, stdin=stdin
        )
        if done.status or "ignoring broken ref" in done.stderr:
            raise self._damaged(" ".join(done.stderr.split())[:300])
        return done.stdout

    def _damaged(self, why: str) -> FsError:
        return FsError(
            f"git cannot use the history in {self.folder}: {why.rstrip('.')}. If it is damaged, "
            "move it away, and a new history starts from the skills as they are."
        )


@contextmanager
def opened(paths: Paths) -> Iterator[Repository]:
    """Made if need be, and held against every other process."""
    try:
        with locked(private_dir(paths.skill_history)):
            repository = Repository(paths.skill_history)
            repository.prepare()
            yield repository
    except OSError as error:
        raise FsError(
            f"Cannot use {error.filename or paths.user}: {error.strerror}. No skill has changed. "
            "Mend that, and try again."
        ) from None


def _data(content: bytes) -> tuple[bytes, ...]:
    return b"data %d\n" % len(content), content, b"\n"


def _quoted(name: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(name)) + '"'


def _bytes(output: str) -> bytes:
    return output.encode(errors="surrogateescape")
