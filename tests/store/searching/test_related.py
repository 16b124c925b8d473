from pdx.store import claims
from pdx.store.graph import artifacts
from pdx.store.searching import related, search_index
from tests.store.test_cost import fill, steps
from tests.support.store import StoreDriver


def finished(driver, title, decision=None, result=None, **options):
    task = driver.add(title=title, **options)
    grant = driver.claim()
    artifact = decision and driver.do(artifacts.add, *grant, "decision", *decision).id
    driver.do(claims.complete, *grant, result or {})
    return task, artifact


def pointers(driver, title, **options):
    return driver.do(related.pointers, driver.task(driver.add("design", title=title, **options)))


def test_the_decision_is_pointed_at_and_unrelated_work_is_not(driver):
    decision = ("Keep sessions in Redis", "Cookies were too small for the login session.")
    task, artifact = finished(driver, "Choose where login sessions live", decision)
    finished(driver, "Fix the typo in the footer")
    driver.add("review", title="Login sessions, still queued")
    assert pointers(driver, "Expire idle login sessions") == [
        {
            "task_id": task,
            "status": "done",
            "artifact_id": artifact,
            "kind": "decision",
            "title": "Keep sessions in Redis",
        }
    ]
    assert pointers(driver, "Fix the build for all of us") == []
    assert pointers(driver, "Expire idle login sessions", after=[task]) == []


def test_a_rejected_decision_is_never_pointed_at(driver):
    driver.add()
    run, _, token = grant = driver.claim()
    wrong = driver.do(artifacts.add, *grant, "decision", "Wombat burrows", "")
    assert pointers(driver, "Wombat burrows")
    driver.do(artifacts.reject, run, wrong.id, token, "No")
    assert pointers(driver, "Wombat burrows") == []


def test_japanese_work_is_related_and_a_result_is_quoted(driver):
    task, _ = finished(driver, "調査", result={"summary": "決済の再試行は三回まで"})
    (pointer,) = pointers(driver, "決済を再試行する")
    assert (pointer["task_id"], pointer["says"]) == (task, "決済の再試行は三回まで")


def test_a_long_history_costs_no_more_and_an_old_rare_match_still_wins(tmp_path):
    costs = []
    for size in (200, 10_000):
        driver = StoreDriver(tmp_path / str(size))
        driver.skip_fsync()
        old, _ = finished(driver, "Rotate the webhook signing secret")
        fill(driver, size, "review", "done", 0)
        driver.sql(
            "UPDATE tasks SET title = iif(seq % 5, 'Update module', 'Rotate logs') WHERE seq > 1"
        )
        driver.do(search_index.add_missing)
        task = driver.task(driver.add(title="Update the module to rotate its webhook secret"))
        assert driver.do(related.pointers, task)[0]["task_id"] == old
        costs.append(steps(driver, lambda b=driver, t=task: b.do(related.pointers, t)))
    assert costs[1] < costs[0] * 1.5, costs
