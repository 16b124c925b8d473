"""Where every command starts: hands it to the box's warm server, or runs it here.

Every call pays for what this file imports, so the warm path uses only built-in modules. `os`
would make a launcher's call a seventh slower, and `socket` or `typing` about twice as slow.
"""

import marshal
import posix
import sys

from pdx import __version__, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import Any

# These `pdx` commands own the terminal, live long, or start, stop or examine the server itself.
IN_PROCESS = (
    *("open", "close", "init", "attach", "demo", "doctor", "restore", "import"),
    *("ui", "mcp", "service", "repo add", "daemon run", "daemon stop", "daemon restart"),
    "host check",
)
# So does any command with one of these.
IN_PROCESS_FLAGS = ("--watch", "--follow", "--show-completion", "--install-completion")
# And these at a terminal, where they may open a picker, or ask who called them.
PICKERS = (
    *("add", "run kill", "run show", "run transcript", "task kill", "task show"),
    *("promote", "demote", "approve", "deny", "graph"),
)
# Paths that mean something else in another process.
_OWN_PATHS = ("/dev/fd/", "/dev/tty", "/proc/self/")

_SOCKET = "warm.sock"
_LONGEST_ADDRESS = 100
_GREETING_SECONDS = 5.0
_INTERRUPTED = 130
_IMPORTED_OBJECTS = 300_000


def pdx() -> int:
    return _main("pdx")


def pithos() -> int:
    return _main("pithos")


def pandora_spawn() -> int:
    return _main("pandora-spawn")


def runs_in_process(tool: str, args: list[str], at_terminal: bool) -> bool:
    # A shell asks for completions with no arguments.
    if not args or any(arg in IN_PROCESS_FLAGS for arg in args):
        return True
    if any(path in arg for arg in args for path in _OWN_PATHS):
        return True
    words = _split_data_dir(args)[1][:2]
    if tool != "pdx" or not words:
        return False
    listed = IN_PROCESS + PICKERS if at_terminal else IN_PROCESS
    return words[0] in listed or " ".join(words) in listed


def _main(tool: str) -> int:
    args = sys.argv[1:]
    if tool == "pdx" and args[:1] == ["host"] and args[1:2] in (["serve"], ["keep"], ["attach"]):
        return _be_a_host(args[1], args[2:])
    try:
        code = _shortcut(tool, args)
        if code is None:
            return _run_here(tool, args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    # Nothing is buffered, and Python's own shutdown would add a sixth to a warm call.
    posix._exit(code)


def _be_a_host(job: str, args: list[str]) -> int:
    """What a box runs on another machine. It is no command of any box that is open there."""
    if sys.flags.no_site:
        import site

        site.main()
    from pdx.far_side.main import run

    return run(job, args)


def _shortcut(tool: str, args: list[str]) -> int | None:
    """The exit code, or None if the command has certainly not run."""
    if None in (sys.stdin, sys.stdout, sys.stderr):
        return None
    mode = _variable("PDX_WARM")
    try:
        # Through typer, with the box closed, this would take seven times as long.
        if args == ["--version"]:
            posix.write(1, f"{tool} {__version__}\n".encode())
            return 0
        if mode == "off" or runs_in_process(tool, args, posix.isatty(0) or posix.isatty(1)):
            # The MCP server is the one command that runs inside a sandbox.
            if _split_data_dir(args)[1][:1] != ["mcp"]:
                _take_link(tool, args)
            return None
        server = _send(tool, args)
    except OSError:
        server = None
    code = _await(tool, server) if server else None
    if code is None:
        _take_link(tool, args)
    if code is None and mode == "require":
        return _fail(tool, "No warm server took the command, and PDX_WARM=require. Run `pdx open`.")
    return code


def _take_link(tool: str, args: list[str]) -> None:
    """Inside a sandbox, where an installed command may come before the link's own on PATH."""
    if run_id := _variable("PITHOS_RUN_ID"):
        launcher = f"{_data_dir(tool, args)}/links/{run_id}/bin/{tool}"
        if posix.access(launcher, posix.X_OK):
            posix.execv(launcher, [launcher, *args])


def _run_here(tool: str, args: list[str]) -> int:
    import atexit
    import gc

    def back_to_usual(*_: object) -> None:
        gc.set_threshold(*usual)

    # Importing makes many objects and almost no garbage, so the first collection can wait.
    # That saves a tenth of what `pdx open` spends on imports, and 5% of other cold commands.
    usual = gc.get_threshold()
    gc.set_threshold(_IMPORTED_OBJECTS)
    gc.callbacks.append(back_to_usual)
    if tool == "pdx":
        # Or Python's shutdown would search all of pydantic, and much else, for garbage.
        atexit.register(gc.freeze)
    if sys.flags.no_site:
        import site

        site.main()
    from pdx.cli.main import run

    return run(tool, args)


def _send(tool: str, args: list[str]) -> "socket | None":
    directory = _data_dir(tool, args)
    # The request holds the caller's environment, so it goes only to the caller's own server.
    if posix.stat(f"{directory}/{_SOCKET}").st_uid != posix.geteuid():
        return None
    import _socket

    here = posix.open(".", getattr(posix, "O_PATH", posix.O_RDONLY))
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.settimeout(_GREETING_SECONDS)
        _connect(server, directory, here)
        request = _request(tool, args)
        if server.recv(1024) == wire.build():
            server.settimeout(None)
            fds = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (0, 1, 2, here))
            sent = server.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, fds)])
            if sent < len(request):
                server.sendall(request[sent:])
            # `here` stays open: macOS may flush a descriptor that is closed in transit.
            return server
    except OSError:
        pass
    posix.close(here)
    server.close()
    return None


