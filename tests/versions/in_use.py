"""Which versions a box really runs on.

`scripts/test-versions` names the modules beside this one, each under its own set of versions.
Their names do not start with `test_`, so no other run collects them.
"""

import re
from importlib import metadata

import psutil
from packaging.requirements import Requirement
from packaging.version import Version

from tests.stories.landing.test_landing import BY_BODY, add, wait_until_swept
from tests.support import fagent
from tests.support.repos.team import Team

PROJECT = metadata.distribution("pandoras-box")


def release(text):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", text).groups()))


def off_their_lower_bounds():
    extras = PROJECT.metadata.get_all("Provides-Extra")
    found = {}
    for need in map(Requirement, PROJECT.requires):
        if need.marker is None or any(need.marker.evaluate({"extra": each}) for each in extras):
            bounds = [Version(s.version) for s in need.specifier if s.operator in (">=", "==")]
            if bounds != [Version(installed := metadata.version(need.name))]:
                found[str(need)] = installed
    return found


def land_on_a_remote(box):
    """Check, merge and push a change, past a teammate's. Returns the versions that did it."""
    repo = box.repo()
    team = Team(box, repo)
    hook = repo / ".git/hooks/pre-push"
    # git puts its own folder first on a hook's PATH.
    hook.write_text(f"#!/bin/sh\ngit --version > {box.root}/pushed-by\n")
    hook.chmod(0o755)
    box.write_config("supervisor.toml", {"landing": {"push": True, "check": ["ls", "ours"]}})
    fagent.install(box, BY_BODY)
    box.open()
    team.push({"theirs": "A teammate's work.\n"})

    _, land = add(box, repo, "Add ours", "touch ours", "--land")

    assert box.wait_for_task(land, "done", "failed")["status"] == "done", box.alerts()
    assert team.files() == ["README.md", "ours", "theirs"]
    box.wait(lambda: box.git(repo, "rev-parse", "main") == team.tip(), "the trunk to follow")
    assert box.git(repo, "status", "--porcelain") == ""
    wait_until_swept(box)
    daemon = psutil.Process(box.json("pdx", "open", "--detach", "--json")["daemon_pid"])
    versions = {
        "git": release((box.root / "pushed-by").read_text()),
        "tmux": release(box.tmux("display-message", "-p", "#{version}")),
        "Python": release(box.run(daemon.exe(), "--version").stdout),
    }
    box.close()
    # The file's header names the SQLite that last wrote it, as 3034001 for 3.34.1.
    writer = int.from_bytes(box.paths.database.read_bytes()[96:100])
    return versions | {"SQLite": divmod(writer // 1000, 1000)}
