"""A harness and a host are each one new package, with no other edit."""

import shutil
from pathlib import Path

import pdx
from tests.support import fagent

TOYS = Path(__file__).parents[1] / "support" / "toys"
AGENT = """#!/bin/sh
set -e
echo "$(cat toy.txt) ${TOY_SESSION:-Scrubbed.}" > said
pithos task claim --scope "$PITHOS_SCOPE_ID" --capability "$PITHOS_CAPABILITY"
until [ -s finish ]; do sleep 0.05; done
pithos task complete $(cat finish)
"""


def install_toys(box):
    source = box.root / "src" / "pdx"
    shutil.copytree(Path(pdx.__file__).parent, source)
    for package in ("harness/toy", "hosts/toy"):
        shutil.copytree(TOYS / package, source / package)
    program = box.root / "bin" / "toy-agent"
    program.parent.mkdir()
    program.write_text(AGENT)
    program.chmod(0o755)
    box.env["PYTHONPATH"] = str(source.parent)
    box.env["PATH"] += f":{program.parent}"


def test_a_task_runs_on_a_toy_harness_and_a_toy_host(box):
    install_toys(box)
    box.env["TOY_SESSION"] = "Inherited."
    box.write_config("agents.toml", {"agents": {"toil": {"harness": {"kind": "toy"}}}})
    fagent.install(box, roles=["pandora"])
    wanted = box.paths.user / "toil.toy"
    wanted.touch()
    box.open("--interval-seconds", "0.2")
    task = box.add("Play")
    token = box.wait_for_task(task, "claimed")["fencing_token"]

    def launch():
        sql = "SELECT * FROM launches JOIN runs ON id = run_id WHERE for_task_id = ?"
        (only,) = box.sql(sql, task)
        return only

    # New launches would now go elsewhere. This one is still looked for where it was recorded.
    wanted.unlink()
    home = box.paths.data / "toy" / launch()["id"]
    (home / "finish").write_text(f"{task} --token {token}")
    box.wait_for_task(task, "done")
    box.wait(lambda: launch()["phase"] == "gone", "the exit to be recorded")

    ended = launch()
    assert (ended["harness_kind"], ended["host"]) == ("toy", "toy")
    assert (ended["pid"], ended["exit_status"]) == (None, 0)
    assert (home / "said").read_text() == "Wound up. Scrubbed.\n"
    assert "toil played." in box.run("pdx", "run", "transcript", ended["id"]).stdout
    assert box.sql("SELECT host FROM launches WHERE for_task_id IS NULL") == [{"host": "tmux"}]
    for line, rule in (("toy-agent go", "agent"), ("cat ~/.toy/login", "credentials")):
        assert box.json("pdx", "gate", "check", line, "--json", check=False)["rule"] == rule
