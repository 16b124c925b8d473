"""Getting a repo's commits to a far side, with all that git and a set-up need beside them.

The far side first says what it has. The rest goes in one tar file, of these parts:
`packs/` for its cache, `lfs/` likewise, and `repo/`, which stands for the person's checkout.
"""

import hashlib
import os
import re
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdx.domain.errors import ProcessError
from pdx.remote.errors import Nonsense
from pdx.remote.requests import Ask
from pdx.system.paths import Paths
from pdx.workspace import git, locks, trunk
from pdx.workspace.clones import git_dirs, git_settings, submodules
from pdx.workspace.clones.git_dirs import Refs
from pdx.workspace.remote import belongings, packs, snapshots
from pdx.workspace.target import Target

# A pointer of Git LFS has about 130 bytes.
_POINTER_BYTES = range(120, 1024)
_POINTER = re.compile(r"(?m)^oid sha256:([0-9a-f]{64})$")
_OF_HEAD = "refs/remotes/box/head"


@dataclass(frozen=True)
class Cargo:
    # A run's id, or a check's site.
    owner: str
    # The person's checkout, and the one whose settings count.
    theirs: Path
    checkout: Path
    refs: Refs
    # Those whose files are wanted there.
    commits: Sequence[str]
    copy_files: Sequence[str] = ()
    # The far side has the repo already, and gets only commits and refs.
    is_update: bool = False
    # It is cleared away when the line ends.
    is_brief: bool = False


