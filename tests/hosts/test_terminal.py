"""What only the tmux host does, under any tmux config and beside other people's sessions."""

import os
import pty
import subprocess
import sys
from contextlib import contextmanager

import pytest

from pdx.domain.errors import NotFound, ProcessError, UserError
from pdx.hosts import daemon_session
from pdx.hosts.tmux import Tmux, client
from pdx.hosts.tmux.host import TmuxHost
from pdx.system.paths import Paths
from tests.support.hosts import process_in, program, runs, wait_gone, wait_said, written
from tests.support.waiting import wait_until

ODD_CONFIG = """
set -g base-index 1
setw -g pane-base-index 1
set -g remain-on-exit on
set -g destroy-unattached on
set -g default-shell /bin/false
set -g default-command false
set -s exit-unattached on
set -s exit-empty off
"""
LISTENER = 'while printf "> "; read -r line; do printf "%s\\n" "$line" >>heard; done'
PANDORA = "pdx--pandora"


@pytest.fixture
def host(box):
    return TmuxHost(box.paths, box.env)


def listen(box, host):
    host.start(program(box, LISTENER, name=PANDORA))
    wait_said(host, ">")


def keys(box, *names):
    box.tmux("send-keys", "-t", f"={PANDORA}:", *names)


@contextmanager
def attached(box, session):
    """A person's terminal, which gets there by `Tmux.attach`."""
    code = (
        "import os, sys; from pdx.hosts.tmux import *;"
        "Tmux(Paths.from_env(os.environ), os.environ).attach(sys.argv[1])"
    )
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    client = subprocess.Popen(
        [sys.executable, "-c", code, session], env=box.env, stdin=theirs, stdout=theirs
    )
    try:
        wait_until(lambda: session in box.tmux("list-clients", "-F", "#S"))
        yield ours
    finally:
        client.kill()
        client.wait()
        os.close(ours)
        os.close(theirs)


def test_the_program_gets_the_terminal(box, host):
    script = (
        "trap 'echo >int' INT; trap 'stty size >size' WINCH; trap 'exit 9' HUP;"
        'echo "$TMUX_PANE $TERM $COLUMNS" >up; while :; do sleep 0.05; done'
    )
    stale = {"TMUX_PANE": "%99", "TERM": "stale", "COLUMNS": "7"}
    host.start(program(box, script, name=PANDORA, env=stale))
    terminal = box.tmux("display", "-p", "-t", f"={PANDORA}:", "#D #{default-terminal}")
    assert written(box.root / "up") == terminal.strip()
    keys(box, "C-z")
    keys(box, "C-c")
    written(box.root / "int")
    box.tmux("resize-window", "-t", f"={PANDORA}:", "-x", "91", "-y", "17")
    assert written(box.root / "size") == "17 91"
    box.tmux("kill-server")
    assert wait_gone(host).exit_status == 9
    assert host.stop("run_a", 60)


def test_nothing_leaves_the_program_suspended(box, host):
    host.start(program(box, "stty -a >modes; kill -TSTP 0; echo >resumed; exec cat", name=PANDORA))
    written(box.root / "resumed")
    assert " susp = <undef>" in (box.root / "modes").read_text().replace("\n", " ")
    assert host.stop("run_a", 60)


def test_an_odd_config_and_a_split_window_do_not_hide_the_pane(box, host):
    (box.home / ".tmux.conf").write_text(ODD_CONFIG)
    listen(box, host)
    box.tmux("split-window", "-b", "-t", f"={PANDORA}:", "sh", "-c", f"cat >{box.root}/person")
    box.tmux("set", "-w", "-t", f"={PANDORA}:", "synchronize-panes", "on")
    line = "-n Space #{pid} $(id) C-c;"
    wait_until(lambda: host.type_line("run_a", line))
    assert written(box.root / "heard") == line
    keys(box, "mine", "Enter")
    assert written(box.root / "person") == "mine"
    assert host.stop("run_a", 60)
    assert box.sessions() == []


