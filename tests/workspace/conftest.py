import json
import os
import sys

import pytest

from tests.support.repos.team import Team
from tests.support.repos.workspace import WorkspaceDriver

GH = """\
import json, pathlib, sys
log = pathlib.Path(sys.argv[0]).with_name("calls")
opened = log.exists()
with log.open("a") as calls:
    print(json.dumps({"argv": sys.argv[1:], "body": sys.stdin.read()}), file=calls)
url = "https://forge.invalid/shop/pull/7"
if opened:
    sys.exit(f'a pull request for branch "x" into branch "main" already exists:\\n{url}')
print(url)
"""


@pytest.fixture
def inside(box, monkeypatch):
    """Give this process the box's environment, for code that is called directly."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def driver(box, inside):
    made = WorkspaceDriver(box)
    yield made
    made.store.close()


@pytest.fixture
def gh_calls(box, monkeypatch):
    script = box.root / "bin/gh"
    script.parent.mkdir()
    script.write_text(f"#!{sys.executable}\n{GH}")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}:{box.env['PATH']}")
    return lambda: [*map(json.loads, script.with_name("calls").read_text().splitlines())]


@pytest.fixture
def team(driver, box):
    """The repo lands on a remote that a teammate also pushes to."""
    driver.configure(push=True)
    return Team(box, driver.repo)


@pytest.fixture
def checked(box):
    """A check that fails where there is a file `broken`. Its `commits()` are those that it saw."""
    log = box.root / "checked.log"
    log.touch()

    class Check(list):
        def commits(self):
            return log.read_text().split()

    script = f"git rev-parse HEAD >> {log}; test ! -e broken || {{ echo It is broken; exit 1; }}"
    return Check(["sh", "-c", script])


@pytest.fixture
def git_hook(driver):
    def write(name, script, git_dir=None):
        file = (git_dir or driver.repo / ".git") / "hooks" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    return write
