"""What confined code gets of the repo that it works in."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from pdx.sandbox.confinement import Confinement, Mount
from pdx.system.files import write_atomic
from pdx.workspace import git
from pdx.workspace.clones import git_dirs, git_settings, submodules
from pdx.workspace.clones.loans import Loan

# macOS cannot show a file at another path.
CAN_MOUNT = sys.platform != "darwin"
_OF_A_MODULE = ("core.repositoryformatversion", "core.worktree", "core.filemode")


def of_loan(
    confinement: Confinement, loan: Loan, env: Mapping[str, str], *, edits: bool = True
) -> Confinement:
    """The whole checkout and its clone, to write. Of the repo, only its objects, to read."""
    handed, pointer = loan.handed(), loan.checkout / ".git"
    own = (loan.checkout, loan.private)
    return _led(confinement, loan.given, pointer, loan.given / "pointer", env).plus(
        write=own if edits else (),
        read=(*own, pointer, *map(Path, handed.read if handed else ())),
        mounts=_bare_configs(loan.git_dir, loan.given),
    )


def of_checkout(
    confinement: Confinement, checkout: Path, folder: Path, env: Mapping[str, str]
) -> Confinement:
    """A checkout of the person's, to read, with a git dir that is made in `folder`.

    Their own holds their logins. A cover over its config would fall off when git next rewrote that.
    """
    pointer, given, copy = checkout / ".git", folder / "given", folder / "git"
    theirs = git.linked_dir(checkout) or pointer.resolve()
    settings = git_settings.of(checkout)
    git_dirs.give(given, checkout, copy, settings)
    git_dirs.write(copy, theirs, given, git_dirs.refs_of(checkout))
    shown = [*map(Path, git_dirs.borrowed(theirs)), theirs / "modules"]
    named = map(Path, git_dirs.named_files(settings, theirs))
    confinement = confinement.plus(read=(checkout, copy, *named))
    if not (CAN_MOUNT and pointer.is_dir()):
        hidden = [pointer] * pointer.is_dir()
        led = _led(confinement, given, pointer, given / "pointer", env)
        return led.plus(read=shown, hide=hidden, mounts=_bare_configs(theirs, given))
    within = [each for each in shown if each.is_relative_to(theirs) and each.is_dir()]
    for each in within:
        (copy / each.relative_to(theirs)).mkdir(parents=True, exist_ok=True)
    return _led(confinement, given, pointer, copy, env).plus(
        read=(each for each in shown if each not in within),
        mounts=(*(Mount(each, each) for each in within), *_bare_configs(theirs, given)),
    )


def _led(
    confinement: Confinement, given: Path, pointer: Path, stand_in: Path, env: Mapping[str, str]
) -> Confinement:
    """So that git finds the git dir that is meant for it."""
    personal, confinement = str(given / "personal"), confinement.plus(read=[given])
    # What these set is among the settings, if it is harmless, and not all of them pass.
    confinement = confinement.plus(env={"GIT_CONFIG_COUNT": "0"})
    if CAN_MOUNT:
        # As the system's, so that `git config --global` still has a file to write.
        variables = {"GIT_CONFIG_SYSTEM": personal, "GIT_CONFIG_NOSYSTEM": "0"}
        return confinement.plus(mounts=[Mount(stand_in, pointer)], env=variables)
    path = f"{given / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
    return confinement.plus(env={"GIT_CONFIG_GLOBAL": personal, "PATH": path})


def _bare_configs(git_dir: Path, given: Path) -> Iterator[Mount]:
    """Submodules that the person cloned have configs of their own, which may hold logins."""
    for count, module in enumerate(submodules.under(git_dir) if CAN_MOUNT else ()):
        config = module / "config"
        listed = git.run(given, "config", "--file", str(config), "--list", "-z").split("\0")
        entries = (entry.partition("\n") for entry in listed)
        kept = [(k, v) for k, _, v in entries if k.startswith("extensions.") or k in _OF_A_MODULE]
        write_atomic(given / f"module-{count}", git_settings.written(kept))
        yield Mount(given / f"module-{count}", config)
