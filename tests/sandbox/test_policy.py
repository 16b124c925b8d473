"""What config and the environment come to, before any sandbox is started."""

import sys
from pathlib import Path

import pytest

from pdx.config.load import load
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import ConfigError, FsError
from pdx.sandbox import policy, record, variables
from pdx.sandbox.confinement import Mount
from tests.support import fagent, sandboxes


def make(path, text="", mode=0o755):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def test_only_the_work_the_system_and_our_own_install_are_within_reach(box):
    work = box.paths.worktrees / "one"
    access = sandboxes.usual(box, work).access
    assert {access(work / "a.py"), access(policy.scratch_dir(box.paths, "run_a"))} == {"write"}
    assert {access("/usr/bin/env"), access(sys.executable), access(policy.__file__)} == {"read"}
    for path in (
        *(box.home / "notes", box.home / ".cache/pip", box.root / "other", box.tmux_dir),
        *(box.paths.database, box.paths.warm_socket, box.paths.user, box.paths.worktrees / "two"),
        *(policy.scratch_dir(box.paths, "run_b"), policy.cache_dir(box.paths, None, "checks")),
        *("/etc/shadow", "/run/docker.sock", "/srv", __file__),
    ):
        assert access(path) == "none", path
    assert sandboxes.usual(box, work, edits=False).access(work / "a.py") == "read"
    assert sandboxes.usual(box, box.paths.data).access(box.paths.database) == "none"


def test_showing_a_wide_folder_shows_no_login_unless_that_is_named(box):
    sandboxes.enable(box, read=[box.root, "~/", "~/.npmrc"], write=["~/out"], hide=["~//out/own"])
    moved = {"KUBECONFIG": f"{box.root}/kube", "XDG_CONFIG_HOME": f"{box.root}/xdg"}
    access = sandboxes.usual(
        box, box.root / "work", moved | {"SSH_AUTH_SOCK": f"{box.root}/a"}
    ).access
    shown = ("home/notes", "home/.npmrc", "xdg/ruff")
    hidden = (
        "home/.ssh/id",
        "home/.claude.json",
        "home/out/own/x",
        "kube",
        "xdg/gh/hosts.yml",
        "a",
    )
    assert {access(box.root / name) for name in shown} == {"read"}
    assert {access(box.root / name) for name in (*hidden, "data/pithos.sqlite")} == {"none"}
    assert access(box.home / "out/x") == "write"


def test_a_toolchain_on_path_is_shown_and_what_is_near_it_is_not(box):
    home = box.home
    make(home / "miniforge/conda-meta/history")
    make(home / "pythons/3/lib/python3.12/os.py")
    make(home / "pipx/tool/pyvenv.cfg", f"home = {home}/pythons/3/bin\n")
    (home / "project/.git").mkdir(parents=True)
    (home / "project/lib/node_modules").mkdir(parents=True)
    (home / ".local/bin").mkdir(parents=True)
    links = ("pipx/tool/bin/tool", "npm/lib/node_modules/cli/bin/cli.js", "downloads/one")
    for program in links:
        (home / ".local/bin" / Path(program).name).symlink_to(make(home / program))
    (home / ".local/bin/notes").symlink_to(make(home / "notes.txt", mode=0o600))
    (home / "project/planted").symlink_to(make(home / "letters/a").parent)
    folders = (".cargo/bin", "miniforge/bin", "project/bin", "go/bin", ".pyenv/shims")
    folders += ("tools/env/shims",)
    for folder in folders:
        make(home / folder / "program")
    make(home / ".config/pip/pip.conf", "[global]\nindex-url = https://mirror/simple\n")
    make(home / ".config/uv/uv.toml", 'index-url = "https://me:pw@mirror/simple"\n')
    make(home / ".rustup/settings.toml")
    make(home / "miniforge/.condarc")
    entries = [home / each for each in (*folders, ".local/bin", "project/planted", "project", "")]
    access = sandboxes.usual(box, box.root / "w", {"PATH": ":".join(map(str, entries))}).access
    shown = (*folders, *links, ".rustup/toolchains", ".pyenv/versions", "miniforge/lib")
    shown += ("pythons/3/lib", "pipx/tool/lib", "npm/lib/node_modules/dependency")
    shown += (".config/pip/pip.conf", "tools/env/versions")
    assert [name for name in shown if access(home / name) != "read"] == []
    hidden = (".cargo/credentials.toml", ".cargo/registry", "miniforge/.condarc", "project/lib")
    hidden += ("go/src", "downloads/two", "notes.txt", "letters/a", ".local/share", ".bashrc")
    hidden += (".config/uv/uv.toml",)
    assert [name for name in hidden if access(home / name) != "none"] == []


