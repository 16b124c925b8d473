"""Each way in which a machine gives no sandbox has its own fix, in doctor too."""

import json
import shutil

import pytest

from pdx.sandbox import availability, programs
from pdx.workspace import git
from tests.support import sandboxes

REFUSED = "bwrap: setting up uid map: Permission denied"
REFUSING = f"echo bubblewrap 0.9.0; [ $# = 1 ] || ! echo {REFUSED} >&2"


def doctor(box):
    checks = json.loads(box.run("pdx", "doctor", "--json", check=False).stdout)["checks"]
    return {each["name"]: each for each in checks if each["name"].startswith("sandbox")}


def only(box, *names):
    """A PATH with just these programs, besides the box's own."""
    (folder := box.root / "programs").mkdir()
    for name in ("git", "tmux", *names):
        (folder / name).symlink_to(shutil.which(name))
    box.env["PATH"] = f"{box.env['PATH'].split(':')[0]}:{folder}"
    return folder


@pytest.mark.parametrize(
    ("script", "cause", "fix"),
    [
        (None, "bubblewrap is not on PATH", "sudo apt install bubblewrap"),
        ("echo bubblewrap 0.4.1", "0.4.1 at", "Install a newer one"),
        (REFUSING, REFUSED, "namespaces"),
    ],
)
def test_doctor_names_the_cause_and_the_fix(box, script, cause, fix):
    folder = only(box)
    if script:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bwrap").chmod(0o700)
    sandboxes.enable(box)
    check = doctor(box)["sandbox"]
    assert (check["status"], cause in check["detail"], fix in check["fix"]) == ("fail", True, True)


def test_with_the_sandbox_off_a_lent_worktree_still_needs_one_and_the_fix_says_so(box):
    folder = only(box)
    (folder / "bwrap").write_text(f"#!/bin/sh\n{REFUSING}\n")
    (folder / "bwrap").chmod(0o700)
    assert doctor(box) == {}
    box.paths.worktrees.mkdir(parents=True)
    git.loan_file(box.paths.worktrees / "shop-1").touch()
    check = doctor(box)["sandbox"]
    assert (check["status"], "pdx task drop" in check["fix"]) == ("fail", True)
    assert "enabled = false" not in check["fix"]


@pytest.mark.sandbox
def test_doctor_starts_a_real_one_and_only_if_it_is_asked_for(box):
    only(box, "bwrap")
    assert doctor(box) == {}
    sandboxes.enable(box, hide=["~/secerts"])
    checks = doctor(box)
    assert checks["sandbox"]["status"] == "ok"
    assert checks["sandbox paths"]["detail"] == "Nothing is at ~/secerts."
    sandboxes.enable(box, write=["~/.gitconfig/below"])
    assert "below, which cannot be made" in doctor(box)["sandbox"]["detail"]
    sandboxes.enable(box, write=[], network="model")
    assert "tinyproxy" in doctor(box)["sandbox"]["fix"]


@pytest.mark.sandbox
def test_doctor_warns_of_settings_that_confine_less_than_they_seem_to(box):
    box.write_config("supervisor.toml", {"sandbox": {"hosts": ["pypi.org"]}})
    assert "nothing is confined" in doctor(box)["sandbox"]["detail"]
    repo, tools = box.repo("home/code/shop"), box.home / ".pyenv"
    tools.mkdir()
    sandboxes.enable(box, write=["~/code", "~/.pyenv", "~/out"], read=["~/out"])
    checks = doctor(box)
    assert checks["sandbox hosts"]["status"] == "warn"
    assert checks["sandbox writes"]["detail"].endswith(f"outside: {tools}, {repo}/.git.")
    sandboxes.enable(box, write=["~/out"], read=[], hosts=[])
    assert list(doctor(box)) == ["sandbox"]


@pytest.mark.parametrize(
    ("switch", "value", "fix"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "profile bwrap /opt/bwrap flags="),
        ("user/max_user_namespaces", 0, "sysctl user.max_user_namespaces="),
    ],
)
def test_the_switch_that_refuses_namespaces_is_named(tmp_path, monkeypatch, switch, value, fix):
    monkeypatch.setattr(programs, "find", lambda name: f"/opt/{name}")
    (tmp_path / switch).parent.mkdir()
    (tmp_path / switch).write_text(f"{1 - value}\n")
    assert availability.fix_for(REFUSED, tmp_path) is None
    (tmp_path / switch).write_text(f"{value}\n")
    assert fix in availability.fix_for(REFUSED, tmp_path)
