"""Whether to propose the sandbox. Its key holds for the whole box, and not for one repo."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, real
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import Invalid
from pdx.sandbox import availability
from pdx.sandbox.errors import Unavailable
from pdx.workspace import git
from pdx.workspace.settings import settings_for

TABLE = (Sandbox.table,)


@dataclass(frozen=True)
class Choice:
    # Whether it is on once the proposal is saved, and whether that takes writing the key.
    on: bool = False
    is_written: bool = False
    # Nobody asked for it, so the proposal can do without.
    is_offer: bool = False
    # The other places whose set-up or check it would confine for the first time.
    others: tuple[Path, ...] = ()
    note: str = ""

    @property
    def changes(self) -> dict[str, bool]:
        return {"enabled": self.on} if self.is_written else {}


def choose(config: Config, repo: Path, asked: bool | None, used: Iterable[Path]) -> Choice:
    """`used` are the places that work has been queued in."""
    settings = config.section(Sandbox)
    before = settings.enabled if "enabled" in settings.model_fields_set else None
    wanted = before if asked is None else asked
    is_written = wanted != before
    if wanted is False:
        turns = "is turned OFF for the whole box, in every repo" if before else "stays off"
        note = f"The sandbox {turns}. Agents and checks can reach all that you can."
        return Choice(is_written=is_written, note=note)
    try:
        availability.try_one(config, os.environ)
    except Unavailable as why:
        if wanted:
            said = f"Nothing was run or saved. The sandbox cannot be started. {why.cause} {why.fix}"
            raise Invalid(said) from None
        return Choice(note=f"Agents get no sandbox here. {why.cause} {why.fix}")
    if before:
        return Choice(on=True, note="The sandbox is on, so the set-up and the check run in it.")
    others = _others(config, repo, used)
    if not wanted and (doubt := _doubt(others)):
        return Choice(note=f"The sandbox stays off. {doubt}")
    return Choice(True, True, is_offer=not wanted, others=others, note=_meaning(settings, others))


def _others(config: Config, repo: Path, used: Iterable[Path]) -> tuple[Path, ...]:
    """A repo or a folder in one, once for each set of commands that it has."""
    found: dict[tuple[object, ...], Path] = {}
    for place in (repo, *sorted({*map(real, config.section(Landing).repos), *used})):
        root = git.top_level(place) if place.is_dir() else None
        if root and place != config.paths.user.resolve():
            settings = settings_for(config, place)
            if settings.setup or settings.check:
                found.setdefault((git.main_checkout(root), settings.setup, settings.check), place)
    return tuple(place for place in found.values() if place != repo)


def _doubt(others: tuple[Path, ...]) -> str | None:
    if others:
        return (
            f"It would hold for {_listed(others)} too. With --sandbox, every check is tried in it, "
            "and it is turned on if they all pass."
        )
    if sys.platform == "darwin":
        return "It has never been tested on macOS. To turn it on all the same: --sandbox"
    return None


def _meaning(settings: Sandbox, others: tuple[Path, ...]) -> str:
    roles = ["Headless agents"] if settings.roles is None else settings.roles
    whom = ", ".join([*roles, "set-ups and checks"])
    network = " The network stays open." if settings.network == "open" else ""
    too = f" The commands of {_listed(others)} are tried in it too." if others else ""
    return (
        f"The sandbox is turned on for the WHOLE BOX, in every repo. {whom} reach their own work "
        "and your toolchains, but not your other files, your logins "
        f"or most variables.{network}{too} --no-sandbox keeps it off."
    )


def _listed(places: tuple[Path, ...]) -> str:
    return ", ".join(map(str, places))
