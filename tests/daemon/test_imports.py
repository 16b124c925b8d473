"""What each process of a box loads, which is most of the time and memory that it takes.

If one of these fails, move the new import into the function that needs it.
"""

import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support.box import Box
from tests.support.warm import WARM

SITE = Path(__file__).parents[1] / "support" / "import_log"
# For commands and services that an idle box does not use.
HEAVY = {
    *("alembic", "sqlalchemy", "sqlmodel", "libtmux", "jinja2", "markdown_it", "pygments"),
    *("starlette", "uvicorn", "discord", "apprise", "mcp", "questionary", "email"),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """In order, for a first open and one warm command. A fork has only what it added."""
    box = Box(tmp_path_factory.mktemp("box"))
    box.env["PYTHONPATH"] = str(SITE)
    pandora = {"harness": {"kind": "command", "argv": ["sleep", "86400"]}}
    box.write_config("agents.toml", {"agents": {"pandora": pandora}})
    try:
        daemon = psutil.Process(box.json("pdx", "open", "--json")["daemon_pid"])
        box.wait(
            lambda: not box.run("pdx", "status", env=WARM, check=False).returncode,
            "the warm server to take a command",
        )
        (server,) = [each for each in daemon.children() if "pdx.cli.warm" in each.cmdline()]
        by_pid = defaultdict(list)
        for line in (box.home / "imports").read_text().splitlines():
            pid, name = line.split()
            by_pid[int(pid)].append(name)
        return SimpleNamespace(
            opener=next(iter(by_pid.values())),
            daemon=by_pid[daemon.pid],
            server=by_pid[server.pid],
            worker=[name for each in server.children() for name in by_pid[each.pid]],
        )
    finally:
        box.destroy()


def test_open_starts_the_daemon_before_it_loads_the_config_or_the_store(loaded):
    first = loaded.opener[: loaded.opener.index("new-session")]
    later = {"pydantic", "tomlkit", "psutil", "pdx.config.load", "pdx.store.db"}
    assert not later & set(first)
    assert later <= set(loaded.opener)


def test_open_makes_a_box_with_nothing_heavy(loaded):
    assert not {*HEAVY, "rich", "structlog", "asyncio"} & set(loaded.opener)


def test_the_daemon_holds_nothing_heavy(loaded):
    assert "pdx.daemon.services" in loaded.daemon
    assert "pdx.workspace.verifying.verdicts" not in loaded.daemon
    assert not {*HEAVY, "rich", "tree_sitter", "pdx.web", "pdx.doctor"} & set(loaded.daemon)


def test_an_idle_box_holds_nothing_of_suggestions_but_their_commands(loaded):
    assert "pdx.cli.pithos.suggest" in loaded.server
    assert "pdx.store.suggestions" not in {*loaded.daemon, *loaded.server, *loaded.worker}


def test_no_process_of_an_open_box_loads_the_history_of_skills(loaded):
    every = {*loaded.opener, *loaded.daemon, *loaded.server, *loaded.worker}
    assert not {"pdx.skills", "pdx.config.files.front_matter", "yaml"} & every


def test_a_box_without_the_curator_loads_nothing_of_her(loaded):
    every = (*loaded.opener, *loaded.daemon, *loaded.server, *loaded.worker)
    assert not [name for name in every if name.startswith(("pdx.curator", "pdx.store.curating"))]


def test_a_box_on_tmux_loads_nothing_of_zellij(loaded):
    every = (*loaded.opener, *loaded.daemon, *loaded.server, *loaded.worker)
    assert "pdx.hosts.tmux.host" in every
    assert not [name for name in every if "zellij" in name]


def test_a_prompt_loads_only_the_commands_that_it_mentions(loaded):
    unmentioned = {"pdx.cli.pdx.hook", "pdx.cli.pithos.run.timeout"}
    assert unmentioned <= set(loaded.server)
    assert not unmentioned & set(loaded.daemon)


def test_the_first_launch_waits_for_no_service_and_nothing_of_landing(box):
    code = "import sys, pdx.daemon.main; print(*sys.modules)"
    modules = set(box.run(sys.executable, "-c", code).stdout.split())
    assert "pdx.supervisor.starting" in modules
    late = {"watchfiles", "pdx.daemon.services", "pdx.views.overview", "pdx.workspace.making"}
    assert not late & modules


def test_the_warm_server_holds_nothing_heavy(loaded):
    assert "pdx.gate.policy" in loaded.server
    assert not {"pdx.config.agents.schema", "pdx.cli.pdx.backup"} & set(loaded.server)
    assert not {*HEAVY, "asyncio", "structlog"} & {*loaded.server, *loaded.worker}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is a program of its own")
def test_the_warm_server_shares_the_daemons_libraries_but_not_its_event_loop(loaded):
    assert not {"pydantic", "typer", "sqlite3"} & set(loaded.server)
    assert "pdx.daemon.warm_server" in loaded.daemon[: loaded.daemon.index("asyncio")]


def test_a_worker_loads_no_library_of_its_own(loaded):
    libraries = {name.partition(".")[0] for name in loaded.worker}
    assert libraries <= {name.partition(".")[0] for name in (*loaded.daemon, *loaded.server)}
    assert not [name for name in loaded.worker if name.startswith("pydantic")]
