"""Small projects in git repos, and the real packages that they install with no network."""

import os
import shutil
from pathlib import Path

import pytest

FETCHED = Path(__file__).parents[3] / ".tools" / "projects"


def commit(box, repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    box.git(repo, "add", "--force", "--", *files)
    box.git(repo, "commit", "-qm", "Write files")
    return repo


def with_remote(box, repo, name="origin"):
    remote = box.root / f"{repo.name}.git"
    box.git(box.root, "init", "-q", "--bare", remote)
    box.git(repo, "remote", "add", name, remote)
    box.git(repo, "push", "-q", name, "main")
    return remote


def go_offline(box, *programs):
    """Have pip and npm use only what was fetched, and put these programs on the box's PATH."""
    found = [shutil.which(program) for program in programs]
    if not (FETCHED / "fetched.txt").exists() or None in found:
        give_up = pytest.fail if os.environ.get("PDX_REQUIRE_TOOLS") == "1" else pytest.skip
        give_up(f"{FETCHED} or one of {programs} is missing. `make verify` installs them.")
    box.env["PATH"] = ":".join([box.env["PATH"], *(str(Path(each).parent) for each in found)])
    box.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(FETCHED), "PIP_CONFIG_FILE": os.devnull}
    box.env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "npm_config_update_notifier": "false"}
    box.env |= {"npm_config_offline": "true", "npm_config_audit": "false"}