def test_nothing_is_typed_over_a_draft_or_in_copy_mode(box, host):
    listen(box, host)
    keys(box, "half a thought")
    wait_said(host, "half a thought")
    assert not host.type_line("run_a", "wake")
    keys(box, "C-u")
    box.tmux("copy-mode", "-t", f"={PANDORA}:")
    assert not host.type_line("run_a", "wake")
    keys(box, "-X", "cancel")
    wait_until(lambda: host.type_line("run_a", "wake"))
    assert written(box.root / "heard") == "wake"


def test_nothing_is_typed_while_a_person_is_at_the_keys(box, host, monkeypatch):
    listen(box, host)
    with attached(box, PANDORA):
        monkeypatch.setattr("pdx.hosts.tmux.host.HANDS_OFF_SECONDS", 3600)
        assert not host.type_line("run_a", "wake")
        monkeypatch.setattr("pdx.hosts.tmux.host.HANDS_OFF_SECONDS", 0)
        wait_until(lambda: host.type_line("run_a", "wake"))


def test_a_line_whose_enter_was_dropped_is_sent_and_not_doubled(box, host):
    listen(box, host)
    keys(box, "wake up")
    wait_said(host, "wake up")
    wait_until(lambda: host.type_line("run_a", "wake up"))
    assert written(box.root / "heard") == "wake up"


def test_a_session_with_a_longer_name_is_not_mistaken_for_ours(box, host):
    listen(box, host)
    box.tmux("new-session", "-d", "-s", f"{PANDORA}-notes", "cat")
    box.tmux("kill-session", "-t", f"={PANDORA}")
    assert not host.type_line("run_a", "wake")
    assert host.stop("run_a", 60)
    tmux = Tmux(box.paths, box.env)
    tmux.remove_all()
    with pytest.raises(NotFound, match="no tmux session"):
        tmux.switch(PANDORA)
    assert box.sessions() == [f"{PANDORA}-notes"]
    assert box.screen(f"{PANDORA}-notes").strip() == ""


def test_a_person_and_a_second_box_keep_their_sessions(box, host):
    odd = box.root / "a\n␞b"
    odd.mkdir()
    box.tmux("new-session", "-d", "-s", "pdx--daemon", "-c", odd, "cat")
    second = Paths(box.root / "second", box.root / "second" / "config")
    other = TmuxHost(second, box.env)
    assert host.start(program(box, "exec cat", name=PANDORA)).name == PANDORA
    theirs = other.start(program(box, "exec cat", name=PANDORA)).name
    assert theirs.startswith(f"{PANDORA}-")
    assert daemon_session.start(box.paths, ["cat"], box.env).startswith("pdx--daemon-")
    assert host.stop("run_a", 60)
    Tmux(box.paths, box.env).remove_all()
    assert sorted(box.sessions()) == ["pdx--daemon", theirs]
    assert other.look("run_a").liveness == "alive"


def test_a_dead_session_of_this_box_gives_up_its_name(box, host):
    host.start(program(box, "true", name=PANDORA))
    wait_until(lambda: not Tmux(box.paths, box.env).pane("run_a").is_alive())
    assert host.start(program(box, "exec cat", "run_b", PANDORA)).name == PANDORA
    assert host.stop("run_a", 60)
    assert box.sessions() == [PANDORA]


@pytest.mark.parametrize("fault", ["exec sleep 600", "echo broken >&2; exit 1"])
def test_a_failing_tmux_is_an_error_and_never_an_absence(box, host, monkeypatch, fault):
    listen(box, host)
    stand_in = box.root / "tmux"
    stand_in.write_text(f"#!/bin/sh\n{fault}\n")
    stand_in.chmod(0o755)
    env = {**box.env, "PATH": f"{box.root}:{box.env['PATH']}"}
    broken = TmuxHost(box.paths, env)
    with monkeypatch.context() as patch:
        patch.setattr(client, "DEADLINE_SECONDS", 0.2)
        assert broken.look("run_a").liveness == "alive"
        assert not broken.type_line("run_a", "wake")
        with pytest.raises(ProcessError, match="tmux"):
            broken.start(program(box, "exec cat", "run_b"))
        assert not broken.stop("run_a", 60)
    assert host.stop("run_a", 60)
    assert box.sessions() == []


