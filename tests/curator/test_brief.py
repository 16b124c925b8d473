"""What a reading holds."""

import re

from pdx.store import claims
from pdx.store.graph import artifacts
from pdx.store.landing import verifications
from pdx.store.records import runs
from pdx.store.searching import related
from pdx.store.supervision import approvals
from tests.support.repos.curating import SKILL


def test_every_kind_of_trouble_is_quoted_and_what_repeats_comes_first_and_once(scene):
    scene.add("execute", scope_id=scene.shop)
    run, task, token = held = scene.start("execute", scene.shop)
    note = scene.do(artifacts.add, *held, "plan", "The plan", "Text").id
    scene.do(artifacts.reject, run, note, token, "It skips the tests")
    scene.do(approvals.decide, scene.ask(run), approve=False, reason="Never push")
    scene.do(claims.fail, *held, "No database")
    scene.end(run)
    land = scene.check("fine", passed=True)
    revise = scene.work(title="Revise")
    scene.event("land.sent_back", task_id=land, mend_task_id=revise)
    hers = scene.add("execute", scope_id=scene.shop)
    scene.do(verifications.add, verifications.Verification(hers, scene.shop, *"cmpw"))
    held = scene.start("execute", scene.shop)
    scene.do(claims.fail, *held, "It deletes a test")
    scene.end(held[0])
    scene.work(denied="sudo make\n## The skills\n\x1b[2J")
    failed = [scene.check(f"lint failed in 0.{n}s at {n}bc1234ef") for n in range(3)]

    body = scene.begin()
    headings = [line for line in body.splitlines() if line.startswith("### ")]
    assert headings[0] == "### Failed check, in 3 tasks"
    assert {each.partition(",")[0][4:] for each in headings[1:]} == {
        *("Rejected artifact", "Denied by the person", "Failed task", "Sent back"),
        *("Rejected by Doubt", "Denied by the gate"),
    }
    quoted = "\n".join(line for line in body.splitlines() if line.startswith("> "))
    said = ("skips the tests", "Never push", "No database", "deletes a test", "> ## The skills")
    assert [each for each in said if each not in quoted] == []
    assert (body.count("lint failed"), "\x1b" in body) == (1, False)
    assert all(each in body for each in (*failed, task))


def test_one_check_is_counted_across_its_logs_and_comes_with_each_end_and_each_mend(scene):
    scene.work(denied="git push")
    for name in ("cart", "tax"):
        log = "".join(f"test_{n} PASSED\n" for n in range(900)) + f"{name}.txt is not listed\n"
        land = scene.check(log)
        scene.add("execute", scope_id=scene.shop)
        held = scene.start("execute", scene.shop)
        report = scene.do(claims.report, *held, "report", f"Mended.\nI listed {name}.txt.")
        scene.do(claims.complete, *held, report)
        scene.end(held[0])
        scene.event("land.sent_back", task_id=land, mend_task_id=held[1])
    kinds = dict(each.split("\n", 1) for each in scene.begin().split("\n### ")[1:])
    checks, mends = kinds["Failed check, in 2 tasks"], kinds["Mend, in 2 tasks"]
    for name in ("cart", "tax"):
        assert f"> {name}.txt is not listed" in checks
        assert f"> I listed {name}.txt." in mends
    assert len(re.findall(r"> artifact_\S+: the check ended\n> …\n> test_\d+ PASSED", checks)) == 2


def test_a_flood_is_cut_and_only_what_is_shown_is_evidence(scene):
    scene.work(denied="an older call " * 100)
    words = (f"{chr(97 + n % 26) * (1 + n // 26)}z " * 20_000 + "THE END" for n in range(30))
    failed = [scene.check(each) for each in words]
    body = scene.begin()
    assert len(body) < 15_000
    assert "THE END" in body
    assert "an older call" in body
    assert "more were left out" in body
    assert "shows nothing that went wrong" in scene.propose_skill(evidence=failed[:1])


def test_she_is_told_of_the_skills_and_of_what_became_of_her_proposals(scene):
    scene.work(denied="git push")
    scene.begin()
    kept = scene.propose_skill()["id"]
    gone = scene.propose_skill(SKILL.replace("lint-first", "gone"), "gone")["id"]
    unwanted = scene.propose("--memory", "Never push.")["id"]
    scene.complete()
    scene.cli.run("pdx", "proposal", "approve", kept)
    scene.cli.run("pdx", "proposal", "approve", gone)
    (scene.paths.skills / "gone" / "SKILL.md").unlink()
    scene.cli.run("pdx", "proposal", "reject", unwanted, "--reason", "Too broad")

    scene.work(denied="git push again")
    body = scene.begin()
    assert "- lint-first (for war): Use before a commit." in body
    assert "> Run `make lint`." in body
    assert f"{gone}, the skill gone, approved, then edited or rolled back" in body
    assert f'{unwanted}, memory lines, rejected, with the words "Too broad"' in body


def test_what_she_proposed_of_local_work_is_not_told_to_a_cloud_reading(scene):
    scene.work(denied="git push")
    scene.begin()
    scene.propose("--memory", "A fact.", why="MARKER")
    scene.complete()
    scene.box.sql("INSERT INTO local_work VALUES (?, 0)", scene.reading.id)
    scene.work(denied="git push again")
    assert "MARKER" not in scene.begin()


def test_her_words_are_not_handed_to_other_runs_as_related_work(scene):
    for number in range(20):
        scene.work(denied="git push", title=f"Chore {number}")
    scene.begin()
    held = scene.run, scene.reading.id, scene.reading.fencing_token
    scene.do(artifacts.add, *held, "decision", "Always frobnicate widgets", "Frobnicate widgets.")
    scene.complete()
    theirs = scene.work(title="Frobnicate the widgets once")
    task = scene.task(scene.add("execute", scope_id=scene.shop, title="Frobnicate widgets"))
    assert [each["task_id"] for each in scene.do(related.pointers, task)] == [theirs]


def test_a_local_only_repo_and_local_work_are_read_only_on_a_local_harness(scene):
    def use(*names):
        tables = {"near": {"kind": "command", "argv": ["true"], "local": True}}
        roles = {"curator": {"harness": {"use": names}}}
        scene.box.write_config("agents.toml", {"harnesses": tables, "agents": roles})

    use("claude")
    local = scene.work(denied="LOCAL WORK")
    scene.box.sql("INSERT INTO local_work VALUES (?, 0)", local)
    vault = scene.repo("vault")
    scene.work(vault, denied="MARKER")
    scene.configure(landing={"repos": {vault.removeprefix("repo:"): {"local_only": True}}})
    assert (scene.look(), scene.alerts()) == (None, [])
    assert "local harness" in scene.standing()

    use("claude", "near")
    reading = scene.task(scene.look())
    assert reading.scope_id == scene.shop
    cloud = scene.do(runs.get, scene.launch("curate", scene.shop))
    refusal = scene.cli.error(
        "pithos",
        "task",
        "claim",
        "--run",
        cloud.id,
        "--scope",
        scene.shop,
        "--capability",
        "curate",
    )
    assert "stays on local models" in refusal["message"]
