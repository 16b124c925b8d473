"""What a set-up, a check or a git hook leaves behind, and what each checkout has to itself."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, ProcessError
from pdx.workspace import checkouts, git
from pdx.workspace.isolation.allotments import Allotment
from tests.support.repos.checkouts import cut, named, write

LEAVES = {
    "in the background": "sleep 600 &",
    "deaf to TERM": "trap '' TERM; sleep 600 &",
    "with no mark": 'env -i HOME="$HOME" sleep 600 &',
    "as a daemon with no mark": pytest.param(
        'env -i HOME="$HOME" setsid -f sleep 600',
        marks=pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper"),
    ),
}
leaves = pytest.mark.parametrize("script", LEAVES.values(), ids=LEAVES)


@pytest.fixture
def repo(box, inside):
    return box.repo()


@pytest.fixture
def path(box, repo):
    return cut(box, repo)


@pytest.fixture
def set_up(box, repo, path):
    def run(script, where=path):
        checkouts.furnish(repo, where, RepoSettings(setup=("sh", "-c", script)), box.paths)

    return run


@pytest.fixture
def check(box, repo, path):
    def run(script, where=path, seconds=60):
        return checkouts.run_command(["sh", "-c", script], repo, where, seconds, box.paths)

    return run


@leaves
def test_a13_what_a_set_up_leaves_lives_as_long_as_its_checkout(
    box, repo, path, set_up, check, script
):
    set_up(script)
    [server] = box.wait(lambda: named(box, "sleep"))
    assert check(script).passed
    assert named(box, "sleep") == [server]
    write(path, {"uncommitted": ""})
    with pytest.raises(ProcessError):
        checkouts.remove(box.paths, repo, path)
    assert named(box, "sleep") == [server]
    (path / "uncommitted").unlink()
    checkouts.remove(box.paths, repo, path)
    assert box.processes() == []


def test_a13_one_checkout_ends_alone_and_closing_ends_the_rest(box, repo, path, set_up):
    set_up("sleep 600 &", cut(box, repo, "ours-too"))
    other = box.wait(lambda: named(box, "sleep"))
    set_up("sleep 600 &")
    with subprocess.Popen(["cat"], cwd=path, stdin=subprocess.PIPE) as persons:
        checkouts.discard(box.paths, repo, path)
        assert named(box, "sleep") == other
        checkouts.stop_all(box.paths)
        assert [process.pid for process in box.processes()] == [persons.pid]


def test_a_tmux_server_that_a_set_up_began_keeps_the_persons_shells(box, set_up):
    set_up("tmux new-session -d -s first cat; sleep 600 &")
    box.tmux("new-session", "-d", "-s", "theirs", "cat")
    box.wait(lambda: named(box, "sleep"))
    checkouts.stop_all(box.paths)
    assert named(box, "sleep") == []
    assert "theirs" in box.sessions()


def test_a13_a_failed_set_up_and_a_late_check_leave_nothing(box, set_up, check):
    with pytest.raises(Invalid, match="exited with status 3"):
        set_up("sleep 600 & exit 3")
    outcome = check("echo Begun; sleep 600 & sleep 600", seconds=2)
    assert outcome.summary.endswith("timed out: it did not finish within 2 s")
    assert outcome.output == "Begun\n"
    assert box.processes() == []


def test_a13_a_check_ends_when_its_caller_is_killed(box, repo, path):
    code = (
        "import sys, pathlib; from pdx.workspace.checkouts import run_command; "
        "run_command(['sleep', '600'], *map(pathlib.Path, sys.argv[1:]), 600)"
    )
    with subprocess.Popen([sys.executable, "-c", code, repo, path]) as caller:
        box.wait(lambda: named(box, "sleep"))
        caller.kill()
    box.wait(lambda: not box.processes())


def test_a13_a_git_hook_that_leaves_a_process_holds_nothing_up(box, repo, path):
    write(repo, {".git/hooks/post-commit": "#!/bin/sh\necho Said\nsleep 600 &\n"})
    args = ("commit", "--allow-empty", "--file=-")
    for place in (repo, path):
        done = git.attempt(place, *args, stdin=b"Subject\n\n" + b"long\n" * 100_000)
        assert (done.status, done.stderr) == (0, "Said\n")
        assert "Subject" in done.stdout
    box.wait(lambda: len(named(box, "sleep")) == 2)
    checkouts.discard(box.paths, repo, path)
    assert [Path(process.cwd()) for process in named(box, "sleep")] == [repo]


def test_stopping_cuts_calls_short_and_is_never_a_pass(box, path, set_up, check):
    script = "trap 'exit 0' TERM; sleep 600 & wait"
    with ThreadPoolExecutor() as pool:
        checking, setting_up = pool.submit(check, script), pool.submit(set_up, script)
        box.wait(lambda: len(named(box, "sleep")) == 2)
        checkouts.stop_commands(path)
        assert not checking.result().passed
        assert "was stopped" in str(setting_up.exception())
    assert check("true").passed


def test_a_check_may_signal_its_own_group_and_use_a_pipe(check):
    outcome = check("yes | head -1; trap '' TERM; kill 0")
    assert (outcome.passed, outcome.output) == (True, "y\n")


def test_a14_output_on_disk_is_capped_and_its_end_is_kept(box, path, set_up, check):
    box.write_config("supervisor.toml", {"limits": {"check_log_bytes": 100_000}})
    folder, flood = Allotment.of(box.paths, path).folder, "yes | head -c 20000000; echo The end"
    set_up(f"({flood}) &")
    assert check(f"{flood}; exit 1").output.endswith("y\nThe end\n")
    box.wait(lambda: not box.processes())
    for log in ("setup.log", "check.log"):
        assert (folder / log).read_text().endswith("The end\n")
        assert sum(file.stat().st_size for file in folder.glob(f"{log}*")) <= 100_000


def test_a_check_sees_the_temp_files_of_its_set_up_and_of_no_earlier_check(
    box, repo, path, set_up, check
):
    set_up('touch "$TMPDIR/from-set-up"')
    temp = Path(check('mkdir "$TMPDIR/earlier"; printf %s "$TMPDIR"').output)
    assert check('ls "$TMPDIR"').output == "from-set-up\n"
    assert check('ls "$TMPDIR"', cut(box, repo, "next")).output == ""
    checkouts.discard(box.paths, repo, path)
    assert not temp.exists()


def test_a_checkout_keeps_its_ports_and_gives_them_up_when_it_goes(box, repo, path, set_up, check):
    show = "echo $PDX_PORT_FIRST $PDX_PORT_LAST"
    set_up(f"{show} > ports")
    first, last = map(int, check(show).output.split())
    assert (path / "ports").read_text() == f"{first} {first + 19}\n"
    assert checkouts.agent_variables(box.paths, path, {})["PDX_PORT_LAST"] == str(last)
    checkouts.discard(box.paths, repo, path)
    assert Allotment.of(box.paths, path).first_port is None
    with socket.create_server(("127.0.0.1", last)):
        assert int(check("echo $PDX_PORT_FIRST", cut(box, repo)).output) != first


def test_ports_are_distinct_across_threads_and_processes(box):
    code = """
import os, pathlib, sys
from concurrent.futures import ThreadPoolExecutor
from pdx.system.paths import Paths
from pdx.workspace.isolation import allotments

# So few that most checkouts would rather have another's.
allotments._FIRST_PORTS = allotments._FIRST_PORTS[:60]
take = lambda name: allotments.Allotment.take(Paths.from_env(os.environ), pathlib.Path(name))
print(*(each.first_port for each in ThreadPoolExecutor(8).map(take, sys.argv[1:])))
"""
    places = [box.root / f"checkout-{n}" for n in range(40)]
    for place in places:
        place.mkdir()
    with ThreadPoolExecutor() as pool:
        runs = pool.map(
            lambda names: box.run(sys.executable, "-c", code, *names), [places, places[::-1]]
        )
        one, other = (done.stdout.split() for done in runs)
    assert one == other[::-1]
    assert len(set(one)) == 40
