"""Checked work stops just before trunk, and what lands is what the person read."""

import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, dropping
from pdx.store.landing import held, waits
from pdx.store.records import scopes, tasks
from pdx.store.reports.rewind import rewound
from pdx.store.supersede import supersede
from pdx.workspace import work
from pdx.workspace.changes import diffs

METHODS = ["merge", "squash", "rebase"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("push", [False, True])
def test_it_is_checked_and_held_and_then_lands_as_it_was_checked(
    driver, team, checked, method, push
):
    driver.configure(check=checked, method=method, push=push)
    before, land = team.tip(), driver.held()
    [waiting] = driver.holding()
    assert (waiting.task.id, waiting.title, waiting.checked) == (land.id, "Add a", True)
    assert (waiting.task.attempts, waiting.task.claimable) == (0, False)
    assert team.tip() == driver.git("rev-parse", "main") == before
    assert not team.has(waiting.commit)
    assert driver.sweep() == driver.box.alerts() == []

    assert driver.release(land) == ["released"]
    driver.drain()
    assert [driver.git("rev-parse", "main")] == checked.commits()
    assert driver.result(land)["checked"]
    assert driver.holding() == driver.sweep() == []


def test_no_pull_request_is_opened_until_it_is_released(driver, team, gh_calls):
    driver.configure(mode="pr", hold=True)
    land = driver.finished()
    driver.drain()
    assert team.git("branch", "--format=%(refname:short)") == "main"
    driver.release(land)
    driver.drain()
    assert len(gh_calls()) == 1
    assert driver.result(land)["url"]


def test_hold_is_set_for_one_repo(driver, box):
    other = box.repo("other")
    driver.configure(repos={str(other): {"hold": True}})
    lands = [driver.finished(), driver.finished(directory=other)]
    driver.drain()
    assert driver.statuses(*lands) == ["done", "queued"]


def test_a_change_to_a_skill_that_is_linked_into_the_repo_is_held_unasked(driver, box):
    dotfiles = box.repo("dotfiles")
    (dotfiles / "lint").mkdir()
    driver.commit(dotfiles, {"lint/SKILL.md": "Mine.\n"})
    box.paths.skills.mkdir(parents=True)
    (skill := box.paths.skills / "lint").symlink_to(dotfiles / "lint")
    lands = [
        driver.finished(name, {name: "Theirs.\n"}, dotfiles)
        for name in ("lint/SKILL.md", "lint.md")
    ]
    lands.append(driver.finished(directory=box.repo(box.paths.skills / "a-repo-itself")))
    driver.drain()
    assert driver.statuses(*lands) == ["queued", "done", "queued"]
    assert (skill / "SKILL.md").read_text() == "Mine.\n"
    waiting = box.json("pdx", "status", "--json")["waiting"]
    assert [each["cause"] for each in waiting] == ["unchecked, changes a skill"] * 2

    driver.release(lands[0])
    driver.drain()
    assert (skill / "SKILL.md").read_text() == "Theirs.\n"


@pytest.mark.parametrize("parallel", [1, 4])
def test_others_land_past_it_and_it_is_checked_again_on_top(driver, team, checked, parallel):
    driver.configure(check=checked, push=True, parallel=parallel)
    first = driver.add("First", land=True, hold=True)
    driver.do(first.task, {"first": "1"})
    others = [driver.finished(name, {name: name}) for name in "bc"]
    driver.drain()
    assert driver.statuses(first.land, *others) == ["queued", "done", "done"]
    assert team.files() == ["README.md", "b", "c"]
    # Nothing was built on top of it, only to be thrown away.
    assert len(checked.commits()) == 3

    driver.release(first.task)
    driver.drain()
    assert checked.commits()[3:] == [team.tip()]
    assert team.files() == ["README.md", "b", "c", "first"]


def test_a_release_does_not_get_it_past_a_check_that_now_fails(driver, team):
    driver.configure(check=["sh", "-c", "! test -e a.txt -a -e theirs"], push=True)
    land = driver.held()
    theirs = team.push({"theirs": "t"})
    driver.release(land)
    driver.drain()
    assert (driver.task(land).status, team.tip()) == ("failed", theirs)


def test_a_mend_after_the_release_is_held_again(driver, box, team):
    driver.configure(push=True, mend=1)
    land = driver.held()
    [read] = driver.holding()
    team.push({"a.txt": "theirs\n"})
    driver.release(land)
    driver.drain()
    box.git(driver.worktree_of(land).path, "merge", "-s", "ours", "--no-edit", "origin/main")
    driver.do(driver.ready("execute"))
    driver.drain()

    [again] = driver.holding()
    assert again.commit != read.commit
    with pytest.raises(Invalid, match="no longer the change at"):
        driver.release(land, commit=read.commit)
    assert driver.release(land, commit=again.commit[:8]) == ["released"]


def test_a_commit_that_is_slipped_in_is_not_released(driver):
    land = driver.held()
    driver.commit(driver.worktree_of(land).path, {"unread": "u"})
    driver.release(land)
    driver.drain()
    assert len(driver.holding()) == 1
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"


def test_more_work_in_its_worktree_has_it_checked_and_held_afresh(driver):
    land = driver.held()
    more = driver.add("More", driver.worktree_of(land).path)
    assert driver.holding() == []
    path = driver.do(more.task, {"b": "b"})
    driver.drain()
    assert [each.commit for each in driver.holding()] == [driver.box.git(path, "rev-parse", "HEAD")]


@pytest.mark.parametrize("way", ["replay", "supersede", "new land task", "resume"])
@pytest.mark.parametrize("by_settings", [False, True])
def test_no_repair_releases_it(driver, way, by_settings):
    driver.configure(hold=by_settings)
    land = driver.finished() if by_settings else driver.held()
    driver.drain()
    driver.configure()
    if way in ("replay", "new land task"):
        driver.cancel(land)
    with driver.store.write() as tx:
        if way == "supersede":
            supersede(
                tx, run_id=SYSTEM_RUN, task_id=land.id, reason="Go", body="Go", origin="person"
            )
        waits.release_all(tx)
    if way == "replay":
        driver.replay(land)
    if way == "new land task":
        driver.add("Land it", driver.worktree_of(land).path, capability="land")
    driver.drain()
    assert len(driver.holding()) == 1
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"


def test_it_follows_a_request_through_envy_and_toil_into_a_worktree(driver):
    """Neither passes a flag, and Toil even leaves the chain."""
    asked = driver.add("Ask", scope_id="global", capability="intake", hold=True).task
    envy = driver.claim(asked)
    triage = driver.add("Plan", run_id=envy, capability="triage")
    driver.complete(asked, envy)
    toil = driver.claim(triage.task)
    build, look = (driver.add(name, run_id=toil, chain="none") for name in ("Build", "Look"))
    driver.complete(triage.task, toil)
    driver.do(build.task, {"a": "a"})
    driver.do(look.task)
    driver.drain()

    assert [each.task.id for each in driver.holding()] == [build.land.id]
    assert driver.result(look.land) == {"landed": False}
    assert driver.box.alerts() == []
    assert driver.release(asked) == ["released"]


def test_in_a_repo_that_holds_no_edit_is_made_on_trunk(driver):
    assert driver.add().land is None
    driver.configure(hold=True)
    assert driver.add(capability="triage").land is None
    assert driver.add().task.scope_id.startswith("worktree:")


def test_it_follows_a_replacement_and_what_pandora_queues_for_an_alert(driver):
    broken = driver.add(worktree=True, hold=True).task
    war = driver.claim(broken)
    with driver.store.write() as tx:
        claims.fail(tx, war, broken.id, tasks.get(tx, broken.id).fencing_token, "Stuck")
    pandora = driver.claim(driver.ready("escalate"))
    afresh = driver.add("Again", run_id=pandora, capability="triage", chain="none").task
    with driver.store.write() as tx:
        how = {"run_id": SYSTEM_RUN, "reason": "Better", "body": "Better", "origin": "person"}
        new = supersede(tx, task_id=afresh.id, capability="execute", **how).task
        assert held.any_marked(tx, [new.id])
        with pytest.raises(Invalid, match="would commit straight to trunk"):
            work.refuse_passing_a_hold(tx, driver.box.paths, new)


def test_work_that_only_comes_after_it_is_not_held(driver):
    first = driver.add("First", land=True, hold=True)
    second = driver.add("Second", land=True, after=[first.task.id])
    driver.do(first.task, {"a": "a"})
    driver.drain()
    assert not driver.task(second.task).claimable
    driver.release(first.task)
    driver.drain()
    driver.do(second.task, {"b": "b"})
    assert driver.land(second.land).status == "done"


def test_a_past_moment_shows_what_was_held_then(driver):
    land = driver.held()
    then, moment = driver.holding(), driver.store.clock()
    driver.store.clock = lambda: moment + 5
    driver.release(land)
    driver.drain()
    with driver.store.read() as tx, rewound(tx, moment + 1) as past:
        assert [(e.task.id, e.commit, e.since) for e in held.listing(past)] == [
            (land.id, then[0].commit, then[0].since)
        ]


def test_it_stops_waiting_once_the_person_has_put_it_on_trunk(driver, team):
    land = driver.held()
    driver.git("merge", driver.worktree_of(land).branch)
    driver.sweep()
    assert len(driver.holding()) == 1
    driver.git("push", "-q", "origin", "main")
    driver.sweep()
    driver.drain()
    assert driver.task(land).status == "done"
    assert (driver.result(land)["commit"], driver.result(land)["checked"]) == (team.tip(), False)


def test_a_hold_that_is_put_on_during_the_check_counts(driver, box):
    land = driver.finished()
    # The check plays the person, so that the moment is certain.
    edit = f"env -u PDX_REPO PDX_DATA_DIR={box.paths.data} pdx task edit {land.id} --hold"
    driver.configure(check=["sh", "-c", edit])
    driver.drain()
    assert [each.checked for each in driver.holding()] == [True]


def test_work_in_the_persons_own_checkout_cannot_be_held_afterwards(driver, box):
    said = box.run("pdx", "task", "edit", driver.add().task.id, "--hold", check=False).stderr
    assert "would commit straight to trunk" in said
    assert box.sql("SELECT * FROM hold_marks") == []


def test_in_a_worktree_of_the_persons_only_the_work_that_asked_is_held(driver, box):
    path = box.root / "mine"
    driver.git("worktree", "add", "-qb", "mine", path)
    with driver.store.write() as tx:
        scopes.upsert(tx, "worktree", path, driver.repo)
    for name, hold in (("a", True), ("b", False)):
        queued = driver.add(name, path, land=True, hold=hold)
        run_id = driver.claim(queued.task)
        driver.commit(path, {name: name})
        driver.complete(queued.task, run_id)
        driver.drain()
        assert len(driver.holding()) == hold
        if hold:
            driver.release(queued.task)
            driver.drain()
        [diff] = diffs.of(driver.store, driver.config, queued.task.id)
        assert (diff.state, [each.path for each in diff.files]) == ("landed", [name])


def test_a_drop_takes_back_a_release(driver):
    land = driver.held()
    driver.release(land)
    with driver.store.write() as tx:
        dropping.drop(tx, SYSTEM_RUN, [land.id], "No")
    driver.replay(land)
    driver.drain()
    assert len(driver.holding()) == 1
