import time

import pytest

from pdx.config.load import effective
from pdx.harness import registry, run_facts, sessions
from pdx.harness.protocol import Usage
from pdx.harness.usage import spending
from pdx.store.supervision import launches
from pdx.system.files import private_dir
from tests.support.cli import InProcess
from tests.support.harness.sessions import a_run, append, claude, pi
from tests.support.recorded_box import RecordedBox


class Session:
    """A run that has just begun on a transcript."""

    def __init__(self, box, kind, name="run_a", resumes=None):
        self.log = box.root / "session.jsonl"
        self.run, self.files = a_run(kind, self.log, id=name), box.paths.run_files(name)
        private_dir(self.files.dir)
        sessions.begin(self.files, str(self.log), resumes and resumes.files)

    def usage(self):
        return registry.harness(self.run.harness_kind).usage(self.run, self.files)


def claude_reply(id, output=10):
    usage = {"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 7}
    return claude("assistant", "Hi", id=id, model="opus", usage=usage)


def pi_reply(id, cost=0.25):
    usage = {"input": 100, "output": 10, "cacheRead": 7, "cost": {"total": cost}}
    return pi("assistant", "Hi", responseId=id, model="opus", usage=usage)


def total(usd):
    return {"type": "cost-state", "totalCostUSD": usd}


def test_a_response_logged_as_three_blocks_counts_once_however_the_reads_fall(box):
    session = Session(box, "claude")
    for output in (1, 10, 10):
        append(session.log, claude_reply("msg_1", output))
        session.usage()

    once = Usage(100, 10, 7, 0, None, "opus", 1)
    assert session.usage() == once
    run_facts.clear(session.files, "tally")
    assert session.usage() == once


def test_a_second_call_does_not_read_again_what_it_has_counted(box):
    session = Session(box, "pi")
    append(session.log, pi_reply("a"))
    session.usage()
    session.log.write_bytes(b" " * session.log.stat().st_size)
    append(session.log, pi_reply("b"))

    assert session.usage() == Usage(200, 20, 14, 0, 0.5, "opus", 2)


@pytest.mark.parametrize("kind", ["claude", "pi", "command"])
def test_nothing_reported_is_unknown_and_not_zero(box, kind):
    spent = Session(box, kind).usage()
    assert (spent.tokens, spent.cost_usd, spent.model) == (None, None, None)


def test_a_model_with_no_price_has_tokens_and_no_cost(box):
    session = Session(box, "pi")
    append(session.log, pi_reply("a", cost=0))
    assert (session.usage().tokens, session.usage().cost_usd) == (117, None)


def test_each_run_of_a_resumed_session_pays_for_its_own_part(box):
    first = Session(box, "claude")
    append(first.log, claude_reply("a"), claude_reply("b"), total(2.0))
    second = Session(box, "claude", "run_b", resumes=first)
    append(first.log, claude_reply("c"))
    assert (second.usage().responses, second.usage().cost_usd) == (1, None)
    append(first.log, total(2.5))

    assert (first.usage().responses, first.usage().cost_usd) == (2, 2.0)
    assert (second.usage().responses, second.usage().cost_usd) == (1, 0.5)


def test_claudes_cost_is_known_mid_run_from_its_budget_or_its_status_line(box):
    session = Session(box, "claude")
    budget = {"type": "attachment", "attachment": {"type": "budget_usd", "used": 0.5}}
    append(session.log, claude_reply("a"), budget)
    assert session.usage().cost_usd == 0.5

    run_facts.write(session.files, "costs", {str(session.log): 0.75})
    assert session.usage().cost_usd == 0.75


def test_subagents_and_compaction_are_part_of_the_run(box):
    session = Session(box, "claude")
    append(session.log, claude_reply("a"))
    helper = {**claude_reply("b"), "isSidechain": True}
    helper["message"]["model"] = "haiku"
    append(box.root / "session" / "subagents" / "agent-1.jsonl", helper)
    assert (session.usage().responses, session.usage().model) == (2, "opus")

    other = Session(box, "pi", "run_b")
    append(other.log, {"type": "compaction", "id": "c", "usage": pi_reply("a")["message"]["usage"]})
    assert other.usage().cost_usd == 0.25


@pytest.mark.parametrize(("kind", "reply"), [("claude", claude_reply), ("pi", pi_reply)])
def test_a_bad_line_costs_that_line_and_half_a_line_waits(box, kind, reply):
    session = Session(box, kind)
    nonsense = {"input_tokens": "many", "input": float("nan"), "output": -5, "cost": []}
    append(session.log, "[1]\n", claude("assistant", 5, usage=nonsense), reply("a"), '{"type": "as')

    assert session.usage().tokens == 117


def test_pdx_cost_counts_a_response_of_three_blocks_once_after_a_restart_too(box):
    recorded = RecordedBox(box.paths.data)
    recorded.clock.now = time.time()
    recorded.add()
    session = Session(box, "claude", recorded.start("triage")[0])
    for _ in range(3):
        append(session.log, claude_reply("msg_1"))

    # Each is a new process's reading. The second has lost its place in the transcript too.
    for _ in range(2):
        launch = recorded.do(launches.get, session.run.id)
        recorded.do(spending.account, effective(box.paths), launch, session.usage())
        run_facts.clear(session.files, "tally")
        assert InProcess(box).json("pdx", "cost", "--json")["total"]["tokens"] == 117
