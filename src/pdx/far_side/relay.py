"""Listens on the link of each run here, and carries each call to the box."""

import socket
import threading
from contextlib import suppress

from pdx.far_side.mirror import Mirror
from pdx.harness import run_facts
from pdx.hosts.link import client, ends
from pdx.remote.stream import CHUNK, Channel, Peer, Stream, exactly
from pdx.system import sockets
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

_PARTING_SECONDS = 1
# Of one run. The box serves fewer, and the rest need not take a thread here.
_CALLS_AT_ONCE = 32


class Relay:
    def __init__(self, paths: Paths, stream: Stream, mirror: Mirror) -> None:
        sockets.allow_many()
        self.mirror = mirror
        self._paths, self._stream = paths, stream
        self._listeners: dict[str, socket.socket] = {}
        self._calls: list[str] = []
        self._changing = threading.Lock()

    def refresh(self) -> None:
        """Match the links on disk."""
        with self._changing:
            wanted = ends.linked_runs(self._paths) & self.mirror.runs
            for run_id in self._listeners.keys() - wanted:
                with suppress(OSError), self._listeners.pop(run_id) as listener:
                    listener.shutdown(socket.SHUT_RDWR)
            for run_id in wanted - self._listeners.keys():
                self._listeners[run_id] = sockets.bind(ends.socket_of(self._paths, run_id))
                args = (run_id, self._listeners[run_id])
                threading.Thread(target=self._listen, args=args, daemon=True).start()

    def close(self) -> None:
        """The stream is lost. Each call gets the time to tell its caller to try again."""
        wait_for(lambda: not self._calls, _PARTING_SECONDS)

    def _listen(self, run_id: str, listener: socket.socket) -> None:
        room = threading.Semaphore(_CALLS_AT_ONCE)
        with suppress(OSError):
            while room.acquire():
                args = (run_id, listener.accept()[0], room)
                threading.Thread(target=self._carry, args=args, daemon=True).start()

    def _carry(self, run_id: str, caller: socket.socket, room: threading.Semaphore) -> None:
        self._calls.append(run_id)
        channel = None
        try:
            with caller, suppress(EOFError, OSError):
                call = caller.recv(CHUNK)
                sent = self._before_hook(run_id) if b"\0pdx\0hook\0" in call else 0
                channel = self._stream.open(f"{run_id} {sent}")
                with suppress(BrokenPipeError):
                    channel.sendall(call)
                self._converse(caller, channel)
        finally:
            if channel:
                channel.close()
            self._calls.remove(run_id)
            room.release()

    def _before_hook(self, run_id: str) -> int:
        if run_facts.path(files := self._paths.run_files(run_id), "login").exists():
            from pdx.harness.homes import logins

            logins.freshen(files)
        # The box counts what the run has spent from its own copy of the transcript.
        with suppress(BrokenPipeError):
            return self.mirror.flush(run_id)
        return 0

    def _converse(self, caller: socket.socket, channel: Channel) -> None:
        threading.Thread(target=_pass_on, args=(caller.dup(), channel), daemon=True).start()
        try:
            while True:
                caller.sendall(frame := _frame(channel))
                if frame[:1] in (client.EXIT, client.LATER):
                    return
        except EOFError:
            # Otherwise the call itself may have ended its worker, which the client counts.
            if self._stream.lost.is_set():
                caller.sendall(client.frame(client.LATER))
        finally:
            caller.shutdown(socket.SHUT_RDWR)


def _frame(peer: Peer) -> bytes:
    header = exactly(peer, client.HEADER_BYTES)
    return header + exactly(peer, int.from_bytes(header[1:]))


def _pass_on(caller: socket.socket, channel: Channel) -> None:
    with caller, suppress(OSError):
        with suppress(ConnectionResetError):
            while data := caller.recv(CHUNK):
                channel.sendall(data)
        # To the box, a connection that just ends is a lost stream, and the call will come again.
        channel.sendall(client.frame(ends.INTERRUPT))
