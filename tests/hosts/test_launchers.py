import sys
from pathlib import Path

import pytest

from pdx import __version__
from pdx.hosts import launchers


@pytest.mark.parametrize("awkward", [False, True])
def test_launchers_run_this_installation_whatever_the_repo_sets(box, awkward):
    python = Path(sys.executable)
    if awkward:
        (box.root / "it's a venv").symlink_to(sys.prefix)
        python = box.root / "it's a venv" / python.relative_to(sys.prefix)
    launchers.install(box.paths, str(python))
    (box.root / "typer.py").write_text("raise SystemExit('the repo shadowed a library')")
    env = {"PYTHONPATH": box.root}
    assert "claim" in box.run(box.paths.bin / "pithos", "task", "--help", env=env).stdout
    for tool in ("pdx", "pithos", "pandora-spawn"):
        assert box.run(box.paths.bin / tool, "--version").stdout == f"{tool} {__version__}\n"