def test_a_missing_tmux_names_the_fix(box):
    host = TmuxHost(box.paths, {**box.env, "PATH": str(box.root)})
    with pytest.raises(ProcessError, match="install tmux"):
        host.start(program(box, "true"))
    assert host.stop("run_a", 60)


def test_the_status_line_shows_outside_text_as_text(box, host):
    listen(box, host)
    text = "-x #{pid} #[fg=red] #(touch ran) %H;"
    tmux = Tmux(box.paths, box.env)
    tmux.show_status(text)
    text = text.replace("#[", "# [")
    with pytest.raises(UserError, match="pdx attach"):
        tmux.switch(PANDORA)
    attach = ["env", "-u", "TMUX", "tmux", "attach", "-t", PANDORA]
    box.tmux("new-session", "-d", "-s", "viewer", "-x", "120", *attach)
    wait_until(lambda: text in box.screen("viewer"), state=lambda: box.screen("viewer"))


@pytest.mark.parametrize("columns", [80, 100])
def test_a_narrow_terminal_loses_the_end_of_the_status_line(box, host, columns):
    listen(box, host)
    Tmux(box.paths, box.env).show_status("1 approval: pdx approve" + " | and more" * 7)
    attach = ["env", "-u", "TMUX", "tmux", "attach", "-t", PANDORA]
    box.tmux("new-session", "-d", "-s", "viewer", "-x", str(columns), *attach)
    wait_until(lambda: "and more" in box.screen("viewer"), state=lambda: box.screen("viewer"))
    assert " 1 approval: pdx approve | and more" in box.screen("viewer")


def test_the_daemon_runs_directly_with_its_own_environment_and_apart_from_agents(box, host):
    (box.home / ".tmux.conf").write_text(ODD_CONFIG)
    argv = ["sh", "-c", "echo trouble >&2; echo $$ >$PITHOS_RUN_ID; exec sleep 600"]
    env = {**box.env, "PITHOS_RUN_ID": "pid", "CLAUDECODE": "1"}
    assert daemon_session.start(box.paths, argv, env) == "pdx--daemon"
    daemon = process_in(box.paths.data / "pid")
    assert daemon.parent().name().startswith("tmux")
    assert written(daemon_session.stderr_log(box.paths)) == "trouble"
    inherited = box.tmux("show-environment", "-g")
    assert not any(word in inherited for word in ("PITHOS_", "PDX_", "CLAUDECODE"))
    assert daemon_session.start(box.paths, ["false"], env) == "pdx--daemon"
    assert runs(daemon)

    listen(box, host)
    daemon.kill()
    wait_until(lambda: not runs(daemon))
    elsewhere = {**box.env, "TMUX_TMPDIR": str(box.root)}
    assert daemon_session.name(box.paths, elsewhere) is None
    daemon_session.start(box.paths, ["cat"], elsewhere)
    assert box.sessions() == ["pdx--daemon", PANDORA]
    daemon_session.remove(box.paths, elsewhere)
    assert box.sessions() == [PANDORA]
    assert host.look("run_a").liveness == "alive"


def test_a_server_is_started_again_after_a_reboot_took_its_directory(box, host):
    listen(box, host)
    box.destroy()
    os.mkdir(box.tmux_dir)
    wait_gone(host)
    assert host.stop("run_a", 60)
    assert host.start(program(box, "exec cat", "run_b", PANDORA)).name == PANDORA
    assert box.sessions() == [PANDORA]


def test_libtmux_sees_the_same_server(box, host):
    listen(box, host)
    server = Tmux(box.paths, box.env).server
    assert server.cmd("list-sessions", "-F", "#{session_name}").stdout == box.sessions() != []
    assert server.has_session(box.sessions()[0])
