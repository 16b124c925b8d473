"""Runs one call of a confined run, in a warm worker, as that run and nobody else."""

import fcntl
import io
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from pdx import wire
from pdx.cli import main
from pdx.cli.framework.typer_private import Context
from pdx.cli.link import reach, served
from pdx.cli.link.connection import Connection, Output, Request, Stdin, frames
from pdx.cli.shared import context
from pdx.config import limits
from pdx.domain.errors import Invalid, PdxError
from pdx.harness import environment
from pdx.hosts.link import client, ends
from pdx.store.link_calls import Answer, Call, CallStore, Overtaken, was_busy
from pdx.store.records import runs
from pdx.system.paths import REMOTE, Paths

# A run's writer that has queued behind another of its own first leaves the store to the rest.
_REST_SECONDS = 0.02


class Server:
    """One for each worker. `env` is the box's own, from before any caller's replaced it."""

    def __init__(self, env: Mapping[str, str], build: bytes) -> None:
        self._paths = paths = Paths.from_env(env)
        self._env = {
            **environment.scrubbed(env),
            "PDX_DATA_DIR": str(paths.data),
            "PDX_USER_DATA_DIR": str(paths.user),
        }
        self._build = build
        self._store = CallStore(paths.database, lambda: context.config().rules)

    def environment(self, run_id: str) -> dict[str, str]:
        own = {name: self._env[name] for name in ("PDX_DATA_DIR", "PDX_USER_DATA_DIR")}
        # Without PITHOS_DB, `pithos` too means the box's own store.
        named = {**self._env, **ends.identity(self._paths, run_id), **own}
        return {name: value for name, value in named.items() if name != "PITHOS_DB"}

    def answer(self, peer: socket.socket, run_id: str) -> bool:
        """Call in the run's environment. Returns whether the command was cut short."""
        is_remote = os.access(f"{self._paths.runs}/{run_id}/{REMOTE}", os.F_OK)
        connection = Connection(peer, is_remote)
        try:
            request = connection.request(limits.in_force().link_request_bytes)
            answer = self._outcome(connection, request, run_id, is_remote)
        except PdxError as error:
            answer = _as_failure(_refusal("pithos", error))
        except (EOFError, OSError):
            return connection.interrupted
        with suppress(OSError):
            if answer is None:
                connection.send(client.frame(client.LATER))
            else:
                connection.send(
                    *frames(client.OUT, answer.stdout),
                    *frames(client.ERR, answer.stderr),
                    client.frame(client.EXIT, bytes([answer.code & 0xFF])),
                )
        return connection.interrupted

    def _outcome(
        self, connection: Connection, request: Request, run_id: str, is_remote: bool
    ) -> Answer | None:
        """None if the call must be sent again."""
        store, turn = self._store, partial(_turn, self._paths, run_id)
        call = Call(run_id, request.id, turn, partial(reach.review, run_id))
        link = context.Link(run_id, store, request.resent, is_remote)
        try:
            if request.resent and (earlier := store.answered(call)):
                return earlier
            with store.serving(call), context.over(link):
                answer = _run(connection, request, link)
                if link.fault and (self._will_pass(link.fault) or _lost_its_stream(link)):
                    return None
                if connection.interrupted:
                    return Answer(main.INTERRUPTED)
                store.finish(answer)
        except Overtaken:
            return None
        except (PdxError, OSError) as error:
            if self._will_pass(error):
                return None
            answer = _refusal(request.tool, error)
        # A harness takes 2 from a hook as an order, which only a wake means to give.
        is_order = request.args[:1] == ["hook"] and answer.stderr.startswith(b"{")
        return _as_failure(answer) if is_order else answer

    def _will_pass(self, fault: Exception) -> bool:
        """Whether it comes of an upgrade or of a store that is busy, and not of the call."""
        if (is_busy := was_busy(fault)) is not None:
            return is_busy
        if not isinstance(fault, PdxError):
            # This process may have loaded half of the next version.
            with suppress(OSError):
                if wire.build() == self._build:
                    return False
            return True
        return not self._store.is_holding and self._store.is_outgrown()


@dataclass(frozen=True)
class _Warden:
    link: context.Link
    request: Request
    outputs: tuple[Output, ...]

    def admit(self, ctx: Context) -> None:
        with self.link.store.read() as tx:
            run = runs.get(tx, self.link.run_id)
            may_repeat = served.admit(tx, run, ctx.command_path)
            reach.limit(tx, run, ctx, self.request.cwd)
        # Any other answer may be recorded, so it is sent whole, after its commit.
        if may_repeat:
            self.link.store.let_go()
            for output in self.outputs:
                output.streams = True

    def failed(self, error: Exception) -> None:
        self.link.fault = error


def _run(connection: Connection, request: Request, link: context.Link) -> Answer:
    stdout, stderr = Output(connection, client.OUT), Output(connection, client.ERR)
    warden = _Warden(link, request, (stdout, stderr))

    def read(path: str = "") -> bytes:
        # The caller could take for ever, and every other writer would wait.
        if link.store.is_holding:
            raise PdxError("This is a bug in Pandora's Box: a command read stdin after it wrote.")
        return connection.read_file(path) if path else connection.read_stdin()

    def open_file(path: str) -> BinaryIO:
        if not request.sends_files:
            raise Invalid(
                "This run began before the box was upgraded, and cannot send a file by its name. "
                "Give - as the name, and the file on stdin."
            )
        return io.BufferedReader(Stdin(partial(read, path), False))

    link.open_file = open_file
    with _streams(io.BufferedReader(Stdin(read, request.at_terminal)), stdout, stderr):
        try:
            served.refuse_tool_flags(request.args)
            with connection.interruptible():
                code = main.run(request.tool, request.args, warden)
        except KeyboardInterrupt:
            code = main.INTERRUPTED
    return Answer(code, bytes(stdout.kept), bytes(stderr.kept))


def _lost_its_stream(link: context.Link) -> bool:
    if not link.is_remote:
        return False
    from pdx.remote.errors import Unreachable

    return isinstance(link.fault, Unreachable)


def _as_failure(answer: Answer) -> Answer:
    return Answer(1, answer.stdout, answer.stderr)


def _refusal(tool: str, error: Exception) -> Answer:
    code, report = main.refusal(tool, error)
    return Answer(code, b"", f"{report}\n".encode(errors="backslashreplace"))


@contextmanager
def _streams(stdin: io.BufferedReader, *outputs: Output) -> Iterator[None]:
    before = sys.stdin, sys.stdout, sys.stderr
    sys.stdin = io.TextIOWrapper(stdin, "utf-8", "surrogateescape")
    writers = [io.TextIOWrapper(io.BufferedWriter(each, 1 << 16), "utf-8") for each in outputs]
    sys.stdout, sys.stderr = writers
    try:
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = before
        for output, writer in zip(outputs, writers, strict=True):
            output.streams = False
            writer.close()


@contextmanager
def _turn(paths: Paths, run_id: str) -> Iterator[None]:
    """SQLite's lock goes to whoever asks most, so a run asks with one call at a time."""
    lock = os.open(paths.link(run_id), os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fcntl.flock(lock, fcntl.LOCK_EX)
            time.sleep(_REST_SECONDS)
        yield
    finally:
        os.close(lock)
