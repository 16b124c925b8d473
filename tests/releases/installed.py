"""Installations to upgrade between: the release from git's history, today's code, and a later one.

Each is a virtual environment that holds a copy of the package and borrows the tests' libraries.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import pdx
from pdx.store import migrations

RELEASE = "0ac6786"
ROOT = Path(__file__).parents[2]
_COMMANDS = {"pdx": "pdx", "pithos": "pithos", "pandora-spawn": "pandora_spawn"}
_MIGRATION = "from alembic import op\ndef upgrade(): op.execute('CREATE TABLE later (id)')\n"


def _git(*args, check=True):
    argv = ["git", "-c", f"safe.directory={ROOT}", "-C", ROOT, *args]
    return subprocess.run(argv, capture_output=True, check=check)


def released_package(folder):
    """Unpack the release's package under `folder`."""
    if _git("rev-parse", "--is-shallow-repository", check=False).stdout != b"false\n":
        pytest.skip(f"needs git's whole history, for {RELEASE}. Run: git fetch --unshallow")
    archive = _git("archive", RELEASE, "src/pdx", "resources").stdout
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder / "src/pdx"


class Installation:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.bin = folder / "bin"
        self.pdx, self.python = self.bin / "pdx", self.bin / "python"
        [site] = folder.glob("lib/python*/site-packages")
        self.package = site / "pdx"
        # Python reads no .pth file in a folder that is named in one, so the checkout stays out.
        (site / "libraries.pth").write_text(sysconfig.get_path("purelib") + "\n")
        for command, entry in _COMMANDS.items():
            code = f"import sys\nfrom pdx.client import {entry}\nsys.exit({entry}())\n"
            (self.bin / command).write_text(f"#!{self.python}\n{code}")
            (self.bin / command).chmod(0o700)

    def install(self, package=pdx.__path__[0], *, one_migration_later=False):
        """Replace whatever is installed here, by default with today's code."""
        draft = shutil.copytree(package, self.package.with_name("draft"))
        if one_migration_later:
            name = f"{migrations.head() + 1:04}_later.py"
            (draft / "store/migrations/versions" / name).write_text(_MIGRATION)
        shutil.rmtree(self.package, ignore_errors=True)
        draft.rename(self.package)
        return self

    def put_on_path(self, box):
        box.env["PATH"] = f"{self.bin}:{box.env['PATH']}"
        return self
