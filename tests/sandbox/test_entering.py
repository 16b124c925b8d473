"""A real sandbox does what its confinement says. Every target here is a dummy of the test's."""

import os
import pwd
import shutil
import socket
import sys
from pathlib import Path

import pytest

from pdx.sandbox import clearing, entering
from pdx.sandbox.confinement import Mount
from tests.support import sandboxes
from tests.support.repos import projects
from tests.support.sandboxes.ordinary_user import ordinary_box  # noqa: F401

pytestmark = pytest.mark.sandbox

# Types into a terminal of its own making, and keeps a dummy key that goes with its process.
KERNEL = """
import ctypes, fcntl, os, platform, pty, termios
_, terminal = pty.openpty()
if os.fork() == 0:
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    libc = ctypes.CDLL(None, use_errno=True)
    print("typed", libc.ioctl(terminal, termios.TIOCSTI, b"x") and ctypes.get_errno())
    add_key = {"x86_64": 248}.get(platform.machine(), 217)
    print("kept", libc.syscall(add_key, b"user", b"dummy", b"x", 1, -2) < 0 and ctypes.get_errno())
    print("sized", libc.ioctl(terminal, termios.TIOCGWINSZ, ctypes.create_string_buffer(8)))
else:
    os.wait()
"""


def test_what_it_can_read_and_write_is_what_access_says(box):
    names = ["work/a", "work/deep/own/a", "home/a", "home/.ssh/a", "data/a", "tmp/a", "other/a"]
    names += ["shown/a", "shown/b", "shown/sub/a", "shown/sub/out/a"]
    files = [box.root / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("old\n")
    at = {name: box.root / name for name in ("shown", "shown/b", "shown/sub", "shown/sub/out")}
    hide = [at["shown/b"], at["shown/sub"], box.root / "work/deep/own"]
    sandboxes.enable(box, read=[at["shown"]], write=[at["shown/sub/out"]], hide=hide)
    confinement = sandboxes.usual(box, box.root / "work")
    script = 'mv deep moved; for f; do grep -l old "$f"; echo new >>"$f"; done'
    read = sandboxes.run(box, confinement, "sh", "-c", script, "sh", *files).stdout.split()
    found = ["write" if "new" in f.read_text() else "read" * (str(f) in read) for f in files]
    assert found == ["write", "", "", "", "", "", "", "read", "", "", "write"]
    assert [each or "none" for each in found] == list(map(confinement.access, files))


@pytest.mark.parametrize("key", ["read", "write"])
def test_with_the_whole_disk_shown_the_box_and_the_logins_are_still_hidden(box, key):
    files = [box.home / "a", box.home / ".netrc", box.paths.data / "a"]
    sandboxes.enable(box, **{key: ["/", box.root, "~/"]})
    for file in files:
        file.write_text("dummy\n")
    done = sandboxes.run(box, sandboxes.usual(box, box.repo()), "grep", "-l", "dummy", *files)
    assert done.stdout.split() == [str(files[0])], done.stderr


def test_a_path_resolves_inside_as_it_does_outside(box):
    (box.root / "disk/real").mkdir(parents=True)
    (box.root / "disk/real/a").write_text("found\n")
    (box.root / "disk/beside").write_text("")
    (box.root / "hop").symlink_to("disk")
    (box.home / "link").symlink_to("../hop/real")
    (box.root / "stand-in").write_text("covered\n")
    work = box.repo()
    mount = Mount(box.root / "stand-in", work / "README.md")
    confinement = sandboxes.usual(box, work).plus(read=[box.home / "link"], mounts=[mount])
    done = sandboxes.run(box, confinement, "sh", "-c", "cat ~/link/a README.md; ls ../disk")
    assert done.stdout.split() == ["found", "covered", "real"]


def test_it_has_no_capability_sees_no_process_and_reaches_no_keyboard_or_keyring(box):
    confinement = sandboxes.usual(box, box.repo())
    script = "grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; echo /proc/[0-9]*"
    said = sandboxes.run(box, confinement, "sh", "-c", script).stdout.split()
    assert said[1:6:2] == ["0" * 16, "0" * 16, "1"]
    assert said[6:] == ["/proc/1", "/proc/2"]
    inside = sandboxes.run(box, confinement, sys.executable, "-uc", KERNEL)
    assert inside.stdout.split() == ["typed", "1", "kept", "1", "sized", "0"]


def test_an_abstract_socket_outside_is_out_of_reach_and_its_own_is_not(box):
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 12):
        pytest.skip("Landlock covers abstract sockets from Linux 6.12 on.")
    name = f"pdx-test-{os.urandom(8).hex()}"
    code = (
        f"import socket as s; own = s.socket(s.AF_UNIX); own.bind('\\0{name}-own'); own.listen();"
        f"print(*(s.socket(s.AF_UNIX).connect_ex('\\0{name}' + end) for end in ('', '-own')))"
    )
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{name}")
        server.listen()
        assert box.run(sys.executable, "-c", code).stdout == "0 0\n"
        inside = sandboxes.run(box, sandboxes.usual(box, box.repo()), sys.executable, "-c", code)
    assert inside.stdout == "1 0\n"


