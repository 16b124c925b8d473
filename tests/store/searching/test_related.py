from pdx.store import claims
from pdx.store.graph import artifacts
from pdx.store.searching import related, search_index
from tests.store.test_cost import fill, steps
from tests.support.store import Bench


def finished(bench, title, decision=None, result=None, **options):
    task = bench.add(title=title, **options)
    grant = bench.claim()
    artifact = decision and bench.do(artifacts.add, *grant, "decision", *decision).id
    bench.do(claims.complete, *grant, result or {})
    return task, artifact


def pointers(bench, title, **options):
    return bench.do(related.pointers, bench.task(bench.add("design", title=title, **options)))


def test_the_decision_is_pointed_at_and_unrelated_work_is_not(bench):
    decision = ("Keep sessions in Redis", "Cookies were too small for the login session.")
    task, artifact = finished(bench, "Choose where login sessions live", decision)
    finished(bench, "Fix the typo in the footer")
    bench.add("review", title="Login sessions, still queued")
    assert pointers(bench, "Expire idle login sessions") == [
        {
            "task_id": task,
            "status": "done",
            "artifact_id": artifact,
            "kind": "decision",
            "title": "Keep sessions in Redis",
        }
    ]
    assert pointers(bench, "Fix the build for all of us") == []
    assert pointers(bench, "Expire idle login sessions", after=[task]) == []


def test_a_rejected_decision_is_never_pointed_at(bench):
    bench.add()
    run, _, token = grant = bench.claim()
    wrong = bench.do(artifacts.add, *grant, "decision", "Wombat burrows", "")
    assert pointers(bench, "Wombat burrows")
    bench.do(artifacts.reject, run, wrong.id, token, "No")
    assert pointers(bench, "Wombat burrows") == []


def test_japanese_work_is_related_and_a_result_is_quoted(bench):
    task, _ = finished(bench, "調査", result={"summary": "決済の再試行は三回まで"})
    (pointer,) = pointers(bench, "決済を再試行する")
    assert (pointer["task_id"], pointer["says"]) == (task, "決済の再試行は三回まで")


def test_a_long_history_costs_no_more_and_an_old_rare_match_still_wins(tmp_path):
    costs = []
    for size in (200, 10_000):
        bench = Bench(tmp_path / str(size))
        bench.skip_fsync()
        old, _ = finished(bench, "Rotate the webhook signing secret")
        fill(bench, size, "review", "done", 0)
        bench.sql(
            "UPDATE tasks SET title = iif(seq % 5, 'Update module', 'Rotate logs') WHERE seq > 1"
        )
        bench.do(search_index.add_missing)
        task = bench.task(bench.add(title="Update the module to rotate its webhook secret"))
        assert bench.do(related.pointers, task)[0]["task_id"] == old
        costs.append(steps(bench, lambda b=bench, t=task: b.do(related.pointers, t)))
    assert costs[1] < costs[0] * 1.5, costs
