"""A box that belongs to an ordinary user, also when the tests run as root."""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import pdx
from tests.support.box import BIN, Box, system_path
from tests.support.harness.pinned import lacking

NOBODY = 65534
_AS_NOBODY = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--"]


class OrdinaryBox(Box):
    """Every command runs as that user, who is first given all that the test has written.

    `python` is the box's interpreter, for `fagent.install`.
    """

    def __init__(self):
        # Not under pytest's folder, which only its owner may enter.
        super().__init__(tempfile.mkdtemp(prefix="pdx-user-", dir="/tmp"))
        self.python = Path(sys.executable)
        if os.geteuid() == 0:
            self.python = install(self.root / "installed")
            self.env["PATH"] = ":".join([str(self.python.parent), *system_path()])

    def run(self, *argv, **options):
        if os.geteuid():
            return super().run(*argv, **options)
        self.hand_over()
        return super().run(shutil.which("setpriv"), *_AS_NOBODY, *argv, **options)

    def write_config(self, name, content):
        file = super().write_config(name, content)
        self.hand_over()
        return file

    def hand_over(self):
        """Only needed for a file that an open box must write before the test's next command."""
        if os.geteuid() == 0:
            give = ["-user", "0", "-execdir", "chown", "-h", f"{NOBODY}:{NOBODY}", "{}", "+"]
            find = ["find", self.root, self.tmux_dir, *give]
            # It complains of files that the box removes meanwhile.
            subprocess.run(find, env={"PATH": os.defpath}, cwd="/", capture_output=True)

    def destroy(self):
        super().destroy()
        shutil.rmtree(self.root, ignore_errors=True)


@pytest.fixture
def ordinary_box():
    box = OrdinaryBox()
    yield box
    box.destroy()


def install(venv):
    """A virtualenv with this one's packages, on a Python that the user may run."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    bases = (Path(sys.base_prefix, "bin", name), Path("/usr/bin", name))
    base = next((each for each in bases if _is_public(each)), None)
    packages, source = Path(sysconfig.get_path("purelib")), Path(pdx.__file__).parents[1]
    if not (base and _is_public(packages) and _is_public(source) and shutil.which("setpriv")):
        lacking(f"An ordinary user needs setpriv, a {name} to run, and to read {source}.")
    (site := venv / "lib" / name / "site-packages").mkdir(parents=True)
    (site / "ours.pth").write_text(f"{packages}\n{source}\n")
    (venv / "pyvenv.cfg").write_text(f"home = {base.parent}\n")
    (python := venv / "bin" / "python").parent.mkdir()
    python.symlink_to(base)
    for tool in ("pdx", "pithos", "pandora-spawn"):
        code = f"import sys, pdx.client\nsys.exit(pdx.client.{tool.replace('-', '_')}())\n"
        (venv / "bin" / tool).write_text(f"#!{python}\n{code}")
        shutil.copymode(BIN / tool, venv / "bin" / tool)
    return python


def _is_public(path):
    real = path.resolve()
    return real.exists() and all(up.stat().st_mode & stat.S_IXOTH for up in (real, *real.parents))
