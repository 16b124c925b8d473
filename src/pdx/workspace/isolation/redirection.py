"""Where an environment names the person's checkout, making it name one of ours instead."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pdx.config import harnesses, sandboxing
from pdx.workspace import git
from pdx.workspace.isolation.startup import sitecustomize
from pdx.workspace.isolation.startup.sitecustomize import Tree

# These may lie in a checkout, as when a home folder is a repo, but do not say where code is.
_LEFT_ALONE = {"HOME", "SHELL", "PWD", "OLDPWD", "TMPDIR", "_"}
_LEFT_ALONE_PREFIXES = ("PDX_", "PITHOS_", "GIT_", "XDG_", "DIRENV_", "TMUX")
_SYSTEM_PROGRAMS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin"}


def variables(checkout: Path, env: Mapping[str, str], links: Path) -> dict[str, str]:
    """The variables that must change. `links` is a folder to make stand-ins for programs in."""
    tree = tree_of(checkout)
    # An agent's variables are worked out before its checkout is lent.
    hidden = tree.others or (sandboxing.in_force() and _theirs(checkout))
    changed = {sitecustomize.THEIR_TREES: os.pathsep.join(hidden)} if hidden else {}
    left_alone = _LEFT_ALONE.union(harnesses.gather(lambda each: each.variables.locations))
    for name, value in env.items():
        if "/" not in value or name in left_alone or name.startswith(_LEFT_ALONE_PREFIXES):
            continue
        entries = value.split(os.pathsep)
        if name == "PATH":
            aimed = [each for entry in entries for each in _programs(tree, entry, links)]
        else:
            aimed = [_entry(tree, entry) for entry in entries]
        if aimed != entries:
            changed[name] = os.pathsep.join(aimed)
    modules = changed.get("PYTHONPATH", env.get("PYTHONPATH"))
    first = os.path.dirname(sitecustomize.__file__)
    return changed | {
        "PYTHONPATH": os.pathsep.join(filter(None, [first, modules])),
        sitecustomize.TREE: tree.root,
    }


def tree_of(checkout: Path) -> Tree:
    """Where confined code has been, any folder may pose as a checkout of the repo."""
    return Tree(str(checkout), _theirs(checkout) if git.lent(checkout) else None)


def _theirs(checkout: Path) -> list[str]:
    """The person's checkouts, and never none. A bare repo stands for itself."""
    common = git.common_dir(git.linked_dir(checkout) or checkout / ".git")
    found = [common.parent if common.name == ".git" else common]
    # As git lists them, but with no process.
    for each in sorted(common.glob("worktrees/*/gitdir")):
        with suppress(OSError):
            if not each.with_name(git.OVERRIDES).exists():
                found.append((each.parent / os.fsdecode(each.read_bytes()).rstrip("\n")).parent)
    return [os.path.realpath(each) for each in found]


def _entry(tree: Tree, entry: str) -> str:
    found = tree.locate(entry) if os.path.isabs(entry) else None
    if found is None:
        return entry
    ours = Path(tree.root, found[1])
    # What is tracked there and missing here has been deleted, and must not be found there instead.
    return str(ours) if ours.exists() or is_tracked(*found) else entry


def _programs(tree: Tree, entry: str, links: Path) -> Iterator[str]:
    """What takes the place of one folder of PATH."""
    if os.path.isabs(entry) and entry not in _SYSTEM_PROGRAMS:
        if found := tree.locate(entry):
            # Ours comes first even before it exists, since a set-up may make it.
            yield str(Path(tree.root, found[1]))
            if is_tracked(*found):
                return
        if stand_ins := _stand_ins(tree, entry, links):
            yield str(stand_ins)
    yield entry


def _stand_ins(tree: Tree, entry: str, links: Path) -> Path | None:
    """For programs that are links into their source, as `npm link` and workspaces make."""
    folder = None
    with suppress(OSError), os.scandir(entry) as programs:
        for program in programs:
            if program.is_symlink() and (ours := tree.aimed(program.path)) != program.path:
                folder = links / entry.lstrip(os.sep)
                folder.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    (folder / program.name).symlink_to(ours)
    return folder


def is_tracked(root: str, relative: str) -> bool:
    """Whether it is a tracked file, or a folder that holds one."""
    if sitecustomize.is_installed(relative):
        return False
    args = ("--literal-pathspecs", "ls-files", "--recurse-submodules", "--", relative or ".")
    return bool(git.attempt(Path(root), *args).stdout)
