"""Writing a git dir that borrows a repo's objects. `git clone` would take many times as long."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pdx.system.files import private_dir, write_atomic
from pdx.workspace import git, trunk
from pdx.workspace.clones import git_settings
from pdx.workspace.clones.git_settings import GitSettings

_SHARED = ("refs/heads/", "refs/remotes/", "refs/tags/")
_FORM = "--format=%(HEAD)%00%(objectname)%00%(refname)%00%(symref)"
_MOST_ALTERNATES = 6
_MOST_LINKS = 8
# Where no file can be shown in the place of `.git`, this comes first on PATH.
_REDIRECT = """\
#!/bin/sh
place() {{
  while [ $# -gt 1 ]; do
    case $1 in -C) cd "$2" 2>/dev/null || return; shift ;; -c) shift ;; -*) ;; *) break ;; esac
    shift
  done
  cd -P . && until [ -e .git ] || [ "$PWD" = / ]; do cd ..; done && pwd
}}
case "$GIT_DIR ${{1-}}" in " init" | " clone") ;; " "*)
  [ "$(place "$@")" = {checkout} ] && export GIT_DIR={git_dir} GIT_WORK_TREE={checkout}
esac
exec {git} "$@"
"""


@dataclass(frozen=True)
class Refs:
    # The commit that the checkout has out, and the branch that it is on.
    head: str | None
    on: str | None
    direct: dict[str, str]
    symbolic: dict[str, str]


def refs_of(checkout: Path) -> Refs:
    """Its repo's branches and tags, without those of other tasks."""
    refs = _parsed(git.run(checkout, "for-each-ref", _FORM, *_SHARED))
    return refs if refs.on else replace(refs, head=git.commit_of(checkout, "HEAD"))


def listed(git_dir: Path, prefixes: Iterable[str]) -> Refs:
    """Whether or not its work tree is still there."""
    flags = (*git.NO_FILES, "--work-tree=.")
    return _parsed(git.run(git_dir, *flags, "for-each-ref", _FORM, *prefixes))


def _parsed(said: str) -> Refs:
    direct, symbolic, on = {}, {}, None
    for line in filter(None, said.split("\n")):
        mark, commit, ref, target = line.split("\0")
        on = ref if mark == "*" else on
        if target:
            symbolic[ref] = target
        elif ref == on or not ref.startswith(f"refs/heads/{trunk.OURS}"):
            direct[ref] = commit
    return Refs(direct[on] if on else None, on, direct, symbolic)


def give(given: Path, checkout: Path, git_dir: Path, settings: GitSettings) -> None:
    """The files that lead git to `git_dir`, and its settings. None of them is for writing."""
    places = {"checkout": checkout.resolve(), "git_dir": git_dir, "git": shutil.which("git")}
    version = "1" if settings.format else "0"
    core = [("core.repositoryformatversion", version), ("core.logallrefupdates", "true")]
    # Upkeep would outlast the command, and has nothing to tidy.
    quiet = [("gc.auto", "0"), ("maintenance.auto", "false")]
    config = [*core, *settings.format, *quiet, ("include.path", str(given / "settings"))]
    for folder in (given.parent, given, given / "bin"):
        private_dir(folder)
    for name, text in {
        "config": git_settings.written(config),
        "settings": git_settings.written(settings.entries),
        "personal": git_settings.written(settings.personal),
        "pointer": f"gitdir: {git_dir}\n",
        "bin/git": _REDIRECT.format_map({k: shlex.quote(str(v)) for k, v in places.items()}),
    }.items():
        with suppress(OSError):
            if os.fsdecode((given / name).read_bytes()) == text:
                continue
        write_atomic(given / name, text, 0o700 if name == "bin/git" else 0o600)


