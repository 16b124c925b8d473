"""What a verdict is bound to, and how it meets the rest of a landing."""

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN
from pdx.store import dropping
from pdx.store.graph import editing
from pdx.store.supersede import supersede
from pdx.store.supervision import endings
from pdx.workspace.changes import deciding, undoing
from pdx.workspace.verifying import verdicts

LINES = "".join(f"{n}\n" for n in range(20))


@pytest.fixture(autouse=True)
def verifying(driver):
    driver.configure(verify=True)


def asked(driver):
    return len(driver.box.sql("SELECT 1 FROM verifications"))


def with_doubt(driver, *args):
    land = driver.finished(*args)
    assert driver.land(land).blockers == 1
    return land


def test_a_moved_trunk_and_a_clean_rebase_cost_a_check_and_no_verdict(driver, box, checked):
    driver.configure(verify=True, check=checked, hold=True)
    driver.commit(driver.repo, {"a": LINES})
    land = with_doubt(driver, "Add an end", {"a": f"{LINES}end\n"})
    assert driver.holding() == []
    driver.verify()
    driver.commit(driver.repo, {"a": f"start\n{LINES}"})
    driver.drain()
    box.git(driver.worktree_of(land).path, "rebase", "main")
    for _ in ("the version that was held", "the rebased one"):
        driver.release(land)
        driver.drain()
    assert (driver.result(land)["verified"], asked(driver)) == (True, 1)
    assert checked.commits()[-1] == driver.git("rev-parse", "main")


@pytest.mark.parametrize(
    "script",
    ["git commit -q --allow-empty -m More", "echo ' a' > a.txt; git commit -qa --amend --no-edit"],
)
def test_a_commit_made_while_she_reads_needs_a_new_verdict(driver, box, script):
    land = with_doubt(driver)
    box.run("sh", "-ec", script, cwd=driver.worktree_of(land).path)
    driver.verify()
    assert (driver.land(land).status, asked(driver)) == ("queued", 2)
    driver.verify()
    assert driver.land(land).status == "done"


def test_findings_and_failed_checks_share_the_cap_and_then_make_one_alert(driver, box, checked):
    driver.configure(verify=True, check=checked, mend=2)
    land = driver.finished("Add a", {"broken": ""})
    driver.land(land)
    assert asked(driver) == 0
    box.git(driver.worktree_of(land).path, "mv", "broken", "a")
    driver.do(driver.ready("execute"), {"a": "a"})
    driver.land(land)
    driver.verify("Half of it")
    driver.land(land)
    # He disagrees and commits nothing, so she reads his answer.
    driver.do(driver.ready("execute"))
    driver.land(land)
    assert "> Half of it" in driver.verify("Still half")
    assert driver.land(land).status == "failed"
    [alert] = box.alerts()
    assert "Doubt rejected it: Still half" in alert["body"]

    # Trying again is no way to a second opinion.
    driver.replay(land)
    assert (driver.land(land).status, asked(driver)) == ("failed", 2)
    deciding.land(driver.store, driver.config, [land.id], overrule=True)
    driver.commit(driver.worktree_of(land).path, {"b": "b"})
    assert (driver.land(land).status, asked(driver)) == ("queued", 3)
    with pytest.raises(Invalid, match="nothing to overrule"):
        deciding.land(driver.store, driver.config, [land.id], overrule=True)


def test_work_that_is_sent_back_while_she_reads_is_read_again(driver):
    land = with_doubt(driver)
    unread = driver.ready("verify")
    driver.do(deciding.send_back(driver.store, driver.config, land.id, "Add b too").task)
    assert (driver.task(unread).status, driver.land(land).status) == ("cancelled", "queued")
    reading = driver.claim(hers := driver.ready("verify"))
    sent = deciding.send_back(driver.store, driver.config, land.id, "And c")
    driver.complete(hers, reading)
    driver.do(sent.task)
    driver.land(land)
    brief = driver.verify()
    assert brief.index("> Add a") < brief.index("> Add b too") < brief.index("> And c")


def test_a_limit_or_a_kill_is_no_verdict(driver, box):
    land = with_doubt(driver)
    hers = driver.ready("verify")
    limited = driver.claim(hers)
    with driver.store.write() as tx:
        endings.cleanup(tx, limited, "limit", spend_attempt=False)
    stalled = driver.claim(hers)
    with driver.store.write() as tx:
        endings.interrupt(tx, stalled, "stalled")
    assert (driver.task(hers).status, driver.task(land).blockers) == ("failed", 1)
    with pytest.raises(Invalid, match="nothing to overrule"):
        deciding.land(driver.store, driver.config, [land.id], overrule=True)
    driver.release(land)
    assert driver.land(land).status == "queued"
    assert box.sql("SELECT verdict FROM verifications") == [{"verdict": None}] * 2


