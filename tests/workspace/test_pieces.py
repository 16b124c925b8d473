"""Finding a piece of work from any of its tasks."""

import pytest

from pdx.domain.records import SYSTEM_RUN
from pdx.recipes import running
from pdx.store import claims, supersede
from pdx.store.graph import pieces
from pdx.store.records import scopes
from pdx.workspace import work


def ask(driver, function, task):
    with driver.store.read() as tx:
        return function(tx, task.id)


def ids(*tasks):
    return [task.id for task in tasks]


def triaged(driver, parts):
    request = driver.add("Request", capability="triage").task
    toil = driver.claim(request)
    queued = [driver.add(f"Part {n}", run_id=toil, land=True) for n in range(parts)]
    driver.complete(request, toil)
    return request, *queued


def test_each_task_of_a_request_through_toil_gives_the_same_piece(driver):
    request, only = triaged(driver, 1)
    for named in (request, only.task, only.land):
        piece = ask(driver, pieces.of, named)
        assert piece.ids == ids(request, only.task, only.land)
        assert ids(*ask(driver, pieces.lands, named)) == ids(*piece.lands) == ids(only.land)
        assert ask(driver, pieces.worktrees_of, named) == [only.task.scope_id]


def test_a_part_of_a_split_request_is_a_piece_of_its_own(driver):
    request, one, two = triaged(driver, 2)
    assert ask(driver, pieces.of, one.land).ids == ids(one.task, one.land)
    assert ids(*ask(driver, pieces.lands, request)) == ids(one.land, two.land)
    assert ask(driver, pieces.request, two.land).id == request.id


def test_what_a_person_queues_after_it_is_not_part_of_it(driver):
    first = driver.add("First", land=True)
    second = driver.add("Second", land=True, after=[first.task.id])
    assert ask(driver, pieces.of, first.task).ids == ids(first.task, first.land)
    assert ask(driver, pieces.of, second.land).ids == ids(second.task, second.land)


def test_replacements_alerts_and_repairs_in_the_worktree_belong_to_it(driver):
    queued = driver.add(land=True)
    run_id = driver.claim(queued.task)
    with driver.store.write() as tx:
        claims.fail(tx, run_id, queued.task.id, 1, "No.")
        given = {"run_id": SYSTEM_RUN, "origin": "person", "reason": "Again.", "body": "Anew."}
        work_again = supersede.supersede(tx, task_id=queued.task.id, **given).task
        land_again = supersede.supersede(tx, task_id=queued.land.id, **given).task
    repair = driver.add("Repair", driver.worktree(queued.task).path).task
    piece = ask(driver, pieces.of, land_again)
    [alert] = [task for task in piece.tasks if task.capability == "escalate"]
    assert piece.ids == ids(queued.task, queued.land, alert, work_again, land_again, repair)
    for named in piece.tasks:
        assert ask(driver, pieces.of, named) == piece
        assert ids(*ask(driver, pieces.lands, named)) == ids(land_again)


@pytest.mark.parametrize(("recipe", "values"), [("bugfix", {"bug": "It"}), ("review", {})])
def test_a_recipe_is_one_piece(driver, recipe, values):
    with driver.store.write() as tx:
        scope_id = work.scope_at(tx, driver.repo).id
        steps = running.run(tx, driver.config, recipe, values=values, scope_id=scope_id)
    for named in steps:
        assert ask(driver, pieces.of, named).ids == ids(*steps)


def test_work_that_pandora_queues_apart_from_what_she_holds_is_its_own(driver):
    with driver.store.write() as tx:
        scope_id = work.scope_at(tx, driver.repo).id
    reminder = driver.add("Report", capability="escalate", scope_id="global", priority=4).task
    pandora = driver.claim(reminder)
    new = driver.add(
        "New", capability="triage", scope_id=scope_id, run_id=pandora, chain="none"
    ).task
    assert (ask(driver, pieces.of, new).ids, new.priority) == (ids(new), 0)


def test_two_changes_in_a_worktree_that_the_person_made_are_two_pieces(driver):
    theirs = driver.box.root / "theirs"
    driver.git("worktree", "add", "-q", "-b", "mine", str(theirs))
    with driver.store.write() as tx:
        scopes.upsert(tx, "worktree", theirs, driver.repo)
    first = driver.add("First", theirs, land=True)
    driver.do(first.task)
    driver.commit(theirs, {"a.txt": "a"})
    assert driver.land(first.land).status == "done"
    second = driver.add("Second", theirs, land=True)
    for each in (first, second):
        for named in (each.task, each.land):
            assert ask(driver, pieces.of, named).ids == ids(each.task, each.land)
