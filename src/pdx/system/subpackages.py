"""Finds the harnesses and the hosts by listing their packages, with no import."""

import os

import pdx


def with_module(package: str, module: str) -> dict[str, str]:
    """From the name of each subpackage of `pdx.<package>` that has the module, to its full name."""
    folder = os.path.join(pdx.__path__[0], package)
    return {
        name: f"pdx.{package}.{name}.{module}"
        for name in sorted(os.listdir(folder))
        if os.path.isfile(os.path.join(folder, name, f"{module}.py"))
    }
