"""Stdin, paths and the environment, as people really give them."""

import codecs
import io
import sys

import pytest

from pdx.cli.shared import stdin
from pdx.domain.errors import Invalid
from pdx.system.locks import try_lock
from tests.support.store import fresh_store

TEXT = "# Plan\n\nRésumé, Ελληνικά, 日本語, עברית and 🎁.\n"
SAVED = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16 from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}
CONTRACT = """
[[artifacts]]
capability = "triage"
kind = "plan"
required = true
title = "Plan"
body = "The plan."
"""


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_stdin_reads_the_same_however_it_was_saved(cli, save):
    run = cli.register("toil")
    task = cli.enqueue(run, "Plan", body=save(TEXT))
    held = [task, "--run", run, "--token", cli.claim(run)["token"], "--stdin"]
    named = ["--kind", "plan", "--title", "Plan"]
    cli.run("pithos", "task", "artifact", "add", *held, *named, stdin=save(TEXT))
    cli.run("pithos", "task", "complete", *held, stdin=save('{\n  "note": "é 日本"\n}\n'))

    view = cli.json("pithos", "task", "inspect", task, "--json")
    assert {view["task"]["body"], view["artifacts"][0]["body"]} in ({TEXT}, {TEXT.rstrip("\n")})
    assert view["task"]["result"] == {"note": "é 日本"}
    assert f"```\n{TEXT}```" in cli.run("pithos", "task", "inspect", task).stdout


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "stdin is empty"),
        (codecs.BOM_UTF8 + b" \r\n", "stdin is empty"),
        (b'{"a": "caf\xe9"}', "not UTF-8"),
        (b"[1]", "not an object"),
        (b'{"a": 1,\n}', "line 2"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": 1e999}', "1e999"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"a":' * 200 + b"1" + b"}" * 200, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_result_leaves_the_task_held(cli, box, data, cause):
    run = cli.register("toil")
    task = cli.enqueue(run, "Plan")
    held = [task, "--run", run, "--token", cli.claim(run)["token"], "--stdin"]
    error = cli.error("pithos", "task", "complete", *held, stdin=data)
    assert (error["code"], box.task(task)["status"]) == ("VALIDATION_ERROR", "claimed")
    assert cause in error["message"]


def test_stdin_over_the_limit_is_not_read_to_its_end(monkeypatch):
    flood = io.BytesIO(b"x" * 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(flood))
    with pytest.raises(Invalid, match=r"limit of 100 bytes.*limits\.body_bytes"):
        stdin.text("the body", 100)
    assert flood.tell() == 101


def test_one_directory_is_one_scope_however_it_is_spelled(cli, box):
    shop = box.home / "my shöp"
    shop.mkdir()
    (box.root / "link").symlink_to(shop)
    scope = cli.scope(shop)
    run = cli.register("toil")
    for spelling in ("~/my shöp", f"{shop}/", "home/my shöp", "./home/../home//my shöp/.", "link"):
        assert cli.scope(spelling) == scope
        task = cli.enqueue(run, "Here", scope=f"repo:{spelling}")
        assert box.task(task)["scope_id"] == scope
        view = cli.json("pithos", "graph", "inspect", "--scope", f"repo:{spelling}", "--json")
        assert view["graph"]["selector"] == {"kind": "scope", "value": scope}
    assert len(cli.json("pithos", "scope", "list")["scopes"]) == 2


def test_the_run_comes_from_the_flag_or_the_environment(cli):
    run = cli.register("toil")
    beat = ["pithos", "task", "heartbeat"]
    assert cli.json(*beat, env={"PITHOS_RUN_ID": run})["status"] == "live"
    assert cli.json(*beat, "--run", run, env={"PITHOS_RUN_ID": run})["status"] == "live"
    assert cli.json(*beat, "--run", run, env={"PITHOS_RUN_ID": ""})["status"] == "live"


@pytest.mark.parametrize(
    ("named", "enforced"),
    [
        (["PDX_DATA_DIR"], True),
        (["PDX_DATA_DIR", "PITHOS_DB"], True),
        (["PITHOS_DB", "PDX_USER_DATA_DIR"], True),
        (["PITHOS_DB"], False),
    ],
)
def test_when_the_artifact_contract_applies(cli, box, named, enforced):
    box.write_config("artifacts.toml", CONTRACT)
    run = cli.register("toil")
    task = cli.enqueue(run, "Plan")
    held = [task, "--run", run, "--token", cli.claim(run)["token"]]
    places = {
        "PDX_DATA_DIR": box.paths.data,
        "PITHOS_DB": box.paths.database,
        "PDX_USER_DATA_DIR": box.paths.user,
    }
    env = {name: place if name in named else None for name, place in places.items()}
    done = cli.run("pithos", "task", "complete", *held, env=env, check=False)
    assert done.returncode == (2 if enforced else 0)


def test_roles_come_from_the_box_beside_the_database_or_else_the_bundle(cli, box):
    cli.run("pdx", "init")
    sloth = {"claims": ["audit"], "harness": {"kind": "command", "argv": ["true"]}}
    box.write_config("agents.toml", {"agents": {"sloth": sloth}})
    briefing = ["pithos", "briefing", "--json", "--agent"]
    beside = {"PITHOS_DB": box.paths.database, "PDX_DATA_DIR": None}
    assert cli.json(*briefing, "sloth", env=beside)["ready"] == []

    bare = {"PITHOS_DB": fresh_store(box.root / "bare").path}
    assert "no role 'sloth'" in cli.error(*briefing, "sloth", env=bare)["message"]
    assert cli.json(*briefing, "toil", env=bare)["ready"] == []


def test_land_plans_a_worktree_and_later_work_there_holds_the_landing(cli, box):
    run, repo = cli.register("toil"), cli.scope(box.repo())
    flags = ["--run", run, "--scope", repo, "--capability", "execute", "--title", "Fix", "--stdin"]
    queued = cli.json("pithos", "task", "enqueue", *flags, "--land", stdin="Body")
    assert queued["task"]["scope_id"].startswith("worktree:")
    later = cli.enqueue(run, "More", to="execute", scope=queued["task"]["scope_id"])
    gates = cli.json("pithos", "task", "inspect", queued["land"]["id"], "--json")["task"]["gates"]
    assert {gate["target_task_id"] for gate in gates} == {queued["task"]["id"], later}

    bare = {"PITHOS_DB": fresh_store(box.root / "bare").path}
    refused = cli.error("pithos", "task", "enqueue", *flags, "--land", stdin="Body", env=bare)
    assert "need a box" in refused["message"]


def test_a_missing_database_is_not_made_by_a_read(cli, box):
    env = {"PITHOS_DB": "~/new/store.db"}
    assert "init" in cli.error("pithos", "briefing", env=env)["message"]
    assert not (box.home / "new").exists()
    cli.run("pithos", "init", env=env)
    assert cli.json("pithos", "scope", "list", env=env)["scopes"][0]["id"] == "global"


def test_fresh_is_refused_while_the_box_is_open(cli, box):
    task = cli.enqueue(cli.register("toil"), "Keep me")
    with open(try_lock(box.paths.lock)):
        assert "pdx close" in cli.error("pithos", "init", "--fresh")["message"]
    assert box.task(task)["title"] == "Keep me"
