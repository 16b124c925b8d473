"""Turns a box's sandbox on, and says whether this machine gives one."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import tomlkit

from pdx.config.load import load
from pdx.sandbox import entering, policy


@cache
def refusal():
    """Why tests marked `sandbox` cannot run here, if so. It asks bubblewrap, and not our code."""
    if not shutil.which("bwrap"):
        return "bwrap is not on PATH. On Debian: apt-get install bubblewrap"
    walls = ["--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"]
    done = subprocess.run(["bwrap", *walls, "true"], capture_output=True, text=True, timeout=60)
    return f"This machine refuses a sandbox. {done.stderr}" if done.returncode else None


def enable(box, **keys):
    """Set these keys of [sandbox]. Whatever else the box's supervisor.toml says is kept."""
    file = box.paths.user / "supervisor.toml"
    config = tomlkit.parse(file.read_text()).unwrap() if file.exists() else {}
    listed = {k: list(map(str, v)) if isinstance(v, list) else v for k, v in keys.items()}
    config["sandbox"] = {**config.get("sandbox", {}), "enabled": True, **listed}
    box.write_config("supervisor.toml", config)


def take_off_path(box):
    """Give the box a PATH with all the programs that it had, but for bubblewrap."""
    folders = box.env["PATH"].split(":")
    holding = [each for each in folders if os.path.exists(f"{each}/bwrap")]
    (links := box.root / "programs").mkdir()
    for name, folder in {n: each for each in reversed(holding) for n in os.listdir(each)}.items():
        if name != "bwrap":
            (links / name).symlink_to(Path(folder, name))
    box.env["PATH"] = ":".join(str(links) if each in holding else each for each in folders)


def for_fagent(box, agents, **keys):
    """The same, with the scripted agents' script and log within reach."""
    agents.log_path.touch()
    read, write = keys.pop("read", []), keys.pop("write", [])
    enable(box, read=[agents.script_path, *read], write=[agents.log_path, *write], **keys)


def usual(box, cwd, env=None, **more):
    """What the box's config gives a program that works in `cwd`."""
    places = {
        "scratch": policy.scratch_dir(box.paths, "run_a"),
        "cache": policy.cache_dir(box.paths, None, "runs"),
    }
    return policy.build(load(box.paths), box.env | (env or {}), cwd=cwd, **places, **more)


def run(box, confinement, *argv, env=None):
    confined = entering.confine(confinement, list(map(str, argv)), box.env | (env or {}))
    return subprocess.run(
        confined.argv,
        env=confined.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,
    )
