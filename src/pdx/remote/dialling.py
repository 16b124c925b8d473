"""Opening a stream to a far side. Each end first sends one line, which says who it is."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pdx import __version__
from pdx.config.load import effective
from pdx.domain.text import one_line
from pdx.remote import carriers, requests
from pdx.remote.carriers import Carrier
from pdx.remote.errors import Refused, Unfit, Unreachable
from pdx.remote.places import Place
from pdx.remote.stream import Channel, Pipe, Stream
from pdx.system.paths import Paths
from pdx.system.waiting import Stopwatch

# Runs outlive upgrades, so a box must go on serving each that it has released.
PROTOCOL = 1
# Before the far side's line. A login script may have printed anything ahead of it.
GREETING = b"\0pdx-far-side "
_GREETING_SECONDS = 60
_LONGEST_BANNER = 1 << 20


@dataclass(frozen=True)
class Line:
    """An open stream, and what its far side said of itself."""

    paths: Paths
    place: Place
    stream: Stream
    version: str
    # Its data dir.
    data: PurePosixPath

    def ask(
        self,
        operation: str,
        args: Mapping[str, Any] = {},
        *,
        send: Path | None = None,
        into: Path | None = None,
    ) -> Any:
        config, name = effective(self.paths), self.place.name
        return requests.exchange(self.stream.open(), config, name, operation, args, send, into)

    def require_same_version(self) -> None:
        """Before new work. What already runs there is seen to its end by any version."""
        if self.version != __version__:
            is_pod = self.place.settings.kind == "kubernetes"
            fix = "Build the image from this version" if is_pod else "Install that version there"
            raise Unfit(f"It has pdx {self.version}, and this box has {__version__}.", f"{fix}.")

    def close(self) -> None:
        self.stream.close()


def dial(
    paths: Paths,
    place: Place,
    carrier: Carrier,
    site: str,
    env: Mapping[str, str],
    accept: Callable[[Channel], None] = lambda channel: None,
) -> Line:
    pipe = carrier.pipe(site)
    try:
        with suppress(OSError):
            pipe.write(json.dumps(hello(place, carrier, env)).encode() + b"\n")
        said, rest = _greeting(pipe)
    except BaseException:
        pipe.close()
        raise
    stream = Stream(pipe, place.settings.silence_seconds, accept, dials=True)
    stream.start(rest)
    return Line(paths, place, stream, one_line(said["version"], 40), PurePosixPath(said["data"]))


def hello(place: Place, carrier: Carrier, env: Mapping[str, str]) -> dict[str, object]:
    settings = place.settings
    return {
        "protocol": PROTOCOL,
        "directory": f"{carrier.directory}/{place.tenant}",
        "silence_seconds": settings.silence_seconds,
        "path": settings.path,
        "env": {**{name: env[name] for name in settings.variables if name in env}, **settings.env},
        # A pod is its own sandbox, and can make no other inside.
        "is_sandbox": carrier.has_many_sites,
    }


@contextmanager
def visit(
    paths: Paths,
    place: Place,
    site: str,
    env: Mapping[str, str],
    waiting: Callable[[str], None] = lambda why: None,
) -> Iterator[Line]:
    """A far side for one job, such as a check. What it has started ends when the line does."""
    carrier = carriers.of(place, env)
    try:
        carrier.make(site, waiting)
        with closing(dial(paths, place, carrier, site, env)) as line:
            yield line
    finally:
        # The daemon removes any that is left.
        with suppress(Unreachable):
            carrier.remove(site)


def _greeting(pipe: Pipe) -> tuple[dict[str, str], bytes]:
    heard, waited = b"", Stopwatch()
    while b"\n" not in heard.partition(GREETING)[2]:
        if waited.read() > _GREETING_SECONDS or len(heard) > _LONGEST_BANNER:
            raise Unreachable(f"Its pdx did not answer within {_GREETING_SECONDS} s.")
        try:
            more = pipe.read(1)
        except OSError:
            more = b""
        if more == b"":
            raise _failure(pipe)
        heard += more or b""
    line, _, rest = heard.partition(GREETING)[2].partition(b"\n")
    try:
        said = {name: str(value) for name, value in json.loads(line).items()}
    except (ValueError, AttributeError):
        said = {}
    if "error" in said or not {"version", "data"} <= said.keys():
        raise Unfit(one_line(said.get("error", "Its pdx answered with nonsense."), 600))
    return said, rest


def _failure(pipe: Pipe) -> Unreachable:
    said = pipe.complaint() or "The connection ended with no answer."
    if "'host'" in said and "command" in said:
        return Unfit("Its pdx is too old to be a host.", f"Install {__version__} there.")
    refusal: Refused | None = getattr(pipe, "refusal", None)
    return refusal or (Refused if getattr(pipe, "was_refused", False) else Unreachable)(said)