def test_a_library_path_takes_effect_only_inside(box):
    """One that names the run's own folder would else load its code into bubblewrap."""
    work = box.repo()
    confinement, env = sandboxes.usual(box, work), {"LD_LIBRARY_PATH": str(work)}
    assert "LD_LIBRARY_PATH" not in entering.confine(confinement, ["true"], box.env | env).env
    seen = sandboxes.run(box, confinement, "env", env=env).stdout.splitlines()
    assert [line for line in seen if "LD_" in line] == [f"LD_LIBRARY_PATH={work}"]


def test_a_user_of_a_directory_service_has_a_name_inside(box, monkeypatch):
    confinement = sandboxes.usual(box, box.repo())
    account = pwd.struct_passwd(("far-user", "x", os.getuid(), os.getgid(), "", "/", "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwuid", lambda _: account)
    assert sandboxes.run(box, confinement, "id", "-un").stdout == "far-user\n"


@pytest.mark.toolchain
def test_uvx_runs_a_tool_for_a_person_who_has_installed_others(box):
    projects.go_offline(box)
    uv = shutil.which("uv") or projects.FETCHED.parent / "uv/bin/uv"
    (programs := box.home / ".local/bin").mkdir(parents=True)
    shutil.copy(uv, programs)
    box.env |= {"PATH": f"{programs}:{box.env['PATH']}", "UV_PYTHON": sys.executable}
    offline = ("--no-index", "--find-links", projects.FETCHED)
    box.run("uv", "tool", "install", "pygments", *offline)
    sandboxes.enable(box, read=[projects.FETCHED])
    script = 'pygmentize -V && uv tool run "$@" pytest --version'
    done = sandboxes.run(box, sandboxes.usual(box, box.repo()), "sh", "-c", script, "sh", *offline)
    assert done.returncode == 0, done.stderr


def test_a_program_that_is_out_of_reach_says_how_to_show_it(box):
    program = shutil.copy("/bin/true", box.home / "tool")
    done = sandboxes.run(box, sandboxes.usual(box, box.repo()), program)
    assert done.returncode == 127
    assert "add that to `read` in [sandbox]" in done.stderr


def test_what_it_leaves_can_be_removed_and_no_link_is_followed(ordinary_box):  # noqa: F811
    box = ordinary_box
    (kept := box.root / "kept").mkdir()
    (kept / "a").touch(0o400)
    box.run("sh", "-c", "mkdir -p left/a/b; ln -s ../kept left/link; chmod 0 left/a/b left/a")
    code = f"from {clearing.__name__} import *; remove(Path('left'))"
    box.run(box.python, "-c", code)
    assert not Path(box.root, "left").exists()
    assert (kept / "a").stat().st_mode & 0o777 == 0o400
