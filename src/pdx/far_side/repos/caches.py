"""What a far side keeps of one repo between runs: objects, and the contents of Git LFS.

Its `tips` are commits of which it has everything. Each owner holds those that it stands on, and
all else is dropped now and then. Call everything here in the repo's `turn`.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdx.domain.errors import ProcessError
from pdx.domain.text import one_line
from pdx.sandbox import clearing, policy
from pdx.system import commands
from pdx.system.files import private_dir, write_atomic
from pdx.system.locks import locked_briefly
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.clones import git_settings
from pdx.workspace.remote import cargo, packs

MOST_PACKS = 24
# Beside those of the last arrival: a task's branch comes again with its next run.
_OLDER_TIPS = 32
UNUSED_SECONDS = 14 * 24 * 3600


def home(paths: Paths) -> Path:
    return private_dir(paths.data / "repos")


@contextmanager
def turn(folder: Path) -> Iterator[None]:
    with locked_briefly(folder.with_name(f".{folder.name}.lock")):
        yield


@dataclass(frozen=True)
class Cache:
    git_dir: Path

    @classmethod
    def of(cls, folder: Path, store: str, kind: Mapping[str, Any]) -> "Cache":
        """A shallow repo that has been deepened gets a new one, since its commits lead further."""
        name = f"{cargo.label(store)}-{cargo.label(ascii(sorted(kind.items())))}"
        git_dir = folder / "caches" / name
        for each in ("objects/pack", "refs", "holds"):
            private_dir(git_dir / each)
        if not ((git_dir / "HEAD").exists() and (git_dir / "config").exists()):
            (git_dir / "tips").unlink(missing_ok=True)
            settings = [("core.repositoryformatversion", "1"), ("core.bare", "true")]
            settings += [("extensions.objectformat", kind["format"])]
            settings += [("remote.box.promisor", "true")] * kind["partial"]
            write_atomic(git_dir / "config", git_settings.written(settings))
            if kind["shallow"]:
                write_atomic(git_dir / "shallow", kind["shallow"])
            write_atomic(git_dir / "HEAD", "ref: refs/heads/main\n")
        os.utime(git_dir / "HEAD")
        return cls(git_dir)

    @property
    def tips(self) -> list[str]:
        return _ids(self.git_dir / "tips")

    def sound_tips(self) -> list[str]:
        """None, if something that cleans caches has been at this one."""
        packed = {file.stem for file in self.git_dir.glob("objects/pack/pack-*.pack")}
        indexed = {file.stem for file in self.git_dir.glob("objects/pack/pack-*.idx")}
        if not set(_ids(self.git_dir / "packs")) <= packed & indexed:
            (self.git_dir / "tips").unlink(missing_ok=True)
        return self.tips

    def hold(self, owner: str, ids: Iterable[str]) -> None:
        file = self.git_dir / "holds" / owner
        write_atomic(file, "\n".join({*_ids(file), *ids}))

    def take(self, owner: str, files: Iterable[Path], wanted: list[str], partial: bool) -> None:
        argv = ["git", "-C", str(self.git_dir), *git.NO_FILES, "index-pack", "--stdin"]
        argv += ["--fix-thin", *["--promisor"] * partial]
        for file in files:
            with file.open("rb") as pack:
                done = commands.run(argv, timeout=git.SLOW, env=git.environment(), stdin=pack)
            if done.status != 0:
                # It may be damaged. The next try then brings everything.
                (self.git_dir / "tips").unlink(missing_ok=True)
                raise ProcessError(
                    f"The host cannot store the commits: {one_line(done.stderr, 500)}"
                )
        self.hold(owner, wanted)
        self._note_packs()
        tips = list(dict.fromkeys([*wanted, *self.tips]))
        write_atomic(self.git_dir / "tips", "\n".join(tips[: len(wanted) + _OLDER_TIPS]))

    def tidy(self) -> None:
        packs_dir = self.git_dir / "objects/pack"
        for cut_short in packs_dir.glob("tmp_*"):
            cut_short.unlink()
        if len(list(packs_dir.glob("*.pack"))) <= MOST_PACKS:
            return
        kept = {*self.tips, *(id for file in self.holds for id in _ids(file))}
        write_atomic(self.git_dir / "packed-refs", "".join(f"{id} refs/kept/{id}\n" for id in kept))
        self.sound_tips()
        # None is counted on meanwhile, so that a repack which is cut short is not taken for damage.
        (self.git_dir / "packs").unlink(missing_ok=True)
        with suppress(ProcessError):
            packs.run(self.git_dir, "repack", "-adnq", "--no-write-bitmap-index")
        self._note_packs()

    def _note_packs(self) -> None:
        names = (file.stem for file in self.git_dir.glob("objects/pack/pack-*.idx"))
        write_atomic(self.git_dir / "packs", "\n".join(names))

    @property
    def holds(self) -> list[Path]:
        return list(self.git_dir.glob("holds/[!.]*"))

    @property
    def last_used(self) -> float:
        with suppress(FileNotFoundError):
            return (self.git_dir / "HEAD").stat().st_mtime
        return 0


def distrust(folder: Path) -> None:
    """The next arrival then brings everything."""
    for tips in folder.glob("caches/*/tips"):
        tips.unlink()


def link_large_files(folder: Path, git_dir: Path, ids: Iterable[str]) -> list[str]:
    """Give a git dir those that are kept, and return them."""
    found = []
    for each in ids:
        if (kept := folder / "lfs" / each).exists():
            os.utime(kept)
            with suppress(FileExistsError):
                os.link(kept, private_dir(large_file(git_dir, each).parent) / each)
            found.append(each)
    return found


def large_file(git_dir: Path, name: str) -> Path:
    return git_dir / "lfs/objects" / name[:2] / name[2:4] / name


def release(paths: Paths, folder: Path, owner: str) -> None:
    """Let go of what an owner holds, and drop what has had its day."""
    newest: dict[str, Cache] = {}
    for cache in sorted(map(Cache, folder.glob("caches/*")), key=lambda each: -each.last_used):
        (cache.git_dir / "holds" / owner).unlink(missing_ok=True)
        is_newest = newest.setdefault(cache.git_dir.name.partition("-")[0], cache) is cache
        if cache.holds or (is_newest and not _is_stale(cache.last_used)):
            cache.tidy()
        else:
            # First, so that half of one is never taken for a cache.
            (cache.git_dir / "HEAD").unlink(missing_ok=True)
            clearing.remove(cache.git_dir)
    for file in folder.glob("lfs/*"):
        if _is_stale(file.stat().st_mtime):
            file.unlink()
    if not any(folder.glob("caches/*")) and not any(folder.glob("copies/*")):
        clearing.remove(policy.cache_dir(paths, folder, "runs"))
        clearing.remove(policy.cache_dir(paths, folder, "checks"))
        clearing.remove(folder)


def is_forgotten(folder: Path) -> bool:
    return all(_is_stale(Cache(each).last_used) for each in folder.glob("caches/*"))


def _is_stale(used: float) -> bool:
    return time.time() - used > UNUSED_SECONDS


def _ids(file: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return file.read_text().split()
    return []
