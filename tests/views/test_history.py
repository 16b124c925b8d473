import pytest

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, repair, supersede
from pdx.store.graph import artifacts
from pdx.store.searching import chain_summaries
from pdx.views import history
from pdx.views.markdown.history import page
from tests.store.test_cost import fill, steps
from tests.support.store import StoreDriver


@pytest.fixture
def driver(tmp_path):
    return StoreDriver(tmp_path)


def test_a_chain_is_summarised_when_it_finishes_and_again_after_it_reopens(driver):
    root = driver.add(title="Move\nsessions")
    grant = driver.claim()
    decision = driver.do(artifacts.add, *grant, "decision", "Use Redis", "Because.")
    step = driver.add("design", by=grant[0])
    driver.do(claims.complete, *grant, {"summary": "Planned"})
    assert driver.do(chain_summaries.of, root) is None

    driver.do(claims.complete, *driver.claim("design"), {"summary": "Moved"})
    first = driver.do(chain_summaries.of, root)
    assert (first.title, first.outcome, first.tasks) == ("Move sessions", "done", 2)
    assert first.text == "Decided: Use Redis\nResult: Planned\nResult: Moved"

    driver.add(after=[step])
    assert driver.do(chain_summaries.of, root).outcome == "reopened"
    driver.fail(reason="No Redis here")
    driver.finish("escalate")
    again = driver.do(chain_summaries.of, root)
    assert (again.number, again.outcome, again.tasks) == (first.number, "failed", 4)
    assert "Failed: No Redis here" in again.text
    for name in ("1", step):
        assert decision.id in page(driver.do(history.zoom, name, 0))


def test_a_replaced_task_does_not_decide_the_outcome(driver):
    root = driver.add()
    given = {"reason": "Wrong", "body": "Right", "origin": "person"}
    driver.do(supersede.supersede, run_id=SYSTEM_RUN, task_id=root, **given)
    driver.finish()
    dropped = driver.do(repair.cancel, SYSTEM_RUN, driver.add(), "Not wanted").id
    outcomes = [driver.do(chain_summaries.of, chain).outcome for chain in (root, dropped)]
    assert outcomes == ["done", "cancelled"]


def with_chains(folder, count):
    driver = StoreDriver(folder)
    fill(driver, count, "design", "done", 0)
    driver.sql("UPDATE tasks SET title = printf('%d %.500c', seq, 'x')")
    driver.do(chain_summaries.add_missing)
    driver.sql("UPDATE chain_summaries SET text = ?", "\n".join(["y" * 176] * 4))
    return driver


@pytest.mark.parametrize("count", [1, 9, 41, 500])
def test_zooming_reaches_every_chain_once(tmp_path, count):
    driver = with_chains(tmp_path, count)
    pending, reached = [driver.do(history.overview)], []
    for level in pending:
        reached += [chain["number"] for chain in level["chains"]]
        pending += [driver.do(history.zoom, each["range"], 0) for each in level["stretches"]]
    assert sorted(reached) == list(range(1, count + 1))


def test_the_overview_has_a_fixed_size_and_cost(tmp_path):
    costs = []
    for count in (4_000, 16_000):
        driver = with_chains(tmp_path / str(count), count)
        assert len(page(driver.do(history.overview))) < 5_000
        costs.append(steps(driver, lambda driver=driver: driver.do(history.overview)))
    assert costs[1] < costs[0] * 1.2


@pytest.mark.parametrize(("what", "error"), [("9-2", Invalid), ("0", NotFound), ("4-9", NotFound)])
def test_a_range_that_names_nothing_is_refused(tmp_path, what, error):
    with pytest.raises(error):
        with_chains(tmp_path, 3).do(history.zoom, what, 0)
