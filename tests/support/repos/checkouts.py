"""Repos, checkouts of them, and virtualenvs that lead back to the person's."""

import venv
from contextlib import suppress

import psutil

from pdx.workspace import checkouts

# The shape of the finder that setuptools writes for an editable install.
FINDER = """\
import sys
from importlib.util import spec_from_file_location

MAPPING = {{"shop": {package!r}}}

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")

sys.meta_path.append(Finder)
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        if text.startswith("#!"):
            (root / name).chmod(0o755)


def commit(box, root, files):
    write(root, files)
    box.git(root, "add", *files)
    box.git(root, "commit", "-qm", "Change", "--no-verify")
    return box.git(root, "rev-parse", "HEAD")


def cut(box, repo, name="ours"):
    path = box.paths.worktrees / name
    checkouts.add(box.paths, repo, path, "--detach", "main")
    return path


def virtualenv(home, editable=None, finder=None):
    """With one third-party module, `third`. Returns its site-packages."""
    venv.create(home, symlinks=True)
    site = next(home.glob("lib/*/site-packages"))
    write(site, {"third.py": ""})
    if editable and finder:
        code = FINDER.format(package=str(editable / "shop"))
        write(site, {f"{finder}.py": code, "shop.pth": f"import {finder}\n"})
    elif editable:
        write(site, {"shop.pth": f"{editable}\n"})
    return site


def named(box, name):
    found = []
    for process in box.processes():
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.name() == name)
    return found