@dataclass(frozen=True)
class _Store:
    """The objects of the repo, or of one submodule."""

    git_dir: Path
    refs: Refs
    settings: list[git_settings.Entry]
    more: Sequence[str] = field(default=())

    @property
    def wanted(self) -> list[str]:
        return list(dict.fromkeys([*self.more, *self.refs.direct.values()]))

    @property
    def is_partial(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone")) for key, _ in self.settings)

    @property
    def offer(self) -> dict[str, Any]:
        shallow = ""
        with suppress(FileNotFoundError):
            shallow = (self.git_dir / "shallow").read_text()
        kind = dict(self.settings).get("extensions.objectformat", "sha1")
        return {"shallow": shallow, "format": kind, "partial": self.is_partial}


def refs_for(checkout: Path, head: str, on: str | None, target: Target | None) -> Refs:
    """The branch, the trunk here and on each remote, and the tags that those lead to."""
    names = [*([on.removeprefix("refs/heads/")] if on else []), *([target.name] if target else [])]
    patterns = [
        f"refs/{where}/{name}" for name in names for where in ("heads", "remotes/*", "pdx/*")
    ]
    common = common_of(checkout)
    found = git_dirs.listed(common, [*patterns, "refs/remotes/*/HEAD"])
    direct = found.direct | ({on: head} if on else {})
    merged = (f"--merged={each}" for each in {head, *direct.values()})
    tags = git_dirs.listed(common, [*merged, "refs/tags/"]).direct
    symbolic = {ref: to for ref, to in found.symbolic.items() if to in direct}
    return Refs(head, on, direct | tags, symbolic)


def common_of(checkout: Path) -> Path:
    return git.common_dir(git.linked_dir(checkout) or (checkout / ".git").resolve())


def deliver(ask: Ask, paths: Paths, cargo: Cargo, operation: str, args: Mapping[str, Any]) -> Any:
    """Ask for an operation that takes the cargo, and return its result."""
    common, settings = common_of(cargo.checkout), git_settings.of(cargo.checkout)
    stores = {
        "": _Store(common, cargo.refs, belongings.settings(cargo.theirs, settings), cargo.commits)
    }
    stores |= dict(_submodules(common, git.linked_dir(cargo.checkout), cargo.refs.on))
    large = _large_files(common, cargo.commits)
    about = {
        "owner": cargo.owner,
        "repo": locks.key(common),
        "name": cargo.theirs.name,
        "is_brief": cargo.is_brief,
        "stores": {name: store.offer for name, store in stores.items()},
        "large_files": list(large),
    }
    answer = ask("repos.offer", about)
    with snapshots.scratch(paths) as folder:
        with tarfile.open(folder / "cargo", "w") as tar:
            for name, store in stores.items():
                had = ids(answer, "has", name)
                for count, pack in enumerate(_packs(store, had, folder)):
                    belongings.add(tar, pack, f"packs/{label(name)}/{count}")
                    pack.unlink()
            for each in large.keys() - set(ids(answer, "large_files")):
                belongings.add(tar, large[each].resolve(), f"lfs/{each}")
            if not cargo.is_update:
                belongings.add_git_files(
                    tar, cargo.theirs, cargo.checkout, common, settings, folder
                )
                belongings.add_copies(tar, cargo.theirs, cargo.copy_files)
        filling = {
            name: {"refs": vars(store.refs), "settings": store.settings, "wanted": store.wanted}
            for name, store in stores.items()
        }
        return ask(operation, {**about, "filling": filling, **args}, send=folder / "cargo")


def label(store: str) -> str:
    return hashlib.sha256(os.fsencode(store)).hexdigest()[:12]


def ids(answer: Any, *keys: str) -> list[str]:
    """A list of ids in a far side's answer."""
    with suppress(LookupError, TypeError):
        for key in keys:
            answer = answer[key]
        if isinstance(answer, list) and all(map(packs.ID.fullmatch, answer)):
            return answer
    raise nonsense()


def nonsense() -> Nonsense:
    return Nonsense("The host's answer about the repo makes no sense.")


def _packs(store: _Store, had: list[str], folder: Path) -> Iterator[Path]:
    file = folder / "pack"
    if store.is_partial and store.more:
        # To have a commit of such a repo is not to have its files. Listing them fetches them.
        listed = packs.run(store.git_dir, "rev-list", "--objects", "--no-walk", *store.more, "--")
        packs.pack(store.git_dir, listed.split("\n"), file)
        yield file
    if lacking := set(store.wanted).difference(had):
        # A delta of a partial clone's could stand on an object that the far side never got.
        packs.write(store.git_dir, lacking, had, file, thin=not store.is_partial)
        yield file


def _submodules(common: Path, own: Path | None, on: str | None) -> Iterator[tuple[str, _Store]]:
    """The worktree's own clone of one outranks the person's."""
    for git_dir in filter(None, (common, own)):
        for module in submodules.under(git_dir):
            # One that git cannot read is cloned afresh, if the work needs it.
            with suppress(ProcessError):
                refs = git_dirs.listed(module, submodules.PUBLISHED)
                # A shallow one may stand at a commit that no branch leads to.
                refs.direct[_OF_HEAD] = packs.run(module, "rev-parse", "--verify", "HEAD")
                # What an earlier run of the task committed in it.
                saved = ("for-each-ref", "--format=%(objectname)", f"{on}{trunk.SAVED}*")
                for commit in packs.run(module, *saved).split() if on else ():
                    refs.direct[f"{_OF_HEAD}-{commit}"] = commit
                store = _Store(module, refs, submodules.settings(module))
                yield str(module.relative_to(git_dir)), store


def _large_files(common: Path, commits: Sequence[str]) -> dict[str, Path]:
    """The contents that Git LFS has here of these commits' files."""
    homes = [each for each in map(Path, git_dirs.borrowed(common)[1::2]) if each.is_dir()]
    small = set()
    for commit in set(commits) if homes else ():
        for entry in filter(None, packs.run(common, "ls-tree", "-rlz", commit).split("\0")):
            _, kind, blob, size = entry.partition("\t")[0].split()
            if kind == "blob" and int(size) in _POINTER_BYTES:
                small.add(blob)
    named = _POINTER.findall(packs.run(common, "cat-file", "--batch", lines=small) if small else "")
    found = ((each, home / each[:2] / each[2:4] / each) for each in named for home in homes)
    return {each: file for each, file in found if file.is_file()}
