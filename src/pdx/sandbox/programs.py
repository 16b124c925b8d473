"""The programs that a sandbox is made with."""

import os
import shutil
import sys

from pdx.sandbox.errors import Unavailable

_PACKAGES = {"bwrap": "bubblewrap", "tinyproxy": "tinyproxy", "socat": "socat"}
# Debian's `tinyproxy` also starts a proxy for the whole machine.
_IN_DEBIAN = {"tinyproxy": "tinyproxy-bin"}


def find(name: str) -> str:
    """By the box's own PATH. A run's may start with folders that runs write."""
    folders = filter(os.path.isabs, os.get_exec_path())
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    if name not in _PACKAGES:
        raise Unavailable(f"{name} is not on PATH.", "It comes with macOS, in /usr/bin.")
    raise Unavailable(f"{_PACKAGES[name]} is not on PATH.", how_to_install(name))


def how_to_install(name: str) -> str:
    package = _PACKAGES[name]
    if sys.platform == "darwin":
        return f"Install it with: brew install {package}"
    return (
        f"Install the package {package}. On Debian or Ubuntu, run: "
        f"sudo apt install {_IN_DEBIAN.get(name, package)}"
    )
