"""Runs the contract table through the installed commands, cold and warm."""

import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import UnionType

import pytest

import pdx
from pdx.cli.framework import tree
from pdx.client import runs_in_process
from pdx.store.messaging import discord
from tests.cli.contract_table import OPEN_ROWS, ROWS, Refused, Row
from tests.support import fagent
from tests.support.box import BIN, Box
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.repos.curating import hand_a_reading
from tests.support.store import fresh_store
from tests.support.warm import COLD, WARM, warm_server

TEST_LOG = {"capability": "execute", "kind": "test_log", "title": "Log", "body": "The log."}
MADE_UP = re.compile(
    r"\b(suggestion|task|run|artifact|wakeup|monitor|proposal)_[a-z]+-[a-z]+-[a-z]+"
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
)


def fill(box):
    """A store with a task in each situation that a row needs. Returns the names for them."""
    cli, repo = InProcess(box), box.repo()
    store = fresh_store(box.paths.data)
    cli.run("pdx", "init")
    (box.paths.data / "README.md").write_text("Not a database.\n" * 100)
    box.write_config("artifacts.toml", {"artifacts": [TEST_LOG | {"required": True}]})
    roles = {"war": {"harness": {"kind": "claude"}}, "curator": {}}
    box.write_config("agents.toml", {"agents": roles})
    (box.root / "spare").mkdir()
    cli.scope("spare")
    for role in ("toil", "envy", "pandora"):
        cli.register(role, run=f"run_{role}")
    cli.register("toil", run="run_idle")
    cli.register("war", cli.scope(repo), "run_war")

    titles = {"done": "Plan", "broken": "Break", "held": "Hold", "ready": "Wait"}
    names = {name: cli.enqueue("run_idle", title) for name, title in titles.items()}
    links = ["--after", names["done"], "--gate-on", names["held"], "--about", names["ready"]]
    names["gated"] = cli.enqueue("run_idle", "Review", *links, to="review")
    names["last"] = cli.enqueue("run_idle", "Last", "--after", names["gated"])
    names["build"] = cli.enqueue("run_idle", "Build", to="execute", scope=f"repo:{repo}")

    def claim_and_note():
        held = [cli.claim("run_toil")["id"], "--run", "run_toil", "--token", 1]
        add = ["pithos", "task", "artifact", "add", *held, "--kind", "note", "--title", "Note"]
        return held, cli.json(*add, "--stdin", stdin="Évidence")["artifact"]["id"]

    cli.run("pithos", "task", "complete", *claim_and_note()[0])
    cli.finish("run_toil", "fail", "--reason", "No disk")
    names["artifact"] = claim_and_note()[1]
    names["alert"] = cli.claim("run_pandora", "escalate")["id"]
    cli.claim("run_war", "execute", f"repo:{repo}")
    later = ["--run", "run_war", "--title", "Later"]
    names["wakeup"] = cli.json("pithos", "wakeup", "add", *later, "--after", "1h")["wakeup"]["name"]
    names["monitor"] = cli.json("pithos", "monitor", "add", *later, "ls")["monitor"]["name"]
    names["idea"] = cli.json("pithos", "suggest", "A bug", "--run", "run_war")["suggestion"]["id"]
    hand_a_reading(box, f"repo:{repo}")
    propose = ["pithos", "propose", "Why", "--run", "run_curator", "--evidence", names["done"]]
    names["proposal"] = cli.json(*propose, "--memory", "A fact")["proposal"]["id"]
    box.write_config("supervisor.toml", {"discord": {"users": [10**17]}})
    with store.write() as tx:
        discord.hear(tx, 1, 2, True, lambda _: "Sitrep?")
    names["message"] = box.sql("SELECT message_id FROM discord_inbox")[0]["message_id"]
    places = {"root": box.root, "repo": repo, "data": box.paths.data, "bin": BIN}
    return names | places | {"uuid": "0a1b2c3d-0000-4000-8000-000000000000"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("contract").resolve())
    try:
        names = fill(box)
        with (
            closing(sqlite3.connect(box.paths.database, timeout=60)) as live,
            closing(sqlite3.connect(":memory:")) as saved,
            warm_server(box),
        ):
            live.backup(saved)

            def restore():
                saved.backup(live)
                for memory in box.paths.data.rglob("MEMORY.md"):
                    memory.unlink()

            yield box, names, restore
    finally:
        box.destroy()


