"""Serves one stream on its standard input and output, and exits when that is lost."""

import json
import os
import shutil
import signal
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from pdx import __version__
from pdx.config import load
from pdx.domain.errors import Invalid, PdxError, ProcessError
from pdx.far_side.request import Request
from pdx.far_side.side import Side
from pdx.hosts.shim.identity import birth
from pdx.remote import messages
from pdx.remote.dialling import GREETING, PROTOCOL
from pdx.remote.pipes import FilePipe
from pdx.remote.stream import Channel, Stream
from pdx.system.files import absolute, private_dir
from pdx.system.masking import known
from pdx.system.paths import Paths

# An operation is named MODULE.NAME.
_MODULES = ("runs", "following", "launching", "judging", "repos", "checks", "survey")
_LONGEST_REQUEST = 1 << 30
_HELLO_SECONDS = 120


def main() -> NoReturn:
    pipe = FilePipe(os.dup(0), os.dup(1))
    # Nothing that is started from here may read the stream, or write into it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    hello = _hello(pipe)
    try:
        side = _settle_in(hello)
    except (PdxError, OSError) as error:
        pipe.write(GREETING + json.dumps({"error": str(error)}).encode() + b"\n")
        os._exit(1)
    said = {"version": __version__, "data": str(side.paths.data)}
    pipe.write(GREETING + json.dumps(said).encode() + b"\n")
    side.stream = Stream(pipe, hello["silence_seconds"], partial(_answer, side), dials=False)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        side.stream.start()
        side.stream.lost.wait()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    side.stream.close()
    if side.relay:
        side.relay.close()
    for last in side.at_exit:
        with suppress(PdxError, OSError):
            last()
    shutil.rmtree(_scratch(side.paths.data), ignore_errors=True)
    # A set-up or a check ends with this process. Runs go on.
    os._exit(0)


def _hello(pipe: FilePipe) -> dict[str, Any]:
    line = b""
    while not line.endswith(b"\n") and (more := pipe.read(_HELLO_SECONDS)):
        line += more
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        sys.exit("Only a box runs this. To try a host, run `pdx host check NAME` where the box is.")


def _settle_in(hello: Mapping[str, Any]) -> Side:
    if hello.get("protocol") != PROTOCOL:
        raise Invalid(f"It has pdx {__version__}, which cannot serve this box. Install the box's.")
    env = os.environ
    for name in [name for name in env if name.startswith(("PDX_", "PITHOS_", "SSH_"))]:
        del env[name]
    env.update(hello["env"])
    beside = (os.path.dirname(os.path.abspath(sys.argv[0])), os.path.expanduser("~/.local/bin"))
    first = map(os.path.expanduser, hello["path"])
    env["PATH"] = os.pathsep.join(dict.fromkeys([*first, *os.get_exec_path(), *beside]))
    try:
        data = private_dir(absolute(hello["directory"])).resolve()
        _clear_leftovers(data)
        os.chdir(data)
    except OSError as error:
        raise ProcessError(
            f"Cannot make {hello['directory']} there: {error.strerror}. Change `directory`."
        ) from None
    paths = Paths(data, data / "config")
    env["PDX_DATA_DIR"] = str(data)
    # Readers of the limits take a box with no such file for one with the defaults.
    (private_dir(paths.user) / "supervisor.toml").touch()
    load.impose(paths, {})
    with suppress(OSError):
        known.note(data, env)
    return Side(paths, hello["is_sandbox"])


def _scratch(data: Path) -> Path:
    return data / "tmp" / str(os.getpid())


def _clear_leftovers(data: Path) -> None:
    """Of far sides that were killed."""
    for folder in private_dir(data / "tmp").iterdir():
        if folder.name.isdecimal() and birth(int(folder.name)) is None:
            shutil.rmtree(folder, ignore_errors=True)


def _answer(side: Side, channel: Channel) -> None:
    asked = messages.receive(channel, _LONGEST_REQUEST)
    try:
        with TemporaryDirectory(dir=private_dir(_scratch(side.paths.data))) as folder:
            file, reply = Path(folder, "file"), Path(folder, "reply")
            if messages.has_file(asked):
                messages.save(channel, asked, file, None)
            tables = asked["tables"] | ({"sandbox": {}} if side.is_sandbox else {})
            config = load.impose(side.paths, tables)
            module, _, name = asked["operation"].partition(".")
            known_here = module in _MODULES and import_module(f"pdx.far_side.{module}").OPERATIONS
            if not known_here or name not in known_here:
                raise Invalid(
                    f"pdx {__version__} there cannot do {asked['operation']}. Upgrade it."
                )
            result = known_here[name](Request(side, config, asked["args"], file, reply, channel))
            messages.send(channel, {"result": result}, reply if reply.exists() else None)
    except PdxError as error:
        messages.send(channel, {"error": error.message, "code": error.code})
    except OSError as error:
        messages.send(channel, {"error": str(error), "code": ProcessError.code})
    except Exception:
        said = f"This is a bug in Pandora's Box, on the host:\n{traceback.format_exc(-4)}"
        messages.send(channel, {"error": said, "code": PdxError.code})
