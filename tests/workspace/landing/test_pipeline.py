"""With `parallel`, the next branches are checked ahead of time."""

import pytest

from pdx.store.supervision import pauses


def together(box, count, script):
    """A check that goes on only once `count` have begun, so it hangs unless they overlap."""
    (begun := box.root / "begun").mkdir()
    meet = f"touch {begun}/$$; until test $(ls {begun} | wc -l) -ge {count}; do sleep 0.02; done"
    return ["sh", "-c", f"{meet}; {script}"]


def first_parents(bench, start):
    return bench.git("rev-list", "--first-parent", "--reverse", f"{start}..main").split()


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_each_is_checked_once_on_top_of_those_before_it(bench, box, checked, method):
    check = together(box, 3, checked[2])
    bench.configure(check=check, check_seconds=60, parallel=3, method=method)
    start, lands = bench.git("rev-parse", "main"), [bench.finished(n, {n: n}) for n in "abcde"]
    bench.land(lands[0])
    assert bench.statuses(*lands) == ["done"] * 5
    assert [bench.result(land)["commit"] for land in lands] == first_parents(bench, start)
    assert sorted(checked.commits()) == sorted(first_parents(bench, start))
    assert "merge-" not in bench.git("worktree", "list")


def test_no_more_run_at_once_than_allowed(bench, box):
    count = f"ls {box.root}/running | wc -l >> {box.root}/counts"
    (box.root / "running").mkdir()
    inside = f"touch {box.root}/running/$$; {count}; rm {box.root}/running/$$"
    bench.configure(check=together(box, 2, inside), check_seconds=60, parallel=2)
    lands = [bench.finished(name, {name: name}) for name in "abcde"]
    bench.drain()
    assert bench.statuses(*lands) == ["done"] * 5
    assert max(map(int, (box.root / "counts").read_text().split())) <= 2


def test_those_behind_a_failure_are_checked_again_without_it(bench, box, checked):
    bench.configure(check=together(box, 4, checked[2]), check_seconds=60, parallel=4)
    start = bench.git("rev-parse", "main")
    lands = [bench.finished(name, {name: name}) for name in ("a", "broken", "c", "d")]
    bench.drain()
    assert bench.statuses(*lands) == ["done", "failed", "done", "done"]
    assert bench.git("ls-tree", "--name-only", "main").split() == ["README.md", "a", "c", "d"]
    assert set(first_parents(bench, start)) <= set(checked.commits())
    assert [alert["title"] for alert in box.alerts()] == ["Land: broken failed"]


def test_a_pass_that_leaned_on_a_failed_change_does_not_count(bench, box):
    # The second passes only with the first, and the first fails only without the second.
    script = "{ test ! -e first || test -e second; } && { test ! -e second || test -e first; }"
    bench.configure(check=together(box, 2, script), check_seconds=60, parallel=2)
    lands = [bench.finished(name, {name: name}) for name in ("first", "second")]
    before = bench.git("rev-parse", "main")
    bench.drain()
    assert bench.statuses(*lands) == ["failed", "failed"]
    assert bench.git("rev-parse", "main") == before


def test_a_conflict_with_a_change_that_then_fails_is_no_conflict(bench, checked):
    bench.configure(check=checked, parallel=2)
    bad = bench.finished("Bad", {"a.txt": "bad", "broken": ""})
    good = bench.finished("Good", {"a.txt": "good"})
    bench.drain()
    assert bench.statuses(bad, good) == ["failed", "done"]


def test_a_check_that_can_no_longer_count_is_stopped(bench, box):
    hang = "test ! -e broken || { test -e b && exec sleep 600; exit 1; }"
    bench.configure(check=together(box, 2, hang), parallel=2)
    lands = [bench.finished(name, {name: name}) for name in ("broken", "b")]
    bench.drain()
    assert bench.statuses(*lands) == ["failed", "done"]
    assert [each for each in box.processes() if each.name() == "sleep"] == []


def test_a_teammates_push_voids_every_check_under_way(bench, box, team, checked):
    meddle = f"cd {team.clone} && touch t && git add t && git commit -m T && git push"
    script = f"{checked[2]}; test -e b -o -e t || ({meddle})"
    bench.configure(push=True, check=together(box, 3, script), check_seconds=60, parallel=3)
    lands = [bench.finished(name, {name: name}) for name in "abc"]
    bench.drain()
    assert team.files() == ["README.md", "a", "b", "c", "t"]
    assert {bench.result(land)["commit"] for land in lands} <= set(checked.commits())


def test_pull_requests_are_each_checked_on_trunk_alone(bench, box, team, gh_calls):
    check = together(box, 3, "test $(ls | wc -l) = 2")
    bench.configure(mode="pr", check=check, check_seconds=60, parallel=3)
    lands = [bench.finished(name, {name: name}) for name in "abc"]
    bench.drain()
    assert bench.statuses(*lands) == ["done"] * 3


def test_she_takes_no_next_task_while_the_box_is_paused(bench):
    bench.configure(check=["true"], parallel=2)
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    with bench.store.write() as tx:
        pauses.pause(tx, pauses.DRAIN, "Enough.")
    bench.land(lands[0])
    assert bench.statuses(*lands) == ["done", "queued"]
    assert "merge-" not in bench.git("worktree", "list")
