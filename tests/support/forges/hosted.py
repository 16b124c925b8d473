"""A repo on a forge, and what people do to it. Each kind of forge fills in its own calls."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.box import system_path

ROLES = ("owner", "box", "reviewer", "stranger")


@dataclass(frozen=True)
class Person:
    login: str
    token: str


class Hosted:
    """`owner` is its admin. `box` and `reviewer` may write to it, and `stranger` may only read.

    A protected trunk, `main`, needs the status `ci` and one approval.
    """

    kind: str
    site: str
    slug: str
    owner: Person
    box: Person
    reviewer: Person
    stranger: Person
    scratch: Path

    @property
    def url(self):
        return f"{self.site}/{self.slug}"

    def push_address(self, by):
        raise NotImplementedError

    def git(self, directory, *args):
        env = {"PATH": os.pathsep.join(system_path()), "HOME": str(self.scratch)}
        who = ("-c", "user.name=Teammate", "-c", "user.email=teammate@example.invalid")
        argv = ["git", "-C", str(directory), *who, *map(str, args)]
        done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push_commit(self, branch, files, message="Change it", by=None):
        """On top of the branch, which starts from trunk if it is new. Returns the commit."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as work:
            self.git(work, "clone", "-q", self.push_address(by or self.reviewer), ".")
            if self.git(work, "branch", "-r", "--list", f"origin/{branch}"):
                self.git(work, "checkout", "-q", branch)
            for name, text in files.items():
                (Path(work) / name).parent.mkdir(parents=True, exist_ok=True)
                (Path(work) / name).write_text(text)
            self.git(work, "add", ".")
            self.git(work, "commit", "-qm", message)
            self.git(work, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
            return self.git(work, "rev-parse", "HEAD")

    def tip(self, branch="main"):
        """None if there is no such branch."""
        listed = self.git(
            self.scratch, "ls-remote", self.push_address(self.owner), f"refs/heads/{branch}"
        )
        return listed.partition("\t")[0] or None
