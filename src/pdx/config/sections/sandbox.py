"""Which runs the operating system confines, and what more they may reach."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator

from pdx.config.section import Section
from pdx.config.sections.landing import Directory, Name
from pdx.domain.roles import HOPE, Mode

LOOPBACK = ("localhost", "127.0.0.1")
# Such a port is opened inside the sandbox too, where nothing may open a lower one.
LOWEST_LOCAL_PORT = 1024
_HOST = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*(:(?P<port>\d{1,5}))?", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_][\w*]*", re.ASCII)


def _a_host(spelling: str) -> str:
    found = _HOST.fullmatch(spelling)
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError(
            'must be a host with no scheme or path, such as "pypi.org", "*.npmjs.org" or '
            '"git.example.com:8443"'
        )
    name, _, port = spelling.lower().partition(":")
    if name in LOOPBACK and int(port or 0) < LOWEST_LOCAL_PORT:
        raise ValueError(f'needs a port from {LOWEST_LOCAL_PORT} up, as in "{name}:5432"')
    return spelling.lower()


def _a_variable(spelling: str) -> str:
    # It is never quoted back, since it may hold a value.
    if not _VARIABLE.fullmatch(spelling):
        raise ValueError('must be the name of a variable, such as "DATABASE_URL" or "MYAPP_*"')
    return spelling


def _a_place(spelling: str) -> str:
    if "\0" in spelling:
        raise ValueError("cannot hold a NUL character")
    if "*" in spelling:
        raise ValueError(f"has a * in {spelling!r}. Name the file or the folder itself")
    return spelling


Places = tuple[Annotated[Directory, AfterValidator(_a_place)], ...]


class Sandbox(Section):
    table: ClassVar[str] = "sandbox"

    enabled: bool = False
    roles: tuple[Name, ...] | None = None
    read: Places = ()
    write: Places = ()
    hide: Places = ()
    network: Literal["open", "model"] = "open"
    hosts: tuple[Annotated[str, AfterValidator(_a_host)], ...] = ()
    variables: tuple[Annotated[str, AfterValidator(_a_variable)], ...] = ()

    def confines(self, role: str, mode: Mode) -> bool:
        """Hope is the box's own program. She confines the checks that she runs."""
        listed = mode == "afk" if self.roles is None else role in self.roles
        return self.enabled and listed and role != HOPE

    @property
    def confines_checks(self) -> bool:
        """Set-ups and checks run what any agent wrote, so `roles` has no say."""
        return self.enabled
