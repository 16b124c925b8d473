"""In `pr` mode, nothing is pushed before Doubt has passed it."""

from tests.support.cli import InProcess


def test_each_push_has_a_verdict_and_taking_in_trunk_needs_none(proposer, driver, box):
    hosted = proposer.hosted
    proposer.configure(verify=True, mend=2)
    land = proposer.open()
    assert proposer.pull is None
    driver.verify()
    driver.drain()
    branch = driver.worktree_of(land).branch
    assert "A second agent read" in hosted.api("GET", f"pulls/{proposer.pull.number}")["body"]

    driver.do(proposer.send_back("review", "Add b as well."), {"b": "b"})
    driver.drain()
    assert "b" not in proposer.files(branch)
    brief = driver.verify()
    assert all(each in brief for each in ("> Add a", "Add b as well.", "b/a.txt"))
    driver.drain()

    hosted.push_commit("main", {"t": "t"})
    driver.release(land)
    driver.drain()
    assert {"b", "t"} <= set(proposer.files(branch))
    proposer.merge()
    [landed] = InProcess(box).json("pdx", "report", "--json")["landed"]
    assert landed["verification"]["verdict"] == "passed"
    assert len(box.sql("SELECT 1 FROM verifications")) == 2


def test_a_merge_with_another_persons_commit_is_not_called_verified(proposer, driver, box):
    proposer.configure(verify=True)
    land = proposer.open()
    driver.verify()
    driver.drain()
    proposer.hosted.push_commit(driver.worktree_of(land).branch, {"c": "c"}, "Suggest c")
    proposer.merge()
    [landed] = InProcess(box).json("pdx", "report", "--json")["landed"]
    assert "verification" not in landed
