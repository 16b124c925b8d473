"""What each of our checkouts has to itself while it lives: ports, a temp dir and logs."""

import errno
import os
import shutil
import socket
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths
from pdx.workspace import locks

PORTS_EACH = 20
# Above the usual ports of dev servers, and below those that the system hands out by itself.
_FIRST_PORTS = range(12000, 32000, PORTS_EACH)


@dataclass(frozen=True)
class Allotment:
    folder: Path

    @classmethod
    def of(cls, paths: Paths, checkout: Path) -> "Allotment":
        """Makes nothing."""
        return cls(_home(paths) / locks.key(checkout))

    @classmethod
    def take(cls, paths: Paths, checkout: Path) -> "Allotment":
        """The checkout's own, made if it has none. Safe from any thread or process."""
        allotment = cls.of(paths, checkout)
        if allotment.first_port is None:
            with locked(private_dir(_home(paths))):
                if allotment.first_port is None:
                    first = _free_range(paths, start=int(allotment.folder.name, 16))
                    folder = private_dir(allotment.folder)
                    write_atomic(folder / "checkout", os.fsencode(checkout.resolve()))
                    write_atomic(folder / "ports", str(first))
        return allotment

    @property
    def checkout(self) -> Path | None:
        with suppress(OSError):
            return Path(os.fsdecode((self.folder / "checkout").read_bytes()))
        return None

    @property
    def first_port(self) -> int | None:
        with suppress(OSError, ValueError):
            return int((self.folder / "ports").read_text())
        return None

    @property
    def programs(self) -> Path:
        """For stand-ins of programs that are links into the person's checkout."""
        return self.folder / "programs"

    @property
    def builds(self) -> Path:
        return self.folder / "builds"

    def port_variables(self) -> dict[str, str]:
        if (first := self.first_port) is None:
            return {}
        return {"PDX_PORT_FIRST": str(first), "PDX_PORT_LAST": str(first + PORTS_EACH - 1)}

    def temp_dir(self) -> Path:
        """In the system's temp dir, where a path is short enough for a socket."""
        if made := self._temp_dir():
            return made
        made = Path(tempfile.mkdtemp(prefix="pdx-", dir=_system_temp_dir()))
        (self.folder / "tmp").unlink(missing_ok=True)
        (self.folder / "tmp").symlink_to(made)
        return made

    def release(self) -> None:
        if temp := self._temp_dir():
            clear(temp)
        clear(self.folder)

    def _temp_dir(self) -> Path | None:
        # The system may have cleared it away, and another user may then have taken the name.
        with suppress(OSError):
            made = (self.folder / "tmp").readlink()
            return made if made.lstat().st_uid == os.getuid() else None
        return None


def clear(path: Path) -> None:
    """Remove what a set-up or a check has had to itself. Follows no link."""
    with suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
    if os.path.lexists(path):
        from pdx.sandbox import clearing

        clearing.remove(path)


def listing(paths: Paths) -> list[Allotment]:
    return [Allotment(folder) for folder in _home(paths).glob("*")]


def _home(paths: Paths) -> Path:
    return paths.data / "checkouts"


def _system_temp_dir() -> str:
    given = os.environ.get("TMPDIR", "")
    return os.path.abspath(given) if os.access(given, os.W_OK) else "/tmp"


def _free_range(paths: Paths, start: int) -> int:
    """Starting from a place of the checkout's own keeps two boxes apart, as a rule."""
    taken = set()
    for allotment in listing(paths):
        if (checkout := allotment.checkout) and checkout.exists():
            taken.add(allotment.first_port)
        else:
            allotment.release()
    for step in range(len(_FIRST_PORTS)):
        first = _FIRST_PORTS[(start + step) % len(_FIRST_PORTS)]
        if first not in taken and all(map(_is_free, range(first, first + PORTS_EACH))):
            return first
    raise ProcessError(
        f"No {PORTS_EACH} ports in a row are free between {_FIRST_PORTS.start} and "
        f"{_FIRST_PORTS.stop}. Remove the worktrees that you do not need: `pdx worktree list`."
    )


def _is_free(port: int) -> bool:
    # Binding to every address fails if any one of them has the port. Nothing listens.
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as probe:
                probe.bind(("", port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return False
    return True
