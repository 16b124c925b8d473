"""The package, installed outside the checkout with only its declared dependencies."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.releases import tour
from tests.releases.promises import RELEASES, broken, read

ROOT = Path(__file__).parents[2]


def uv(*args, **env):
    """With the caller's own cache and index settings. The network is a last resort."""
    for offline in (["--offline"], []):
        argv = [ROOT / "scripts/uv", *offline, *args]
        done = subprocess.run(argv, env=os.environ | env, capture_output=True, text=True)
        if done.returncode == 0:
            return
    pytest.fail(done.stderr)


@pytest.fixture
def source(box):
    """A git repo of what is packaged, as it stands in the working tree."""
    copy = box.root / "source"
    for name in ("src", "resources"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "uv.lock", "README.md", "LICENCE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"]):
        box.git(copy, *args)
    return copy


def wheel(source):
    # uv builds the sdist, then the wheel from it, so this checks both.
    uv("build", source, "--python", sys.executable)
    (built,) = (source / "dist").glob("*.whl")
    resources = [file for file in (source / "resources").rglob("*") if file.is_file()]
    expected = {f"pdx/{file.relative_to(source)}" for file in resources}
    assert expected <= set(zipfile.ZipFile(built).namelist())
    return built


def git_url(source):
    return f"git+{source.as_uri()}"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_lands_its_commits(box, source, package):
    venv = box.root / "venv"
    uv(
        *("sync", "--project", source, "--python", sys.executable),
        *("--frozen", "--no-dev", "--no-install-project", "--no-compile-bytecode"),
        UV_PROJECT_ENVIRONMENT=str(venv),
    )
    uv("pip", "install", "--python", venv, "--no-deps", "--no-compile-bytecode", package(source))
    shutil.rmtree(source)
    _, *system = box.env["PATH"].split(":")

    shown = box.json(
        venv / "bin/pdx", "demo", "--json", env={"PATH": ":".join(system)}, timeout=400
    )

    for release in RELEASES:
        assert broken(read(release, "demo-fields"), tour.demo_fields(shown)) == []
    assert {task["status"] for task in shown["tasks"]} == {"done"}
    assert {commit.partition(" ")[2] for commit in shown["commits"]} == {
        "Open the shop",
        "Charge for each item",
        "Start a changelog",
        "Add discount codes",
    }
