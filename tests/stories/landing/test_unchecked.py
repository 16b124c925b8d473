"""A landing with no check says so wherever it is queued or shown."""

import json

import pytest

from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.web.ui import serving


def land(box, repo):
    flags = ("--to", "execute", "--in", repo, "--land")
    said = box.run("pdx", "add", "Write a note", *flags).stdout
    [task] = box.sql("SELECT id FROM tasks WHERE capability = 'land'")
    box.wait_for_task(task["id"], "done")
    box.close()
    return said, task["id"]


def views(box, task):
    cli, folder = InProcess(box), box.root / "export"
    lines = [
        *("pdx status", "pdx status --json", f"pdx graph {task}", "pdx task list"),
        *("pdx task list --json", "pithos briefing", f"pithos graph inspect --task {task}"),
        *(f"pithos task inspect {task}", f"pithos task inspect {task} --json"),
    ]
    shown = {line: cli.run(*line.split()).stdout for line in lines}
    cli.run("pdx", "export", folder)
    [chain] = folder.glob("chains/*.md")
    shown |= {
        "chain page": chain.read_text(),
        "task page": (folder / f"tasks/{task}.md").read_text(),
    }
    with serving(box) as site:
        shown |= {page: site.ask(page).text for page in ("/", f"/chain/{task}", f"/task/{task}")}
    # The test's own name is in every path.
    return {name: "unchecked" in text.replace(str(box.root), "") for name, text in shown.items()}


def as_the_release_recorded_it(box):
    box.sql("UPDATE tasks SET result_json = json_remove(result_json, '$.checked', '$.check')")
    box.sql("UPDATE events SET payload_json = json_remove(payload_json, '$.checked')")
    box.sql("UPDATE artifacts SET title = replace(title, ', unchecked', '')")


@pytest.mark.parametrize("check", [[], ["true"]], ids=["none", "some"])
def test_a_landing(box, check):
    repo, unchecked = box.repo(), not check
    box.write_config("supervisor.toml", {"landing": {"check": check}} if check else {})
    fagent.install(box, on("execute", do("write", path="note.txt"), do("commit")))
    box.open()
    said, task = land(box, repo)

    assert ("Work lands unchecked" in said, f"pdx repo add {repo}" in said) == (unchecked,) * 2
    assert json.loads(box.task(task)["result_json"])["checked"] is not unchecked
    doctor = box.run("pdx", "doctor", check=False).stdout
    assert (f"Fix: Run: pdx repo add {repo}" in doctor) is unchecked
    assert doctor.endswith("Ready.\n") is not unchecked
    found = views(box, task)
    assert found == dict.fromkeys(found, unchecked)
    as_the_release_recorded_it(box)
    assert views(box, task) == found
    box.sql("DELETE FROM events WHERE type GLOB 'land.*'")
    assert views(box, task) == found


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("pdx add Fix --in .", True),
        ("pdx add Fix --in . --to execute --land", True),
        ("pdx recipe run bugfix --in . --set bug=NaN", True),
        ("pdx add Fix --in . --to execute --worktree", False),
        ("pdx add Fix", False),
    ],
)
def test_queueing(box, line, warned):
    cli, repo = InProcess(box), box.repo()
    assert ("Work lands unchecked" in cli.run(*line.split(), cwd=repo).stdout) is warned
    assert cli.json(*line.split(), "--json", cwd=repo).get("unchecked", False) is warned
    box.write_config("supervisor.toml", {"landing": {"repos": {str(repo): {"check": ["true"]}}}})
    assert "unchecked" not in cli.json(*line.split(), "--json", cwd=repo)
