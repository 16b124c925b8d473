"""A skill comes to an open box and goes again, and a real harness's use of it is counted."""

import re

import pytest

from tests.support import fagent, sandboxes
from tests.support.skills import approve, contents
from tests.support.skills.loading import load


def uses(box):
    listed = box.json("pdx", "skill", "list", "--json")["skills"]
    return {each["name"]: (each["uses"]["used"], each["uses"]["given"]) for each in listed}


@pytest.mark.harness
def test_the_next_run_gets_an_approved_skill_and_its_use_is_counted(scripted, box):
    read = []

    @scripted.part
    def war(me):
        if (yield from me.claim())["title"] == "Use it":
            read.append((yield load(me, "lint")).news)
            yield load(me, "lint")
            yield from me.sh(f"ls {box.paths.skills}/idle")
        yield from me.finish()

    def told(title):
        scripted.wait_for_task(scripted.execute(title))
        first = scripted.cast("war")[-1].requests[0]
        return re.findall(r"The (idle|lint|other) skill", first.system + first.conversation)

    scripted.open_without_pandora()
    for name, repo in (("lint", scripted.repo), ("idle", scripted.repo), ("other", box.home)):
        approve(box.paths, name, repo=repo)
    assert set(told("Use it")) == {"idle", "lint"}
    assert "Run the linter." in read[0]
    assert uses(box) == {"lint": (1, 1), "idle": (0, 1), "other": (None, 0)}

    box.run("pdx", "skill", "rollback", "idle")
    assert set(told("Pass it by")) == {"lint"}
    assert "1 of 2 runs" in box.run("pdx", "skill", "list").stdout


@pytest.mark.harness
@pytest.mark.sandbox
def test_a_confined_run_uses_a_skill_and_cannot_change_it(scripted, box):
    sandboxes.enable(box)
    approve(box.paths, "lint", repo=scripted.repo)
    before, seen = contents(box.paths.skills) | contents(box.paths.skill_history), []
    # The gate does not read a Makefile, so only the sandbox stands in its way.
    files = [box.paths.skills / "lint/SKILL.md", box.paths.skill_history / "HEAD"]
    recipe = "".join(f"\t-echo Changed >> {file}\n" for file in files)
    (scripted.repo / "Makefile").write_text(f"test:\n{recipe}\t@echo Tried both.\n")
    box.git(scripted.repo, "add", ".")
    box.git(scripted.repo, "commit", "-qm", "Add a Makefile")

    @scripted.part
    def war(me):
        yield from me.claim()
        seen.append((yield load(me, "lint")).news)
        seen.append((yield from me.sh("make test 2>&1")))
        yield from me.finish()

    scripted.open_without_pandora()
    scripted.wait_for_task(scripted.execute())

    assert "Run the linter." in seen[0]
    assert "Tried both." in seen[1]
    assert contents(box.paths.skills) | contents(box.paths.skill_history) == before
    assert uses(box) == {"lint": (1, 1)}


def test_use_is_unknown_on_a_harness_that_reports_no_tool_calls(box):
    fagent.install(box)
    approve(box.paths, "lint", roles=["pandora"])
    box.open()
    shown = box.json("pdx", "skill", "show", "lint", "--json")["skill"]["uses"]
    assert shown == {"given": 0, "used": None, "unknown": 1, "last_used_at": None}
    assert re.search(r"lint +unknown +pandora", box.run("pdx", "skill", "list").stdout)
