"""The daemon under a scripted service manager."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from pdx.daemon.service.definition import Definition, own_variables
from pdx.domain.errors import ConfigError
from pdx.system.paths import Paths
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.services import service_manager

linux = pytest.mark.skipif(sys.platform != "linux", reason="launchctl would be chosen")


def status(box):
    return InProcess(box).json("pdx", "service", "status", "--json")


def live_runs(box):
    runs = InProcess(box).json("pdx", "run", "list", "--json")["runs"]
    return {
        run["agent"]: run["pid"] for run in runs if run["pid"] and psutil.pid_exists(run["pid"])
    }


@linux
def test_agents_outlive_install_restart_and_uninstall(box):
    service_manager.install(box, "systemctl")
    agents = fagent.install(box, on("triage", do("hang")), on("intake", do("complete")))
    box.open()
    task = box.add("Long work")
    agents.wait_for("claim", role="toil")
    before = box.wait(lambda: len(found := live_runs(box)) == 2 and found, "two pids")
    box.write_config(".env", "export KEPT_API_KEY='from the file'\n")

    keys = {"ANTHROPIC_API_KEY": "dummy-secret", "KEPT_API_KEY": "dummy-secret"}
    installed = box.json("pdx", "service", "install", "--json", env=keys)
    assert installed["lacks"] == ["ANTHROPIC_API_KEY"]
    assert "dummy-secret" not in Path(installed["file"]).read_text()
    box.wait(lambda: box.sessions() == ["pdx--pandora"], "the daemon's session to go")
    first = status(box)["pid"]

    box.run("systemctl", "--user", "restart", installed["name"])
    box.run("pdx", "monitor", "add", "key", "--", 'echo "${KEPT_API_KEY#from }"')
    seen = [{"output": "the file\n"}]
    box.wait(lambda: box.sql("SELECT output FROM monitors") == seen, "the new daemon")
    assert first != status(box)["pid"] == box.json("pdx", "open", "--json")["daemon_pid"]

    assert box.json("pdx", "service", "uninstall", "--json")["open"]
    assert not Path(installed["file"]).exists()
    assert "pdx--daemon" in box.sessions()
    assert live_runs(box) == before
    assert box.task(task)["attempts"] == 1
    assert box.alerts() == []


@pytest.mark.parametrize("program", [pytest.param("systemctl", marks=linux), "launchctl"])
def test_close_and_open_go_through_the_service(box, program):
    service_manager.install(box, program)
    fagent.install(box)
    box.run("pdx", "service", "install")
    box.wait(lambda: box.sessions() == ["pdx--pandora"], "Pandora")

    box.close()
    assert box.sessions() == []
    assert status(box).items() >= {"installed": True, "running": False, "open": False}.items()

    assert box.json("pdx", "open", "--json")["daemon_pid"] == status(box)["pid"]
    assert box.sessions() == ["pdx--pandora"]


@linux
def test_what_agents_would_miss_is_named_and_reaches_them_alone_once_kept(box):
    service_manager.install(box, "systemctl")
    agents = fagent.install(box)
    names = ["AWS_PROFILE", "AWS_REGION", "GH_TOKEN", "SSH_AUTH_SOCK", "https_proxy"]
    shell = {name: f"dummy 'of' {name}" for name in names}

    refused = box.error("pdx", "service", "install", "--keep", "GH_TOKEN=dummy", env=shell)
    assert "dummy" not in refused["message"]
    assert not status(box)["installed"]
    said = box.run("pdx", "service", "install", "--keep", "AWS_*", "--keep", "GH_TOKEN", env=shell)

    assert "does not have SSH_AUTH_SOCK, https_proxy from this shell" in said.stdout
    assert (box.paths.user / ".env").stat().st_mode & 0o777 == 0o600
    hers = psutil.Process(agents.wait_for("start")["pid"]).environ()
    assert [name for name in names if hers.get(name) == shell[name]] == names[:3]
    box.tmux("new-session", "-d", "-s", "mine", "sh", "-c", "env > draft; mv draft env")
    box.wait((box.root / "env").exists, "a shell of the person's")
    assert "dummy" not in (box.root / "env").read_text()


@linux
@pytest.mark.parametrize("has_scopes", [True, False])
def test_a_tmux_server_that_the_service_starts_is_outside_its_unit_if_it_can_be(box, has_scopes):
    service_manager.install(box, "systemctl")
    if not has_scopes:
        (box.home / "no-scopes").touch()
    agents = fagent.install(box)

    box.run("pdx", "service", "install")

    agents.wait_for("idle", role="pandora")
    server = psutil.Process(int(box.tmux("display-message", "-p", "#{pid}")))
    assert ("IN_ITS_OWN_SCOPE" in server.environ()) == has_scopes


def test_launchd_is_waited_for_and_the_folders_that_it_may_not_read_are_named(box):
    service_manager.install(box, "launchctl")
    agents = fagent.install(box)
    box.run("pdx", "service", "install")
    agents.wait_for("idle", role="pandora")
    first = status(box)["pid"]
    guarded = box.repo("home/Documents/shop")
    for repo in (guarded, box.repo("home/src/shop")):
        InProcess(box).scope(repo)

    assert box.json("pdx", "service", "install", "--json")["guarded"] == [str(guarded)]

    assert status(box)["pid"] not in (None, first)
    assert len(agents.log("start")) == 1


@linux
def test_a_manager_out_of_reach_leaves_nothing_installed(box):
    service_manager.install(box, "systemctl")
    fagent.install(box)
    (box.home / "no-bus").touch()
    assert "Failed to connect to bus" in box.error("pdx", "service", "install")["message"]
    assert not status(box)["installed"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit_and_kills_only_the_daemon(box):
    data = box.root / 'a b %h $HOME "q" \\ é'
    data.mkdir()
    (data / "python").symlink_to(sys.executable)
    variables = Definition.of(Paths(data, data / "config"), box.env).env
    definition = Definition([str(data / "python"), "-m", "pdx"], variables)
    unit = box.root / "pdx.service"
    unit.write_text(definition.unit())
    verify = ("systemd-analyze", "--user", "verify", unit)
    env = {"XDG_RUNTIME_DIR": box.root / "tmp"}
    assert "pdx.service" not in box.run(*verify, env=env).stderr
    read = box.run(*verify, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}).stdout
    assert f"Environment: PDX_DATA_DIR={data}\n" in read
    assert "KillMode: process" in read


def test_a_variables_value_is_literal(tmp_path):
    file = tmp_path / ".env"
    file.write_text('A="C:\\new\\\\x\\"\nB=${HOME}\n', encoding="utf-16")
    assert own_variables({"PDX_ENV_FILE": str(file)}) == {"A": "C:\\new\\\\x\\", "B": "${HOME}"}


@pytest.mark.parametrize("line", ['A="open', "A-B=1", "A=a\0b and more", "A B=1", "=1"])
def test_a_line_that_sets_no_variable_is_refused(tmp_path, line):
    file = tmp_path / ".env"
    file.write_text(f"# Keys\n\n{line}\n")
    with pytest.raises(ConfigError, match="Line 3"):
        own_variables({"PDX_ENV_FILE": str(file)})


def test_the_file_of_variables(tmp_path):
    file = tmp_path / ".env"
    file.write_bytes('\ufeff# Keys\r\nA=1=2#3\r\n export B = "x # y" # note\r\nC=\r\n'.encode())
    assert own_variables({"PDX_ENV_FILE": str(file)}) == {"A": "1=2#3", "B": "x # y", "C": ""}
    file.write_text("A=1\nsk-secret\n")
    with pytest.raises(ConfigError, match="Line 2") as refusal:
        own_variables({"PDX_ENV_FILE": str(file)})
    assert "sk-secret" not in refusal.value.message
