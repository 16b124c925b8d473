"""The first program in a sandbox. It finishes the walls, and turns into the confined program.

It runs as `python -IS inside.py PROGRAM...`, and imports only what is built in, to start fast.
"""

import _signal  # type: ignore[import-not-found]
import posix
import sys

# Before the name of a variable that must not take effect outside.
HELD = "PDX_INSIDE_"
# With a proxy: the variables that name socat and the ports to relay, and where their sockets are.
RELAY, PORTS, SOCKETS = "PDX_SANDBOX_RELAY", "PDX_SANDBOX_PORTS", "/dev/pdx-network"
_PR_SET_PDEATHSIG = 1
_RELAY_SECONDS = 30
_CREATE_RULESET, _RESTRICT_SELF = 444, 446
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_NOT_RUN = 127


def main(argv: list[str]) -> None:
    _drop_descriptors()
    _keep_to_itself()
    # bubblewrap was started deaf to these, so that it stays to report how the program took them.
    for name in ("HUP", "INT", "QUIT", "TERM", "PIPE", "XFSZ"):
        _signal.signal(getattr(_signal, f"SIG{name}"), _signal.SIG_DFL)
    env = _environment()
    for port in env.pop(PORTS.encode(), b"").split():
        _relay(env[RELAY.encode()], int(port))
    env.pop(RELAY.encode(), None)
    try:
        posix.execve(_find(argv[0], env), argv, env)
    except OSError as error:
        print(f"Cannot run {argv[0]} in the sandbox: {error.strerror}.", file=sys.stderr)
        print("If it is installed elsewhere, add that to `read` in [sandbox].", file=sys.stderr)
        sys.exit(_NOT_RUN)


def _drop_descriptors() -> None:
    """One that was opened outside leads there, and /proc would open it again for writing."""
    posix.closerange(3, max(map(int, posix.listdir("/proc/self/fd"))) + 1)
    stdin = posix.readlink("/proc/self/fd/0")
    if stdin.startswith("/") and not stdin.startswith("/dev/") and posix.access(stdin, posix.R_OK):
        posix.dup2(posix.open(stdin, posix.O_RDONLY), 0)


def _keep_to_itself() -> None:
    """Abstract sockets belong to the network, which may be shared. From Linux 6.12 on, Landlock
    keeps a program from those outside, and from signalling its process group there.
    """
    scopes = bytes(16) + (_ABSTRACT_SOCKETS | _SIGNALS).to_bytes(8, sys.byteorder)
    if (ruleset := _libc("syscall", _CREATE_RULESET, scopes, len(scopes), 0)) >= 0:
        if _libc("syscall", _RESTRICT_SELF, ruleset, 0):
            sys.exit("The kernel has Landlock, but refused to apply it.")
        posix.close(ruleset)


def _libc(function: str, *arguments: object) -> int:
    try:
        # `ctypes` proper takes as long to import as Python takes to start.
        c = __import__("_ctypes")
    except ImportError:
        return -1
    return int(c.call_function(c.dlsym(c.dlopen(None), function), arguments))


def _relay(socat: bytes, port: int) -> None:
    """Carry this port to its socket, for as long as the program lives."""
    import time

    if posix.fork() == 0:
        _libc("prctl", _PR_SET_PDEATHSIG, _signal.SIGKILL, 0, 0, 0)
        # In a group of its own, where Ctrl-C does not reach.
        posix.setpgid(0, 0)
        for stream in range(3):
            posix.dup2(posix.open("/dev/null", posix.O_RDWR), stream)
        near = f"TCP4-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,backlog=256"
        posix.execve(socat, ["socat", "-t", "30", near, f"UNIX-CONNECT:{SOCKETS}/{port}"], {})
    deadline = time.monotonic() + _RELAY_SECONDS
    while time.monotonic() < deadline and not posix.waitpid(-1, posix.WNOHANG)[0]:
        with open("/proc/net/tcp", "rb") as table:
            if b":%04X 00000000:0000 0A" % port in table.read():
                return
        time.sleep(0.002)
    sys.exit(f"The sandbox's proxy did not start: socat does not listen on port {port}.")


def _environment() -> dict[bytes, bytes]:
    """As it was given, since Python may have added a locale. No terminal's server is in reach."""
    with open("/proc/self/environ", "rb") as given:
        pairs = [each.partition(b"=") for each in given.read().split(b"\0")]
    unreachable = (b"TMUX", b"TMUX_PANE", b"ZELLIJ", b"ZELLIJ_SESSION_NAME", b"ZELLIJ_PANE_ID")
    kept = (pair for pair in pairs if pair[0] not in (b"", *unreachable))
    return {name.removeprefix(HELD.encode()): value for name, _, value in kept}


def _find(program: str, env: dict[bytes, bytes]) -> bytes:
    name = program.encode(sys.getfilesystemencoding(), "surrogateescape")
    if b"/" in name:
        return name
    for folder in env.get(b"PATH", b"/bin:/usr/bin").split(b":"):
        path = (folder or b".") + b"/" + name
        if posix.access(path, posix.X_OK) and not posix.access(path + b"/", posix.F_OK):
            return path
    raise OSError(0, "it is not on PATH")


if __name__ == "__main__":
    main(sys.argv[1:])
