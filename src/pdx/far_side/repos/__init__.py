"""The repos of a far side's runs. specs/remote-repos.md has the design."""

from pdx.far_side.repos import arriving, leaving
from pdx.far_side.repos.copies import clear
from pdx.far_side.repos.of_runs import confine, folders, variables

__all__ = ["OPERATIONS", "clear", "confine", "folders", "variables"]

OPERATIONS = {
    "offer": arriving.offer,
    "make": arriving.make,
    "update": arriving.update,
    "survey": leaving.survey,
    "bundle": leaving.bundle,
    "large_file": leaving.large_file,
    "submodule": leaving.submodule,
}
