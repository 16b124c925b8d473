"""A pull request that a real Gitea has merged is a landing like any other."""

import pytest

from pdx.workspace.changes import diffs, undoing
from tests.support.cli import InProcess


@pytest.mark.parametrize(
    ("method", "waits", "trunk_moves"),
    [("merge", False, False), ("squash", True, False), ("rebase", False, True)],
)
def test_by_any_method_it_reads_as_landed(proposer, driver, box, method, waits, trunk_moves):
    hosted, pdx = proposer.hosted, InProcess(box)
    proposer.configure(check=["true"], mend=2, wait_for_merge=waits)
    land = proposer.open()
    worktree, url = driver.worktree_of(land), proposer.pull.url
    driver.do(proposer.send_back(), {"b": "b"})
    driver.drain()
    later = driver.add("Next", worktree=True, after=[land.id]).task
    assert bool(later.blockers) == waits
    [proposed] = pdx.json("pdx", "report", "--json")["proposed"]
    assert (proposed["url"], proposed["pull_request"]["ci"]) == (url, "none")
    [diff] = diffs.of(driver.store, driver.config, land.id)
    assert (diff.state, diff.checked) == ("proposed", True)

    if trunk_moves:
        hosted.push_commit("main", {"t": "t"})
        hosted.push_commit(worktree.branch, {"c": "c"}, "Suggest c")
    needless = proposer.send_back()
    proposer.merge(method)
    proposer.see_merge()
    assert driver.task(needless).status == "cancelled"
    assert not worktree.path.exists()
    assert driver.branches() == ["main"]
    assert driver.git("rev-parse", "main") == hosted.tip()
    assert (driver.do(later) / "b").exists()

    report = pdx.json("pdx", "report", "--json")
    [landed] = report["landed"]
    assert (landed["commit"], landed["url"]) == (hosted.tip(), url)
    assert landed["checked"] == (not trunk_moves)
    assert (report["proposed"], report["waiting"]) == ([], [])
    rows = pdx.json("pdx", "status", "--json")["finished"]
    assert [row["lamps"]["landed"] for row in rows if row["id"] == land.id] == ["lit"]
    [diff] = diffs.of(driver.store, driver.config, land.id)
    assert (diff.state, diff.checked) == ("landed", not trunk_moves)
    assert [file.path for file in diff.files] == ["a.txt", "b", *"c" * trunk_moves]

    [revert] = undoing.undo(driver.store, driver.config, land.id)
    driver.drain()
    assert proposer.files(driver.worktree_of(revert).branch) == ["README.md", *"t" * trunk_moves]
    assert f"This reverts {url}" in hosted.pulls()[-1]["body"]


def test_a_mend_that_comes_too_late_is_offered_alone(proposer, driver):
    proposer.configure(mend=1)
    land = proposer.open()
    run_id = driver.claim(mend := proposer.send_back())
    proposer.hosted.merge(proposer.pull.number)
    driver.commit(driver.worktree_of(land).path, {"b": "b"})
    driver.complete(mend, run_id)
    driver.drain()
    first, second = proposer.hosted.pulls()
    assert (first["merged"], second["state"]) == (True, "open")
    assert driver.git("log", "--format=%s", f"origin/main..{second['head']['sha']}") == "Write b"
    proposer.merge()
    assert driver.sweep() == []
    found = diffs.of(driver.store, driver.config, mend.id)
    assert [(each.state, each.files[0].path) for each in found] == [
        ("landed", "a.txt"),
        ("landed", "b"),
    ]
