"""With `parallel`, the next branches are checked ahead of time."""

import pytest

from pdx.store.supervision import pauses


def together(box, count, script):
    """A check that goes on only once `count` have begun, so it hangs unless they overlap."""
    (begun := box.root / "begun").mkdir()
    meet = f"touch {begun}/$$; until test $(ls {begun} | wc -l) -ge {count}; do sleep 0.02; done"
    return ["sh", "-c", f"{meet}; {script}"]


def first_parents(driver, start):
    return driver.git("rev-list", "--first-parent", "--reverse", f"{start}..main").split()


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_each_is_checked_once_on_top_of_those_before_it(driver, box, checked, method):
    check = together(box, 3, checked[2])
    driver.configure(check=check, check_seconds=60, parallel=3, method=method)
    start, lands = driver.git("rev-parse", "main"), [driver.finished(n, {n: n}) for n in "abcde"]
    driver.land(lands[0])
    assert driver.statuses(*lands) == ["done"] * 5
    assert [driver.result(land)["commit"] for land in lands] == first_parents(driver, start)
    assert sorted(checked.commits()) == sorted(first_parents(driver, start))
    assert "merge-" not in driver.git("worktree", "list")


def test_no_more_run_at_once_than_allowed(driver, box):
    count = f"ls {box.root}/running | wc -l >> {box.root}/counts"
    (box.root / "running").mkdir()
    inside = f"touch {box.root}/running/$$; {count}; rm {box.root}/running/$$"
    driver.configure(check=together(box, 2, inside), check_seconds=60, parallel=2)
    lands = [driver.finished(name, {name: name}) for name in "abcde"]
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * 5
    assert max(map(int, (box.root / "counts").read_text().split())) <= 2


def test_those_behind_a_failure_are_checked_again_without_it(driver, box, checked):
    driver.configure(check=together(box, 4, checked[2]), check_seconds=60, parallel=4)
    start = driver.git("rev-parse", "main")
    lands = [driver.finished(name, {name: name}) for name in ("a", "broken", "c", "d")]
    driver.drain()
    assert driver.statuses(*lands) == ["done", "failed", "done", "done"]
    assert driver.git("ls-tree", "--name-only", "main").split() == ["README.md", "a", "c", "d"]
    assert set(first_parents(driver, start)) <= set(checked.commits())
    assert [alert["title"] for alert in box.alerts()] == ["Land: broken failed"]


def test_a_pass_that_leaned_on_a_failed_change_does_not_count(driver, box):
    # The second passes only with the first, and the first fails only without the second.
    script = "{ test ! -e first || test -e second; } && { test ! -e second || test -e first; }"
    driver.configure(check=together(box, 2, script), check_seconds=60, parallel=2)
    lands = [driver.finished(name, {name: name}) for name in ("first", "second")]
    before = driver.git("rev-parse", "main")
    driver.drain()
    assert driver.statuses(*lands) == ["failed", "failed"]
    assert driver.git("rev-parse", "main") == before


def test_a_conflict_with_a_change_that_then_fails_is_no_conflict(driver, checked):
    driver.configure(check=checked, parallel=2)
    bad = driver.finished("Bad", {"a.txt": "bad", "broken": ""})
    good = driver.finished("Good", {"a.txt": "good"})
    driver.drain()
    assert driver.statuses(bad, good) == ["failed", "done"]


def test_a_check_that_can_no_longer_count_is_stopped(driver, box):
    hang = "test ! -e broken || { test -e b && exec sleep 600; exit 1; }"
    driver.configure(check=together(box, 2, hang), parallel=2)
    lands = [driver.finished(name, {name: name}) for name in ("broken", "b")]
    driver.drain()
    assert driver.statuses(*lands) == ["failed", "done"]
    assert [each for each in box.processes() if each.name() == "sleep"] == []


def test_a_teammates_push_voids_every_check_under_way(driver, box, team, checked):
    meddle = f"cd {team.clone} && touch t && git add t && git commit -m T && git push"
    script = f"{checked[2]}; test -e b -o -e t || ({meddle})"
    driver.configure(push=True, check=together(box, 3, script), check_seconds=60, parallel=3)
    lands = [driver.finished(name, {name: name}) for name in "abc"]
    driver.drain()
    assert team.files() == ["README.md", "a", "b", "c", "t"]
    assert {driver.result(land)["commit"] for land in lands} <= set(checked.commits())


def test_pull_requests_are_each_checked_on_trunk_alone(driver, box, team, gh_calls):
    check = together(box, 3, "test $(ls | wc -l) = 2")
    driver.configure(mode="pr", check=check, check_seconds=60, parallel=3)
    lands = [driver.finished(name, {name: name}) for name in "abc"]
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * 3


def test_she_takes_no_next_task_while_the_box_is_paused(driver):
    driver.configure(check=["true"], parallel=2)
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    with driver.store.write() as tx:
        pauses.pause(tx, pauses.DRAIN, "Enough.")
    driver.land(lands[0])
    assert driver.statuses(*lands) == ["done", "queued"]
    assert "merge-" not in driver.git("worktree", "list")
