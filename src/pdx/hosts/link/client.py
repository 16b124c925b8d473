"""What `pdx` and `pithos` are inside a confined run: sends the call over its link, until answered.

Each link gets a copy, which outlives upgrades. So it imports only built-in modules, and a box must
go on serving every version of this protocol that it has released.

A frame is a kind, a length and that many bytes. The client sends CALL. The box sends OUT and ERR,
READ for each piece of stdin that the command wants, and at last EXIT. The client shuts its half of
the connection for a Ctrl-C. If the connection ends before EXIT, it sends the same call again.

To a client with the flag FILES, a READ may name a file, and then asks for the next piece of that.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _stat
import posix
import sys
import time

VERSION = b"1"
SOCKET, MODULE = "link.sock", "pdx_link"
CALL, DATA, UNREADABLE = b"C", b"D", b"U"
# LATER says that this box cannot serve the call, and that the next one will.
OUT, ERR, READ, EXIT, LATER = b"1", b"2", b"R", b"X", b"L"
# The flags of a call.
RESENT, TERMINAL, FILES = b"r", b"t", b"f"
HEADER_BYTES, CHUNK_BYTES = 5, 1 << 16

INTERRUPTED, _CLOSED_PIPE = 130, 141
_LONGEST_ADDRESS = 100
_FIRST_PAUSE, _LONGEST_PAUSE, _NOTICE_SECONDS = 0.002, 0.25, 3.0
# A call that ends this many workers is itself the cause.
_MOST_CUTS = 20
_UNKNOWN = "Check whether it took effect before you repeat it."


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return kind + len(payload).to_bytes(HEADER_BYTES - 1, "big") + payload


def main(tool: str, directory: str) -> None:
    posix._exit(_Call(tool, directory, sys.argv[1:]).outcome())


class _Ended(Exception):
    """The call is over, with this exit code."""


class _Call:
    def __init__(self, tool: str, directory: str, args: list[str]) -> None:
        self._tool, self._directory, self._args = tool, directory, args
        self._id = posix.urandom(16).hex().encode()
        self._box: _socket.socket | None = None
        self._sent = self._interrupted = self._reading = False
        # What a second sending must give again, and must not print again.
        self._given: list[bytes] = []
        self._files: dict[bytes, int] = {}
        self._printed = {OUT: bytearray(), ERR: bytearray()}

    def outcome(self) -> int:
        if _signal.getsignal(_signal.SIGINT) != _signal.SIG_IGN:
            _signal.signal(_signal.SIGINT, self._interrupt)
        pause, waited, cuts = _FIRST_PAUSE, 0.0, 0
        while not self._interrupted:
            try:
                self._attempt()
            except _Ended as ended:
                return int(ended.args[0])
            except EOFError:
                cuts += 1
            except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
                if not posix.access(f"{self._directory}/{MODULE}.py", posix.F_OK):
                    return self._fail("This run has ended, so the box takes no more of its calls.")
            except OSError as error:
                return self._fail(f"Cannot reach the box over this run's link: {error.strerror}.")
            if cuts == _MOST_CUTS:
                return self._fail(f"The box was cut off {cuts} times in this call. {_UNKNOWN}")
            if waited < _NOTICE_SECONDS <= waited + pause and posix.isatty(2):
                posix.write(2, b"Waiting for the box to be opened again.\n")
            time.sleep(pause)
            waited, pause = waited + pause, min(pause * 2, _LONGEST_PAUSE)
        if self._sent:
            self._fail(f"The call was interrupted before the box answered. {_UNKNOWN}")
        return INTERRUPTED

    def _attempt(self) -> None:
        """Returns if the call is to be sent again later. Raises EOFError if it was cut off."""
        box = _socket.socket(_socket.AF_UNIX)
        try:
            call = self._call()
            self._connect(box)
            if not self._interrupted:
                self._sent = True
                self._send(box, call)
                self._box = box
                if self._interrupted:
                    self._interrupt()
                self._converse(box)
        finally:
            self._box = None
            box.close()

    def _call(self) -> bytes:
        try:
            cwd = posix.getcwdb()
        except OSError:
            cwd = b""
        flags = FILES + RESENT * self._sent + TERMINAL * posix.isatty(0)
        coding = (sys.getfilesystemencoding(), "surrogateescape")
        words = [word.encode(*coding) for word in (self._tool, *self._args)]
        return frame(CALL, b"\0".join([VERSION, self._id, flags, cwd, *words]))

    def _connect(self, box: _socket.socket) -> None:
        path = f"{self._directory}/{SOCKET}"
        if path.isascii() and len(path) <= _LONGEST_ADDRESS:
            box.connect(path)
            return
        # From its own directory, the socket's name is short enough however deep that is.
        here = posix.open(".", getattr(posix, "O_PATH", posix.O_RDONLY))
        try:
            posix.chdir(self._directory)
            box.connect(SOCKET)
        finally:
            posix.fchdir(here)
            posix.close(here)

    def _converse(self, box: _socket.socket) -> None:
        given, heard = 0, {OUT: 0, ERR: 0}
        while True:
            header = _receive(box, HEADER_BYTES)
            kind, payload = header[:1], _receive(box, int.from_bytes(header[1:], "big"))
            if kind == EXIT:
                raise _Ended(payload[0])
            if kind == LATER:
                return
            if kind != READ:
                heard[kind] = self._print(kind, payload, heard[kind])
            elif given < len(self._given) or self._read(payload):
                self._send(box, self._given[given])
                given += 1

    def _send(self, box: _socket.socket, data: bytes) -> None:
        try:
            box.sendall(data)
        except OSError:
            # The box may have refused it halfway, and its answer is still there to read.
            return

    def _read(self, path: bytes) -> bool:
        try:
            self._reading = True
            if not self._interrupted:
                piece = self._piece_of(path) if path else frame(DATA, posix.read(0, CHUNK_BYTES))
                self._given.append(piece)
            self._reading = False
        except KeyboardInterrupt:
            pass
        except OSError as error:
            raise _Ended(self._fail(f"Cannot read stdin: {error.strerror}.")) from None
        return not self._interrupted

    def _piece_of(self, path: bytes) -> bytes:
        try:
            if path not in self._files:
                flags = posix.O_RDONLY | posix.O_NONBLOCK | posix.O_NOCTTY
                self._files[path] = posix.open(path, flags)
            if not _stat.S_ISREG(posix.fstat(self._files[path]).st_mode):
                return frame(UNREADABLE, b"Not a plain file")
            return frame(DATA, posix.read(self._files[path], CHUNK_BYTES))
        except OSError as error:
            return frame(UNREADABLE, str(error.strerror).encode())

    def _print(self, kind: bytes, data: bytes, at: int) -> int:
        """Print what is new of `data`, which comes `at` bytes in. Returns where the next comes."""
        printed = self._printed[kind]
        fresh = data[len(printed) - at :]
        if not data.startswith(printed[at : at + len(data)]):
            # Only a command that changes nothing answers afresh, so it may begin again.
            fresh = b"\n" + printed[:at] + data
        printed[at : at + len(data)] = data
        if len(fresh) > len(data):
            del printed[at + len(data) :]
        try:
            while fresh:
                fresh = fresh[_write(int(kind), fresh) :]
        except BrokenPipeError:
            raise _Ended(_CLOSED_PIPE) from None
        except OSError as error:
            lost = f"The command ran, but its output was lost: {error.strerror}."
            raise _Ended(self._fail(lost)) from None
        return at + len(data)

    def _interrupt(self, *signal: object) -> None:
        if signal and self._interrupted:
            # The first has gone unanswered, as when the call still waits for a worker.
            posix._exit(INTERRUPTED)
        self._interrupted = True
        try:
            if self._box:
                self._box.shutdown(_socket.SHUT_WR)
        except OSError:
            pass
        if self._reading:
            self._reading = False
            raise KeyboardInterrupt

    def _fail(self, message: str) -> int:
        """Report as the box would. The message is ours, and needs no escaping."""
        code = "IPC_ERROR" if self._tool == "pdx" else "INTERNAL_ERROR"
        report = f'{{"ok":false,"error":{{"code":"{code}","message":"{message}"}}}}\n'
        try:  # noqa: SIM105 (contextlib would slow every call)
            posix.write(2, report.encode())
        except OSError:
            pass
        # A harness takes 2 from a hook as an order.
        return 2 if self._tool == "pdx" and self._args[:1] != ["hook"] else 1


def _receive(box: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            more = box.recv(size - len(data))
        except OSError:
            more = b""
        if not more:
            raise EOFError
        data += more
    return data


def _write(stream: int, data: bytes) -> int:
    try:
        return posix.write(stream, data)
    except BlockingIOError:
        # Node leaves the pipes that it shares with a child non-blocking.
        time.sleep(_FIRST_PAUSE)
        return 0
