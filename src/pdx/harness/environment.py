"""The variables that an agent gets, and the ones that it must not inherit."""

import os
from collections.abc import Mapping

from pdx.config.harnesses import gather
from pdx.harness.protocol import Assignment
from pdx.system import secrets

_WITHHELD_PREFIXES = ("PITHOS_", "PDX_PANDORA_", "PDX_SECRET_")
_WITHHELD = {
    # Another run's.
    "PDX_MODE",
    "PDX_PROMPT_FILE",
    # The box's own secrets.
    *secrets.VARIABLES,
    # The terminal that the box was opened from. A terminal's host sets these afresh.
    *("TMUX", "TMUX_PANE", "ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"),
    # The repo that the box was opened from, as in a git hook. An agent's git would work on that.
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"),
    # What a harness sets for the programs that it starts. Another one would act as its child.
    "AI_AGENT",
    *gather(lambda each: each.variables.for_children),
}


def scrubbed(inherited: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in inherited.items()
        if name not in _WITHHELD and not name.startswith(_WITHHELD_PREFIXES)
    }


def run_variables(assignment: Assignment, inherited: Mapping[str, str]) -> dict[str, str]:
    paths = assignment.paths
    rest = (inherited.get("PATH") or os.defpath).split(os.pathsep)
    variables = {
        "PATH": os.pathsep.join(dict.fromkeys([str(assignment.bin), *rest])),
        "PWD": str(assignment.cwd),
        "PITHOS_DB": str(paths.database),
        "PITHOS_RUN_ID": assignment.run_id,
        "PITHOS_SESSION_ID": assignment.session_id,
        "PITHOS_SCOPE_ID": assignment.scope.id,
        "PITHOS_CAPABILITY": assignment.capability,
        "PDX_DATA_DIR": str(paths.data),
        "PDX_USER_DATA_DIR": str(paths.user),
        "PDX_MODE": assignment.mode,
        "PDX_PROMPT_FILE": str(assignment.files.prompt),
    }
    if assignment.scope.parent_repo_path:
        variables["PITHOS_PARENT_REPO_PATH"] = assignment.scope.parent_repo_path
    return variables


def box_variables(assignment: Assignment, inherited: Mapping[str, str]) -> dict[str, str]:
    """Those that name the box and the run. No setting may change them, or it would name another."""
    ours = run_variables(assignment, inherited)
    return {name: value for name, value in ours.items() if name.startswith(("PDX_", "PITHOS_"))}