def write(new: Path, theirs: Path, given: Path, refs: Refs) -> None:
    """A git dir that stands as the git dir `theirs` does. `new` must be out of any run's reach."""
    common = git.common_dir(theirs)
    write_refs(new, common, refs)
    shutil.copyfile(given / "config", new / "config")
    for source, names in (
        (common, ("info/exclude", "info/attributes")),
        (theirs, ("index", *(each.name for each in theirs.glob("sharedindex.*")))),
    ):
        for name in names:
            # With its time, by which git tells an edit made in the same moment as the index.
            with suppress(FileNotFoundError):
                shutil.copy2(source / name, new / name)
    for keys in theirs.glob("*crypt*"):
        if keys.is_dir():
            shutil.copytree(keys, new / keys.name, symlinks=True)


def write_refs(new: Path, common: Path, refs: Refs) -> None:
    """All that a git dir needs but its config, on the objects of `common`."""
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (new / folder).mkdir(parents=True, exist_ok=True)
    head = f"ref: {refs.on}" if refs.on else refs.head or "ref: refs/heads/main"
    for name, text in {
        "HEAD": f"{head}\n",
        "objects/info/alternates": f"{common / 'objects'}\n",
        "packed-refs": _packed(refs.direct),
        **{ref: f"ref: {target}\n" for ref, target in refs.symbolic.items()},
    }.items():
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(os.fsencode(text))
    with suppress(FileNotFoundError):
        shutil.copyfile(common / "shallow", new / "shallow")


def copy_hooks(new: Path, theirs: Path, checkout: Path, folder: Path | None = None) -> None:
    common = git.common_dir(theirs)
    _copy_hook(folder or common / "hooks", new / "hooks", common, checkout, _MOST_LINKS)
    if not os.path.lexists(new / "hooks"):
        (new / "hooks").mkdir()


def _copy_hook(source: Path, copy: Path, common: Path, checkout: Path, links: int) -> None:
    """A link is followed, since what it names is out of reach, but never on through the tree."""
    if source.is_symlink():
        target = Path(os.path.normpath(source.parent.resolve() / source.readlink()))
        relative = _in_their_tree(target, common)
        if relative and os.path.lexists(checkout / relative):
            copy.symlink_to(checkout / relative)
        elif links and not may_be_steered(target, common):
            _copy_hook(target, copy, common, checkout, links - 1)
    elif source.is_dir():
        copy.mkdir()
        for each in source.iterdir():
            if each.suffix != ".sample" and not may_be_steered(each, common):
                _copy_hook(each, copy / each.name, common, checkout, links)
    elif source.is_file():
        shutil.copy(source, copy)


def may_be_steered(path: Path, common: Path) -> bool:
    """Whether it passes a link in their checkout, which a landed commit could aim anywhere."""
    relative = _in_their_tree(path, common)
    return bool(relative) and os.path.realpath(path) != str(common.parent / str(relative))


def _in_their_tree(path: Path, common: Path) -> Path | None:
    root = next((each for each in reversed(path.parents) if each.resolve() == common.parent), None)
    if root is None or common.name != ".git" or path.is_relative_to(root / ".git"):
        return None
    return path.relative_to(root)


def named_files(settings: GitSettings, theirs: Path) -> list[str]:
    """What the settings name that may be shown too."""
    common = git.common_dir(theirs)
    return [each for each in settings.files if not may_be_steered(Path(each), common)]


def borrowed(theirs: Path) -> list[str]:
    """The folders of objects that a git dir made by `write` reads."""
    common = git.common_dir(theirs)
    stores = list(_stores(common / "objects", _MOST_ALTERNATES))
    return [str(each) for store in stores for each in (store, store.parent / "lfs/objects")]


def _stores(objects: Path, depth: int) -> Iterator[Path]:
    yield objects
    with suppress(OSError):
        for line in os.fsdecode((objects / "info/alternates").read_bytes()).split("\n"):
            if depth and line and not line.startswith("#"):
                yield from _stores(Path(os.path.normpath(objects / line)), depth - 1)


def _packed(refs: Mapping[str, str]) -> str:
    return "".join(f"{commit} {ref}\n" for ref, commit in refs.items())
