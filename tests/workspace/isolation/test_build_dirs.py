import os
import shutil
import subprocess

import pytest

from pdx.workspace.isolation import build_dirs

LIBRARY = "pub fn two() -> i32 { %s }\n#[test] fn t() { assert_eq!(two(), 2); }\n"
MANIFEST = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'


@pytest.mark.parametrize(
    ("env", "place", "config", "changed"),
    [
        ({}, "home", "", []),
        ({"CARGO_TARGET_DIR": "out"}, "home", 'target-dir = "/shared"', []),
        ({}, "checkout", 'target-dir = "out"', []),
        ({}, "home", "not TOML", []),
        ({"CARGO_TARGET_DIR": "/shared"}, "home", "", ["CARGO_TARGET_DIR"]),
        ({"CARGO_BUILD_TARGET_DIR": "../shared"}, "home", "", ["CARGO_TARGET_DIR"]),
        ({}, "home", 'target-dir = "out"', ["CARGO_TARGET_DIR"]),
        ({}, ".", 'build-dir = "/shared"', ["CARGO_BUILD_BUILD_DIR"]),
    ],
)
def test_only_a_shared_folder_is_replaced(tmp_path, env, place, config, changed):
    (tmp_path / place / ".cargo").mkdir(parents=True)
    (tmp_path / place / ".cargo/config.toml").write_text(f"[build]\n{config}\n")
    env = {"HOME": str(tmp_path / "home"), **env}
    assert [*build_dirs.variables(tmp_path / "checkout", env, tmp_path / "own")] == changed


@pytest.fixture
def cargo_folder():
    """Found before the box clears the environment, in which rustup's stand-in has no toolchain."""
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed")
    root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True)
    return f"{root.strip()}/bin"


@pytest.mark.toolchain
def test_cargo_does_not_pass_on_what_the_person_built(cargo_folder, driver, box, monkeypatch):
    monkeypatch.setenv("PATH", f"{cargo_folder}:{os.environ['PATH']}")
    monkeypatch.setenv("CARGO_TARGET_DIR", shared := str(box.home / "target"))
    (driver.repo / "src").mkdir()
    files = {".gitignore": "Cargo.lock\n", "Cargo.toml": MANIFEST, "src/lib.rs": LIBRARY % 2}
    driver.commit(driver.repo, files)
    bad = driver.finished("Break", {"src/lib.rs": LIBRARY % 3})
    theirs = f'cd "$PDX_REPO" && CARGO_TARGET_DIR={shared} cargo test --offline'
    driver.configure(setup=["sh", "-c", theirs], check=["cargo", "test", "--offline"])
    assert driver.land(bad).status == "failed"
    assert "left: 3" in box.alerts()[0]["body"]