def test_dropped_work_lands_only_with_a_verdict_and_its_undo_needs_none(driver):
    land = with_doubt(driver)
    hers = driver.ready("verify")
    with driver.store.write() as tx:
        dropping.drop(tx, SYSTEM_RUN, [land.id], "No")
    assert driver.statuses(land, hers) == ["cancelled", "cancelled"]
    driver.release(land)
    assert driver.land(land).status == "queued"
    driver.verify()
    assert driver.land(land).status == "done"

    [revert] = undoing.undo(driver.store, driver.config, land.id)
    assert (driver.land(revert).status, asked(driver)) == ("done", 2)
    assert driver.result(revert)["verified"] is False


def test_an_undo_that_war_has_mended_is_read(driver, box):
    driver.configure(verify=True, mend=1)
    land = with_doubt(driver)
    driver.verify()
    driver.land(land)
    driver.commit(driver.repo, {"a.txt": "later\n"})
    [revert] = undoing.undo(driver.store, driver.config, land.id)
    driver.land(revert)
    box.git(driver.worktree_of(revert).path, "merge", "--no-edit", "-s", "ours", "main")
    driver.do(driver.ready("execute"))
    driver.land(revert)
    assert f"Revert what {land.id} landed" in driver.verify()


def test_nothing_is_checked_on_top_of_a_change_that_she_has_not_read(driver, checked):
    driver.configure(verify=True, check=checked, parallel=2)
    start = driver.git("rev-parse", "main")
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    driver.drain()
    assert [driver.git("rev-parse", f"{each}^") for each in checked.commits()] == [start] * 2
    assert (driver.statuses(*lands), asked(driver)) == (["queued"] * 2, 2)


def test_turning_it_off_frees_a_landing_and_leaves_no_trace_in_its_result(driver):
    land = with_doubt(driver)
    verdicts.call_off(driver.store, driver.config)
    assert driver.task(land).blockers == 1
    driver.configure()
    verdicts.call_off(driver.store, driver.config)
    assert driver.land(land).status == "done"
    assert not {"verified", "verification"} & driver.result(land).keys()


def test_only_hope_writes_her_task(driver):
    with_doubt(driver)
    hers = driver.ready("verify")
    with pytest.raises(Invalid, match="Only Hope queues verify"):
        driver.add(capability="verify")
    with pytest.raises(Invalid, match="Only Hope queues verify"), driver.store.write() as tx:
        supersede(tx, run_id=SYSTEM_RUN, task_id=hers.id, reason="r", body="Pass", origin="person")
    with pytest.raises(Invalid, match="which the box wrote"), driver.store.write() as tx:
        editing.reword(tx, hers.id, None, "Pass it", SYSTEM_RUN)


def test_she_is_told_of_the_whole_request_and_of_its_other_parts(driver):
    driver.split(["Cart", "Till"], body="Round totals in the cart and at the till")
    [first, _] = driver.box.sql("SELECT body FROM tasks WHERE capability = 'verify' ORDER BY seq")
    told, _, diff = first["body"].partition("## The diff")
    assert told.index("> Round totals in the cart") < told.index("Asked by toil")
    assert "(done): Till" in told.partition("The request was split")[2]
    assert ("b/Cart" in diff, "Till" in diff) == (True, False)


def test_a_large_change_fits_her_first_message_and_says_how_to_read_the_rest(driver, box):
    queued = driver.add("Bump", body=f"Bump it. {'Why. ' * 9000}", land=True)
    path = driver.do(queued.task, {"a.lock": "pinned\n" * 9000, "z.py": "```\nsmall\n"})
    driver.drain()
    brief = driver.verify()
    assert len(brief) < 30_000
    assert f"pithos task inspect {queued.task.id} --full" in brief
    assert "````diff\ndiff --git a/z.py" in brief
    assert "- added a.lock (+9000 -0)" in brief
    command = brief.rpartition("with: ")[2].replace("PATH", "a.lock")
    assert box.run("sh", "-c", command, cwd=path).stdout.count("+pinned") == 9000
