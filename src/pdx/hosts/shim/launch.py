"""From a spec file to a running program."""

import _signal  # type: ignore[import-not-found]
import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Spec = dict[str, Any]

_FROM_THE_PANE = (
    *(b"TERM", b"TERM_PROGRAM", b"TERM_PROGRAM_VERSION", b"TMUX", b"TMUX_PANE"),
    *(b"ZELLIJ", b"ZELLIJ_SESSION_NAME", b"ZELLIJ_PANE_ID"),
)
_OF_ANOTHER_TERMINAL = (*_FROM_THE_PANE, b"COLUMNS", b"LINES")


def claim(path: str) -> "Spec | None":
    """The spec, unless a host cancelled it or another shim came first."""
    try:
        with open(path, "rb") as file:
            spec: Spec = marshal.loads(file.read())
        os.unlink(path)
    except FileNotFoundError:
        return None
    return spec


def become(path: str) -> None:
    """Turn into the program, with its stderr in a file."""
    if spec := claim(path):
        os.dup2(os.open(spec["stderr"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
        execute(spec, complaints=2)


def execute(spec: "Spec", complaints: int) -> "NoReturn":
    env = spec["env"]
    if spec["terminal"]:
        env = {name: value for name, value in env.items() if name not in _OF_ANOTHER_TERMINAL}
        env |= {name: os.environb[name] for name in _FROM_THE_PANE if name in os.environb}
    # Python ignores some signals, and an ignored or blocked one would stay so across exec.
    for name in ("HUP", "INT", "QUIT", "TERM", "PIPE", "XFSZ", "TSTP", "TTIN", "TTOU"):
        _signal.signal(getattr(_signal, f"SIG{name}"), _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    step = b"Cannot enter " + spec["cwd"]
    try:
        os.chdir(spec["cwd"])
        if stdin := spec.get("stdin"):
            step = b"Cannot read " + stdin
            os.dup2(os.open(stdin, os.O_RDONLY), 0)
        step = b"Cannot run " + spec["argv"][0]
        os.execve(_find(spec["argv"][0], env), spec["argv"], env)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        os.write(complaints, b"%s: %s." % (step, os.fsencode(cause)))
    finally:
        os._exit(127)


def _find(program: bytes, env: dict[bytes, bytes]) -> bytes:
    # os.execvpe would do, but it imports `warnings` on the way.
    if b"/" in program:
        return program
    for directory in env.get(b"PATH", os.fsencode(os.defpath)).split(b":"):
        path = os.path.join(directory, program)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise ValueError("it is not on PATH")
