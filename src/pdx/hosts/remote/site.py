"""One far side as the box knows it: a stream that is opened again whenever it is lost."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any, get_args

import structlog

from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import PdxError
from pdx.domain.launches import Liveness
from pdx.domain.text import one_line
from pdx.hosts.protocol import Sighting
from pdx.hosts.remote import calls, copies
from pdx.remote import dialling, messages, requests
from pdx.remote.carriers import Carrier
from pdx.remote.dialling import Line
from pdx.remote.errors import Refused, Unreachable
from pdx.remote.places import Place
from pdx.remote.stream import Channel
from pdx.system import sockets
from pdx.system.masking import digests, known
from pdx.system.paths import Paths

log = structlog.get_logger(span="host")
_RUN_ID = re.compile(r"run_[\w-]{1,100}", re.ASCII)
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 10.0
# A refused login is tried rarely, since a server may ban whoever keeps trying.
REFUSED_PAUSE = 60.0


class Site:
    """`tracked` gives the runs there that the box still counts as its own."""

    def __init__(
        self,
        paths: Paths,
        env: Mapping[str, str],
        place: Place,
        carrier: Carrier,
        name: str,
        tracked: Callable[[], list[str]],
    ) -> None:
        self.place, self.carrier, self.name = place, carrier, name
        self._paths, self._env, self._held = paths, env, tracked
        self._changed = threading.Condition()
        self._try_now = threading.Event()
        self._closed = False
        self._dialled: Line | None = None
        self._heard = self._failures = 0
        self._files: dict[str, set[str]] = {}
        self._strays: set[str] = set()
        # Set once the box is up to date with the far side.
        self.line: Line | None = None
        self.sightings: dict[str, Sighting | None] = {}
        self.trouble: Unreachable | None = None
        # Why it is gone for good, if it is.
        self.ending: str | None = None
        threading.Thread(target=self._keep, daemon=True).start()

    @property
    def knows_all(self) -> bool:
        """Whether it can say of each of its runs that it is alive or gone."""
        seen = list(self.sightings.values())
        return bool(self.line) and not any(it and it.liveness == "unknown" for it in seen)

    def reach(self) -> Line:
        """If the stream is down, this waits for one fresh try."""
        with self._changed:
            # The try that is under way may have begun before the host came back.
            enough = self._failures + (2 if self.trouble else 1)
            while not (self.line or self.ending or self._closed or self._failures >= enough):
                self._try_now.set()
                self._changed.wait()
            if self.line:
                return self.line
        why = self.ending or (self.trouble.message if self.trouble else "The box is closing.")
        raise type(self.trouble or Unreachable(""))(why)

    def catch_up(self, line: Line, sent: object) -> None:
        """Until the box has read as much of the mirror as the far side had sent."""
        count = sent if isinstance(sent, int) else 0
        with self._changed:
            self._changed.wait_for(lambda: self._heard >= count or self._dialled is not line)
            if self._dialled is not line:
                raise Unreachable(f"The link to the host {self.place.name} was lost.")

    def add_strays(self, run_ids: Iterable[str]) -> None:
        with self._changed:
            self._strays.update(run_ids)

    def take_strays(self) -> set[str]:
        """Runs there that the box no longer tracks. None while the stream is down."""
        with self._changed:
            taken = set(self._strays if self.line else ())
            self._strays -= taken
        return taken

    def hurry(self) -> None:
        self._try_now.set()

    def redial(self, place: Place, carrier: Carrier) -> None:
        """With new settings. A stream is opened afresh only for what its first line carries."""
        before, self.place, self.carrier = self.place, place, carrier
        said = (dialling.hello(each, carrier, self._env) for each in (before, place))
        is_stale = next(said) != next(said) or before.settings.pdx != place.settings.pdx
        if is_stale and (line := self._dialled):
            line.close()
        self.hurry()

    def close(self) -> None:
        with self._changed:
            self._closed, line = True, self._dialled
            self._changed.notify_all()
        self._try_now.set()
        if line:
            line.close()

    def _keep(self) -> None:
        pause = FIRST_PAUSE
        while not (self._closed or self.ending):
            self._try_now.clear()
            try:
                self._follow()
            except Exception as error:
                was_up = self.line is not None
                self._lose(error)
                pause = FIRST_PAUSE if was_up else min(pause * 2, LONGEST_PAUSE)
            is_refused = isinstance(self.trouble, Refused) and not self.carrier.has_many_sites
            self._try_now.wait(REFUSED_PAUSE if is_refused else pause)

    def _follow(self) -> None:
        paths = self._paths
        line = dialling.dial(paths, self.place, self.carrier, self.name, self._env, self._call)
        with closing(line), closing(line.stream.open()) as channel:
            with self._changed:
                self._dialled, self._heard = line, 0
                self.sightings = dict.fromkeys(self._held())
            runs = {run: copies.listing(paths.run_files(run)) for run in list(self.sightings)}
            limit = (config := effective(paths)).section(Limits).stream_bytes
            try:
                requests.put(channel, config, "following.follow", {"runs": runs})
                while not self._closed:
                    message = messages.receive(channel, limit)
                    requests.result_of(message)
                    self._hear(line, message, messages.attached(channel, message, limit))
            except (EOFError, ConnectionError):
                raise Unreachable(f"The link was lost: {line.stream.why.rstrip('.')}.") from None

    def _hear(self, line: Line, message: Mapping[str, Any], data: bytes) -> None:
        run_id = message.get("run")
        if "secrets" in message:
            known.note_digests(self._paths.data, digests.parsed(data))
        elif "name" in message and run_id in self.sightings:
            self._copy(str(run_id), str(message["name"]), int(message["at"]), data)
        with self._changed:
            if "strays" in message:
                self.add_strays(filter(_RUN_ID.fullmatch, message["strays"]))
                self.line, self.trouble = line, None
                log.info("connected", host=self.place.name, site=self.name)
            elif "sighting" in message and run_id in self.sightings:
                self.sightings[str(run_id)] = _sighting(message["sighting"])
            self._heard += 1
            self._changed.notify_all()
        if "strays" in message or "sighting" in message:
            sockets.ring(self._paths.doorbell)

    def _copy(self, run_id: str, name: str, at: int, data: bytes) -> None:
        names = self._files.setdefault(run_id, set())
        path = copies.path_of(self._paths.run_files(run_id), name)
        if path and (name in names or len(names) < copies.MOST_FILES):
            names.add(name)
            limits = effective(self._paths).section(Limits)
            # A transcript is never trimmed, and the budgets count by it.
            most = max(limits.run_log_bytes, limits.bundle_bytes)
            # A run may put a folder where a file was. That must not cost the others their stream.
            with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
                copies.write(path, at, data, most)

    def forget(self, run_id: str) -> None:
        self.sightings.pop(run_id, None)
        self._files.pop(run_id, None)

    def _call(self, channel: Channel) -> None:
        """A far side can call only as a run that the box put there."""
        run_id, _, sent = channel.label.partition(" ")
        if run_id in self.sightings and sent.isdecimal() and (line := self._dialled):
            try:
                self.catch_up(line, int(sent))
            except Unreachable:
                return
            calls.carry(self._paths, run_id, channel)

    def _lose(self, error: Exception) -> None:
        said = error.message if isinstance(error, PdxError) else repr(error)
        trouble = error if isinstance(error, Unreachable) else Unreachable(one_line(said, 600))
        is_news = not self._closed and (self.line or not self.trouble)
        with self._changed:
            self.line = self._dialled = None
            self.trouble = trouble
            self._changed.notify_all()
        ending = None
        if self.carrier.has_many_sites and not self._closed:
            try:
                ending = self.carrier.ending(self.name)
            except Unreachable as why:
                trouble = why
        with self._changed:
            self.trouble, self.ending = trouble, ending
            self._failures += 1
            self._changed.notify_all()
        if is_news or ending:
            log.warning("link lost", host=self.place.name, site=self.name, why=ending or said)
            sockets.ring(self._paths.doorbell)


def _sighting(said: Mapping[str, Any]) -> Sighting:
    pid, status = (it if type(it) is int else None for it in (said["pid"], said["exit_status"]))
    is_sound = said["liveness"] in get_args(Liveness) and abs((pid or 0) | (status or 0)) < 1 << 31
    return Sighting(said["liveness"], pid, status) if is_sound else Sighting("unknown")