def call(box, names, row, way):
    tool, *args = [word.format(**names) for word in shlex.split(row.line)]
    env = {name: value.format(**names) for name, value in row.env.items()}
    # With WARM a command fails unless the server takes it. Only these few never go there.
    assert not runs_in_process(tool, args, False) or args[0] in ("init", "open", "close")
    return box.run(BIN / tool, *args, stdin=row.stdin, env=env | way, check=False)


def check(done, row, names):
    if isinstance(row.gives, Refused):
        assert (done.returncode, done.stdout) == (row.gives.exit, ""), done.stderr
        refusal = {"ok": False, "error": {"code": row.gives.code, "message": str}}
        assert_shape(json.loads(done.stderr), refusal, names)
        assert row.gives.says.format(**names) in json.loads(done.stderr)["error"]["message"]
        return
    assert (done.returncode, done.stderr) == (0, "")
    if isinstance(row.gives, dict):
        assert done.stdout.count("\n") == 1 or row.line.startswith("pandora-spawn")
        assert_shape(json.loads(done.stdout), row.gives, names)
    else:
        assert_shape(done.stdout, row.gives, names)


def assert_shape(value, shape, names):
    if isinstance(shape, tuple):
        # Alternatives, told apart by their keys.
        shape = next((one for one in shape if one.keys() == value.keys()), shape[0])
    if isinstance(shape, dict):
        assert sorted(value) == sorted(shape)
        for key in shape:
            assert_shape(value[key], shape[key], names)
    elif isinstance(shape, list) and shape:
        assert isinstance(value, list)
        assert value
        for item in value:
            assert_shape(item, shape[0], names)
    elif isinstance(shape, type | UnionType):
        assert isinstance(value, shape)
    elif isinstance(shape, re.Pattern):
        assert shape.fullmatch(value), value
    else:
        expected = shape.format(**names) if isinstance(shape, str) else shape
        assert (value, type(value)) == (expected, type(expected))


def comparable(done, names):
    """Every byte, but for times and for the random ids that the command itself made."""
    known = set(map(str, names.values()))
    masked = (
        MADE_UP.sub(lambda found: found[0] if found[0] in known else "?", stream)
        for stream in (done.stdout, done.stderr)
    )
    return done.returncode, *masked


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.line)
@pytest.mark.one_in(2)
def test_cold_and_warm_keep_the_contract_with_the_same_bytes(world, row):
    box, names, restore = world
    seen = []
    for way in (COLD, WARM):
        restore()
        before = box.sql("SELECT count(*) FROM events")
        done = call(box, names, row, way)
        check(done, row, names)
        if done.returncode:
            assert box.sql("SELECT count(*) FROM events") == before
        seen.append(comparable(done, names))
    assert seen[0] == seen[1]


@contextmanager
def busy_box(box):
    """An open box with agents at work, and a tmux client attached for `show` to switch."""
    work = on("execute", do("say", text="Working"), do("hang"))
    agents = fagent.install(box, work, on("design", do("hold")))
    cli = InProcess(box)
    assert box.run("pdx", "open", "--max-afk", "3", "--interval-seconds", "1").stdout

    def add(title, *flags):
        return cli.json("pdx", "add", title, *flags, "--json")["task"]["id"]

    names = {n: add(n, "--to", "execute", "--in", box.repo(n)) for n in ("build", "other")}
    names["design"] = add("design", "--to", "design")
    agents.wait_for("say", role="war", count=2)
    agents.wait_for("claim", role="greed")

    def states():
        return {run["state"] for run in cli.json("pdx", "daemon", "status")["registry"]["entries"]}

    box.wait(lambda: states() == {"live"}, "every launch to be recorded")
    for role, task in (("war", "build"), ("greed", "design")):
        names[role] = box.sql("SELECT id FROM runs WHERE task_id = ?", names[task])[0]["id"]
    output = box.paths.run_files(names["war"]).stdout
    box.wait(lambda: "Working" in output.read_text(), "War's output to reach its log")
    box.tmux("new-session", "-d", "-s", "terminal", "env -u TMUX tmux attach -t =pdx--pandora")
    box.wait(lambda: box.tmux("list-clients").strip(), "a tmux client")
    yield names | {"tmux": box.tmux("display", "-p", "#{socket_path},#{pid},0").strip()}
    assert [box.task(names[task])["status"] for task in ("build", "other")] == ["failed"] * 2