@pytest.mark.parametrize("prefix", ["", ".local"])
def test_a_home_that_is_a_link_is_not_taken_for_an_installation(box, prefix):
    """As with npm's prefix there, and a program that is a link within its folder."""
    box.home.symlink_to(box.home.rename(box.root / "real home"))
    root = box.home / prefix
    (root / "lib/node_modules").mkdir(parents=True)
    (root / "bin/alias").symlink_to(make(root / "bin/tool"))
    access = sandboxes.usual(box, box.root / "w", {"PATH": str(root / "bin")}).access
    assert access(root / "bin/alias") == "read"
    assert {access(box.home / name) for name in ("notes", ".local/share/mail")} == {"none"}


def test_npm_is_given_pnpms_setting_only_where_there_is_a_pnpm(box):
    def names():
        return sandboxes.usual(box, box.root, {"PATH": str(box.home / "bin")}).env

    assert "npm_config_store_dir" not in names()
    make(box.home / "bin/pnpm")
    assert "npm_config_store_dir" in names()


def test_only_the_variables_that_a_build_needs_pass(box):
    sandboxes.enable(box, variables=["MYAPP_*"])
    passing = dict.fromkeys(("PATH", "LC_ALL", "GIT_AUTHOR_NAME", "MYAPP_TOKEN", "JAVA_HOME"), "x")
    passing |= {"PIP_INDEX_URL": "https://mirror/simple", "https_proxy": "http://me:pw@proxy"}
    withheld = dict.fromkeys(("GH_TOKEN", "SSH_AUTH_SOCK", "DISPLAY", "DATABASE_URL", "TMUX"), "x")
    withheld |= dict.fromkeys(("NODE_AUTH_TOKEN", "CARGO_REGISTRY_TOKEN", "npm_config__auth"), "x")
    withheld |= {"UV_INDEX_URL": "https://me:pw@mirror/simple"}
    confinement = sandboxes.usual(box, box.root)
    inside = variables.inside(confinement, passing | withheld | {"PIP_CACHE_DIR": "/theirs"})
    assert {name: inside[name] for name in inside.keys() - confinement.env.keys()} == passing
    assert Path(inside["PIP_CACHE_DIR"]).parent == policy.cache_dir(box.paths, None, "runs")


def test_no_cache_is_shared_by_two_repos_or_by_a_run_and_a_check(box):
    users = [(box.root / "a", "runs"), (box.root / "a", "checks"), (box.root / "b", "runs")]
    assert len({policy.cache_dir(box.paths, *user) for user in users}) == 3


@pytest.mark.parametrize(
    ("keys", "confined"),
    [
        ({}, []),
        ({"roles": ["war"]}, []),
        ({"enabled": True}, ["war"]),
        ({"enabled": True, "roles": []}, []),
        ({"enabled": True, "roles": ["greed"]}, ["greed"]),
    ],
)
def test_which_roles_are_confined(keys, confined):
    modes = {"war": "afk", "greed": "hitl", "hope": "afk"}
    assert [role for role in modes if Sandbox(**keys).confines(role, modes[role])] == confined


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"roles": ["warr"]}, "names 'warr', which is not a role. Did you mean 'war'"),
        ({"read": ["src"]}, "starts with / or ~/"),
        ({"hide": ["~/*.key"]}, r"has a \*"),
        ({"hosts": ["https://pypi.org"]}, "no scheme or path"),
        ({"hosts": ["pypi.org:99999"]}, "no scheme or path"),
        ({"hosts": ["localhost"]}, "needs a port from 1024 up"),
        ({"variables": ["TOKEN=hunter2"]}, "the name of a variable"),
        ({"network": "closed"}, "model"),
    ],
)
def test_a_mistake_in_config_is_named(box, keys, said):
    sandboxes.enable(box, **keys)
    with pytest.raises(ConfigError, match=said) as refusal:
        load(box.paths)
    assert "hunter2" not in refusal.value.message


def test_a_preview_shows_the_launch_as_it_would_be_confined(box):
    fagent.install(box)
    sandboxes.enable(box)
    env = box.json("pandora-spawn", "preview", "--agent", "toil")["harness"]["env"]
    assert env["PATH"].startswith(str(box.paths.link("run_preview")))


def test_the_record_comes_back_whole_and_a_damaged_one_is_not_taken_for_none(box):
    files = box.paths.run_files("run_a")
    assert record.read(files) is None
    confinement = sandboxes.usual(box, box.root / "é \udcff").plus(
        mounts=[Mount(Path("/a"), Path("/b"), True)], hosts=["pypi.org"], variables=["A"]
    )
    record.write(files, confinement)
    assert record.read(files) == confinement
    (file,) = files.dir.iterdir()
    file.write_text("{}")
    with pytest.raises(FsError, match="pdx run kill run_a"):
        record.read(files)
