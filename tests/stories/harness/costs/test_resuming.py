"""A retry carries on in the earlier conversation where that costs less."""

from pathlib import Path

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import refuse, say, shell

pytestmark = pytest.mark.harness
LIMITED = refuse(429, "Slow down.", {"x-should-retry": "false"})


@pytest.fixture(autouse=True)
def priced(scripted):
    scripted.configure()


def limited_once(scripted, box, first=lambda me: me.sh("echo wombat$((6 * 7))")):
    """Returns the task and its first run, once the provider's limit has ended that run."""

    @scripted.part
    def war(me):
        if len(scripted.cast("war")) == 1:
            yield from first(me)
            while True:
                yield LIMITED
        yield from me.sh("echo again")
        yield from me.finish()

    scripted.open()
    task = scripted.execute()
    scripted.wait(lambda: box.alerts("usage_limit"), "the pause")
    return task, scripted.cast("war")[0]


def remembers(actor):
    """Whether its first request has earlier replies, and not only a quotation of them."""
    return actor.requests[0].turn > 0


def assert_each_paid_for_itself(scripted, box, responses):
    for actor, count in zip(scripted.cast("war"), responses, strict=True):
        scripted.wait_for_exit(actor)
        (row,) = box.sql("SELECT cost_usd FROM spending WHERE run_id = ?", actor.run)
        assert row["cost_usd"] == pytest.approx(count * scripted.price)
        assert scripted.usage(actor).responses == count


@pinned.ALSO_ON_THE_OLDEST
def test_after_a_limit_it_resumes_and_each_run_pays_for_its_own_part(scripted, box):
    task, _ = limited_once(scripted, box)
    box.run("pdx", "resume")

    assert scripted.wait_for_task(task)["attempts"] == 1
    second = scripted.cast("war")[1]
    assert remembers(second)
    scripted.wait_for_exit(second)
    assert_each_paid_for_itself(scripted, box, [1, len(second.requests)])


def test_after_a_pause_it_resumes(scripted, box):
    @scripted.part
    def war(me):
        if len(scripted.cast("war")) == 1:
            yield from me.sh("echo wombat")
            box.run("pdx", "pause")
            yield from me.sh("echo never")
        yield from me.finish()

    scripted.open()
    task = scripted.execute()
    (first,) = scripted.wait(lambda: scripted.cast("war"), "War")
    scripted.wait_for_exit(first)
    box.run("pdx", "resume")

    assert scripted.wait_for_task(task)["attempts"] == 1
    second = scripted.cast("war")[1]
    assert remembers(second)
    scripted.wait_for_exit(second)
    assert_each_paid_for_itself(scripted, box, [2, len(second.requests)])


def test_a_mend_goes_on_from_the_conversation_that_made_the_change(scripted, box):
    landing = {"check": ["test", "!", "-e", "broken"], "mend": 1}
    scripted.configure(landing=landing)

    @scripted.part
    def war(me):
        change = "git rm -q broken" if "Mend" in me.task["title"] else "touch broken good"
        yield from me.sh(f"{change} && git add . && git commit -qm Change")
        yield from me.finish()

    scripted.open()
    box.add("Change it", "--to", "execute", "--in", scripted.repo, "--worktree", "--land")
    scripted.wait(lambda: (scripted.repo / "good").exists(), "the landing")

    assert [remembers(each) for each in scripted.cast("war")] == [False, True]
    assert_each_paid_for_itself(scripted, box, [len(a.requests) for a in scripted.cast("war")])


def test_a_long_conversation_starts_cold(scripted, box):
    def ramble(me):
        yield shell("true", saying="wombat " * 70_000)

    task, _ = limited_once(scripted, box, ramble)
    box.run("pdx", "resume")

    scripted.wait_for_task(task)
    assert [remembers(each) for each in scripted.cast("war")] == [False, False]


def test_a_lost_transcript_starts_cold(scripted, box):
    task, first = limited_once(scripted, box)
    (run,) = box.sql("SELECT session_log_path FROM runs WHERE id = ?", first.run)
    Path(run["session_log_path"]).unlink()
    box.run("pdx", "resume")

    scripted.wait_for_task(task)
    assert len(scripted.events("task.reclaimed")) == 1
    assert not remembers(scripted.cast("war")[1])


def test_a_resume_that_fails_costs_no_attempt_and_the_next_run_starts_cold(scripted, box):
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.1}})
    task, first = limited_once(scripted, box)
    (run,) = box.sql("SELECT session_id FROM runs WHERE id = ?", first.run)
    # Codex is told which conversation by a file, and not in its arguments.
    asked = '$* $(cat "${PDX_PROMPT_FILE%/*}/plan.json" 2>/dev/null)'
    pinned.wrap(box, scripted.kind, f'case "{asked}" in *{run["session_id"]}*) exit 1;; esac')
    box.run("pdx", "resume")

    assert scripted.wait_for_task(task)["attempts"] == 1
    rows = box.sql("SELECT resumes_run_id FROM launches WHERE for_task_id = ? ORDER BY rowid", task)
    assert [row["resumes_run_id"] for row in rows] == [None, first.run, None]
    assert not remembers(scripted.cast("war")[-1])
    sql = """SELECT 1 FROM spending JOIN launches USING (run_id)
             WHERE resumes_run_id = ? AND (cost_usd > 0 OR input_tokens > 0)"""
    assert box.sql(sql, first.run) == []


def test_a_resumed_run_gets_all_that_is_left_of_the_budget(scripted, box):
    """The first run spends more than is left after it, which must not count twice."""
    scripted.configure(budgets={"chain_usd": 9.5 * scripted.price})

    def works(me):
        for _ in range(5):
            yield from me.sh("true")

    task, _ = limited_once(scripted, box, works)
    box.run("pdx", "resume")

    scripted.wait_for_task(task)
    assert [remembers(each) for each in scripted.cast("war")] == [False, True]


def test_a_run_that_stopped_with_its_task_unfinished_is_not_resumed(scripted, box):
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.1}})

    @scripted.part
    def war(me):
        while len(scripted.cast("war")) == 1:
            yield say("I give up.")
        yield from me.finish()

    scripted.open()

    scripted.wait_for_task(scripted.execute())
    assert [remembers(each) for each in scripted.cast("war")] == [False, False]
