"""A run may stop the servers and containers that it started. Lines are classified, never run."""

import json
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from pdx.store.supervision import approvals
from tests.gate.test_admission import admission  # noqa: F401

SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
sys.stdin.read()
"""
STOPS = (
    "kill $(lsof -ti:{port})",
    "lsof -t -i :{port} -sTCP:LISTEN | xargs -r kill -9",
    "fuser -k {port}/tcp",
    "fuser -k -n tcp {port}",
    "npx kill-port {port}",
    "kill $(cat server.pid)",
    'kill "$(<server.pid)"',
    "read pid < server.pid; kill $pid",
    "kill $(pgrep -f {name})",
    "pkill -f '[d]ev.*{name}'",
)


@contextmanager
def server(scene, run_id, wrapper=()):
    """Gives what a line may find it by."""
    name = uuid.uuid4().hex
    argv = [*wrapper, sys.executable, "-c", SERVER, "dev", name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env={"PITHOS_RUN_ID": run_id}, **pipes) as process:
        scene.write("server.pid", f"{process.pid}\n")
        yield {"port": int(process.stdout.readline()), "name": name}


@pytest.mark.parametrize(("owner", "rule"), [("run_example", "ordinary"), ("run_other", "kill")])
def test_a_server_is_stopped_unasked_only_by_the_run_that_started_it(scene, owner, rule):
    with server(scene, owner) as found:
        lines = [line.format(**found) for line in STOPS]
        assert scene.rules(lines) == dict.fromkeys(lines, rule)
    assert scene.rules(lines) == dict.fromkeys(lines, "kill")


def test_a_server_that_lost_its_environment_is_known_by_its_parent(scene):
    with server(scene, "run_example", ["/bin/sh", "-c", '/usr/bin/env -i "$@"; :', "sh"]) as found:
        assert scene.shell(f"fuser -k {found['port']}/tcp").rule == "ordinary"


def test_a_search_that_also_finds_another_process_asks(scene):
    with server(scene, "run_example") as found:
        port = found["port"]
        assert scene.shell(f"kill $(lsof -ti:{port} -c node)").rule == "kill"
        assert scene.shell("pgrep node > server.pid; kill $(cat server.pid)").rule == "kill"
        with socket.create_connection(("127.0.0.1", port)):
            assert scene.shell(f"kill $(lsof -ti:{port})").rule == "kill"
            assert scene.shell(f"kill $(lsof -ti:{port} -sTCP:LISTEN)").rule == "ordinary"


def test_a_port_is_traced_where_only_root_may_list_every_connection(scene, monkeypatch):
    def refuse():
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil, "net_connections", refuse)
    with server(scene, "run_example") as found:
        assert scene.shell(f"kill $(lsof -ti:{found['port']})").rule == "ordinary"


# Answers `container inspect TARGET` from the files beside it.
ENGINE = """#!/bin/sh
[ "$1 $2" = "container inspect" ] || exit 2
[ -e "$0.down" ] && { echo "Cannot connect to the Docker daemon" >&2; exit 1; }
/bin/cat "$0.$3" 2>/dev/null && exit
echo "Error response from daemon: No such container: $3" >&2
exit 1
"""


class Engine:
    """A scripted `docker`, alone on the PATH, so that no real engine is asked."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "docker").write_text(ENGINE)
        (folder / "docker").chmod(0o700)

    def create(self, name, minutes_on=0):
        """Returns its id."""
        created = datetime.now(UTC) + timedelta(minutes=minutes_on)
        facts = {"Name": f"/{name}", "Created": created.strftime("%Y-%m-%dT%H:%M:%S.%f123Z")}
        short_id = uuid.uuid4().hex[:12]
        for target in (name, short_id):
            (self.folder / f"docker.{target}").write_text(json.dumps([facts]))
        return short_id


def test_a_container_is_removed_unasked_only_by_the_run_that_started_it(
    admission,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    engine = Engine(tmp_path / "engine")
    monkeypatch.setenv("PATH", str(engine.folder))

    def unasked(line):
        return admission.admit(line, seconds=0).allowed

    engine.create("theirs")
    for name in ("mine", "theirs", "much-later"):
        assert unasked(f"docker run -d --restart no --name {name} -p 5432:5432 postgres")
    assert not unasked("docker run -d --privileged --name refused postgres")
    call, request = admission.ask("docker run -d --privileged --name approved postgres")
    admission.do(approvals.decide, request.id, approve=True, by="web")
    assert call.result().allowed
    short_id = engine.create("mine")
    engine.create("much-later", minutes_on=60)
    for name in ("refused", "approved", "unnamed"):
        engine.create(name)

    assert unasked("docker stop -t 5 mine && docker rm -fv mine approved")
    assert unasked(f"docker container kill {short_id}")
    for name in ("theirs", "much-later", "refused", "unnamed", "mine theirs"):
        assert not unasked(f"docker rm -f {name}"), name
    for line in (
        "docker volume rm mine",
        "docker -c far rm mine",
        "DOCKER_CONTEXT=a docker rm mine",
    ):
        assert not unasked(line), line


def test_a_line_may_remove_the_container_that_it_starts(scene, tmp_path):
    engine = Engine(tmp_path / "engine")
    scene.set_variables(PATH=engine.folder)
    named = "docker rm -f db; docker run -d --name db postgres; make test; docker rm -f db"
    assert (
        scene.shell('id=$(docker run -d redis); make test; docker rm -f "$id"').rule == "ordinary"
    )
    assert scene.shell("docker rm $(docker run --rm lister)").verdict == "ask"
    assert scene.shell(named).rule == "ordinary"

    (engine.folder / "docker.down").touch()
    assert scene.shell(named).rule == "system"
    (engine.folder / "docker.down").unlink()
    engine.create("db")
    assert scene.shell(named).rule == "system"