@pytest.mark.parametrize("way", [COLD, WARM], ids=["cold", "warm"])
def test_an_open_box_keeps_the_contract(box, way):
    with busy_box(box) as names:
        for row in OPEN_ROWS:
            print(row.line)
            check(call(box, names, row, way), row, names)
            if not row.once:
                # The daemon may log a line between the two calls, so a difference must persist.
                box.wait(partial(same_bytes_both_ways, box, names, row), row.line, timeout=30)


def same_bytes_both_ways(box, names, row):
    calls = (call(box, names, row, way) for way in (COLD, WARM))
    return len({(done.returncode, done.stdout, done.stderr) for done in calls}) == 1


def test_a_pandora_who_cannot_start_fails_the_open(box):
    harness = {"kind": "command", "argv": ["false"]}
    box.write_config("agents.toml", {"agents": {"pandora": {"harness": harness}}})
    row = Row("pdx open", Refused("PANDORA_STARTUP_FAILED", 2, "Pandora"))
    check(call(box, {}, row, {}), row, {})


def test_an_install_that_lacks_a_template_says_so(box):
    broken = box.root / "site" / "pdx"
    shutil.copytree(Path(pdx.__file__).parent, broken, ignore=shutil.ignore_patterns("war.md"))
    row = Row("pandora-spawn preview --agent war", Refused("TEMPLATE_ERROR", 2, "war.md"))
    check(call(box, {}, row, {"PYTHONPATH": broken.parent}), row, {})


def test_a_row_that_was_spoilt_by_hand_gives_no_traceback(cli, box):
    task = cli.enqueue(cli.register("toil"), "Spoilt")
    box.sql("UPDATE tasks SET result_json = 'oops'")
    row = Row(f"pithos task inspect {task}", Refused("INTERNAL_ERROR", 1, "PDX_DEBUG"))
    check(call(box, {}, row, {}), row, {})


def test_warm_is_really_required(box):
    row = Row("pdx daemon status", Refused("IPC_ERROR", 2, "No warm server"))
    check(call(box, {}, row, WARM), row, {})


def test_every_pithos_command_has_a_row_that_succeeds():
    lines = [row.line for row in ROWS if not isinstance(row.gives, Refused)]
    paths = [path for path, _ in tree.walk("pithos")]
    assert [path for path in paths if not any(line.startswith(path) for line in lines)] == []


def test_running_out_of_ids_is_an_id_collision(box):
    rigged = box.root / "rigged"
    rigged.mkdir()
    (rigged / "sitecustomize.py").write_text(
        "from pdx.domain import ids\nids.WORDS = ids.WORDS[:1]\n"
    )
    cli = InProcess(box)
    cli.run("pdx", "init")
    cli.register("toil", run="run_toil")
    line = "pithos task enqueue --run run_toil --scope global --capability triage --title T --stdin"
    row = Row(line, Refused("ID_COLLISION", 1, "unused task id"), "B", {"PYTHONPATH": str(rigged)})

    assert call(box, {}, row, COLD).returncode == 0
    check(call(box, {}, row, COLD), row, {})


def test_a_successor_with_no_program_is_a_launch_error(box):
    program = box.root / "agent"
    agents = fagent.install(box, on("triage", do("hang")), roles=["pandora"])
    program.write_text(f"#!/bin/sh\nexec {shlex.join(agents.argv)}\n")
    program.chmod(0o755)
    toil = f'\n[agents.toil.harness]\nkind = "command"\nargv = ["{program}"]\n'
    box.write_config("agents.toml", (box.paths.user / "agents.toml").read_text() + toil)
    box.open()
    box.add("Needs a look")
    run = agents.wait_for("claim")["run_id"]
    program.unlink()

    row = Row(f"pdx promote {run}", Refused("LAUNCH_ERROR", 2, "no attempt spent"))
    check(call(box, {}, row, COLD), row, {})