def _connect(server: "socket", directory: str, here: int) -> None:
    path = f"{directory}/{_SOCKET}"
    if path.isascii() and len(path) <= _LONGEST_ADDRESS:
        server.connect(path)
        return
    # From its own directory, the socket's name is short enough however deep that is.
    posix.chdir(directory)
    try:
        server.connect(_SOCKET)
    finally:
        posix.fchdir(here)


def _request(tool: str, args: list[str]) -> bytes:
    umask = posix.umask(0o077)
    posix.umask(umask)
    streams: tuple[Any, ...] = (sys.stdin, sys.stdout, sys.stderr)
    settings = [(s.encoding, s.errors, s.line_buffering, s.write_through) for s in streams]
    body = marshal.dumps((tool, args, posix.environ, umask, settings))
    return len(body).to_bytes(wire.LENGTH_BYTES, "big") + body


def _await(tool: str, server: "socket") -> int | None:
    interrupted = False
    while True:
        try:
            if interrupted:
                interrupted = False
                _interrupt(server)
            answer = server.recv(2)
            break
        except KeyboardInterrupt:
            interrupted = True
        except OSError:
            answer = b""
            break
    if answer == wire.DECLINED:
        server.close()
        return None
    if answer[:1] == wire.FINISHED:
        return answer[1]
    return _fail(
        tool,
        "The box's command server stopped partway, so the outcome is unknown. The command was "
        "not run again. Check whether it took effect before you repeat it.",
    )


def _interrupt(server: "socket") -> None:
    try:
        server.send(wire.INTERRUPT)
    except OSError:
        # It has just finished, and its answer is still there to read.
        return


def _fail(tool: str, message: str) -> int:
    """Report as `cli.main` would. The message is ours, and needs no escaping."""
    code = "IPC_ERROR" if tool == "pdx" else "INTERNAL_ERROR"
    report = f'{{"ok":false,"error":{{"code":"{code}","message":"{message}"}}}}'
    print(f"pdx: {message}" if tool == "pdx" and posix.isatty(2) else report, file=sys.stderr)
    return 2 if tool == "pdx" else 1


def _data_dir(tool: str, args: list[str]) -> str:
    """Where to look for a server. A wrong guess is harmless: the command finds its own box."""
    directory = _split_data_dir(args)[0] if tool == "pdx" else None
    if tool != "pdx" and (database := _variable("PITHOS_DB")):
        directory = database.rpartition("/")[0] or "."
    directory = directory or _variable("PDX_DATA_DIR") or "~/.pdx"
    return _variable("HOME") + directory[1:] if directory.startswith("~/") else directory


def _split_data_dir(args: list[str]) -> tuple[str | None, list[str]]:
    """The value of `--data-dir`, and the other arguments."""
    directory, others = None, []
    remaining = iter(args)
    for arg in remaining:
        if arg == "--data-dir":
            directory = next(remaining, None)
        elif arg.startswith("--data-dir="):
            directory = arg.partition("=")[2]
        else:
            others.append(arg)
    return directory, others


def _variable(name: str) -> str:
    value = posix.environ.get(name.encode(), b"")
    return value.decode(sys.getfilesystemencoding(), "surrogateescape")
