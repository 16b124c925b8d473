"""The files of one commit, read from git. The person's checkout may be on any branch."""

import re
import tempfile
import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from json import loads
from pathlib import Path
from typing import Any

from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.workspace import git


@dataclass(frozen=True)
class Tree:
    """Names are relative to `folder`, which is empty or ends with a slash."""

    repo: Path
    commit: str
    tracked: frozenset[str]
    folder: str = ""

    @classmethod
    def at(cls, repo: Path, commit: str) -> "Tree":
        names = git.run(repo, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        return cls(repo, commit, frozenset(filter(None, names)))

    def under(self, folder: str) -> "Tree":
        return replace(self, folder=f"{self.folder}{folder}/")

    @cached_property
    def names(self) -> frozenset[str]:
        inside = (name for name in self.tracked if name.startswith(self.folder))
        return frozenset(name.removeprefix(self.folder) for name in inside)

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.names), None)

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).search, self.names))

    def mentions(self, pattern: str, *globs: str) -> bool:
        within = (f":(glob){self.folder}**/{glob}" for glob in globs)
        return git.ask(self.repo, "grep", "-qE", pattern, self.commit, "--", *within) is not None

    def text(self, name: str) -> str:
        """Empty for a file that is not there. Only names and keys are looked for in it."""
        data = self._bytes(self.folder + name) if name in self.names else b""
        return data.decode("utf-8-sig", errors="replace")

    def data(self, name: str) -> dict[str, Any]:
        """A TOML or JSON file."""
        parse = loads if name.endswith(".json") else tomllib.loads
        try:
            return table(parse(self.text(name))) if name in self.names else {}
        except (ValueError, RecursionError) as error:
            raise Invalid(
                f"Cannot read {self.folder}{name} on the trunk of {self.repo}: {error}. Commit a "
                "fix, or give --setup and --check yourself."
            ) from None

    def ignores(self, name: str) -> bool:
        """Whether git would ignore this in a checkout of the commit. A folder ends with a slash."""
        path = self.folder + name
        with tempfile.TemporaryDirectory() as rules:
            for parent in Path(path).parents:
                if (file := str(parent / ".gitignore")) in self.tracked:
                    Path(rules, parent).mkdir(parents=True, exist_ok=True)
                    Path(rules, file).write_bytes(self._bytes(file))
            where = (f"--git-dir={self._git_dir}", f"--work-tree={rules}")
            asked = ("check-ignore", "--quiet", "--no-index", f"./{path}")
            return git.ask(self.repo, *where, *asked) is not None

    @cached_property
    def _git_dir(self) -> str:
        return git.run(self.repo, "rev-parse", "--absolute-git-dir")

    def _bytes(self, path: str) -> bytes:
        limit, blob = limits.in_force().manifest_bytes, f"{self.commit}:{path}"
        # git would hold a packed file whole before it printed any, so its size is asked first.
        if int(git.attempt(self.repo, "cat-file", "-s", blob).stdout or 0) > limit:
            what, fix = f"{path} on the trunk of {self.repo}", "Give --setup and --check yourself"
            raise Invalid(over(what, limit, "manifest_bytes", fix))
        shown = git.attempt(self.repo, "cat-file", "blob", blob)
        return shown.stdout.encode(errors="surrogateescape")


def table(data: object, *keys: str) -> dict[str, Any]:
    """The table at these keys of a manifest, or an empty one, whatever the manifest holds."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
