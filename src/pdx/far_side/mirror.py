"""Tells the box how each run stands, and sends what is new in its logs and transcripts."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pdx.harness import logs
from pdx.hosts.local import evidence
from pdx.hosts.protocol import Sighting
from pdx.hosts.remote import copies
from pdx.remote import messages
from pdx.remote.stream import Channel
from pdx.system.masking import digests
from pdx.system.paths import Paths, RunFiles

_PIECE = 1 << 20


class Mirror:
    def __init__(self, paths: Paths, channel: Channel) -> None:
        self._paths, self._channel = paths, channel
        self._copies: dict[str, dict[str, copies.Copy]] = {}
        self._told: dict[str, Sighting] = {}
        self._secrets: object = None
        self._sent = 0
        self._sending = threading.RLock()

    @property
    def runs(self) -> set[str]:
        return set(self._copies)

    def add(self, run_id: str, has: Mapping[str, Sequence[Any]] = {}) -> None:
        """`has` is how far the box's copy of each file goes."""
        self._copies.setdefault(run_id, {name: copies.Copy(*each) for name, each in has.items()})

    def drop(self, run_id: str) -> None:
        with self._sending:
            self._copies.pop(run_id, None)
            self._told.pop(run_id, None)

    def flush(self, run_id: str) -> int:
        """Returns the count of messages so far. Once the box has read those, it is up to date."""
        with self._sending:
            if (sent := self._copies.get(run_id)) is not None:
                files = self._paths.run_files(run_id)
                # First, so that a run which is told as gone has said all that it will.
                sighting = evidence.look(files)
                for name, path in _files(files):
                    self._send_news(run_id, name, path, sent)
                if self._told.get(run_id) != sighting:
                    self._told[run_id] = sighting
                    self.tell({"run": run_id, "sighting": vars(sighting)})
            return self._sent

    def tell(self, message: Mapping[str, Any], data: bytes | None = None) -> None:
        with self._sending:
            messages.send(self._channel, message, data)
            self._sent += 1

    def _send_news(self, run_id: str, name: str, path: Path, sent: dict[str, copies.Copy]) -> None:
        with suppress(FileNotFoundError, PermissionError), _opened(path) as file:
            copy = sent.get(name, copies.Copy())
            # A log at its limit is trimmed in place.
            at = copy.size if copies.of(file, copy.size) == copy else 0
            end = file.seek(0, 2)
            while at < end and (data := copies.read(file, at, min(_PIECE, end - at))):
                self._send_secrets()
                self.tell({"run": run_id, "name": name, "at": at}, data)
                at += len(data)
                sent[name] = copies.of(file, at)

    def _send_secrets(self) -> None:
        """Their digests, so that the box masks a key which only this machine has."""
        file = self._paths.data / digests.FILE
        if (version := digests.version(str(file))) != self._secrets:
            self._secrets = version
            self.tell({"secrets": True}, digests.written(digests.read(str(file))).encode())


def _opened(path: Path) -> Any:
    try:
        return logs.open_log(path)
    except OSError as error:
        # Whatever a run has put in its place is no log.
        raise FileNotFoundError from error


def _files(files: RunFiles) -> Iterator[tuple[str, Path]]:
    for path in (files.stdout, files.stderr, *logs.files_under(files.harness_home)):
        if name := copies.name_of(files, path):
            yield name, path
