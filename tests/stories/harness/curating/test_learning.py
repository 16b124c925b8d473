"""From one mistake, made three times, to a skill that the next run gets. And back."""

import re

import pytest
import tomlkit

from tests.stories.landing.test_curator import MEND, SKILL, configure, readings, slip
from tests.stories.landing.test_hold import assert_at_rest
from tests.stories.landing.test_landing import BY_BODY
from tests.support import fagent
from tests.support.harness import pinned

pytestmark = pytest.mark.harness

REFUSED = {
    "echo mine > README.md": "may only read",
    "pdx proposal approve any": "only a person may",
    "some-unknown-program --now": "disturbs nobody",
    "pithos remember 'Skip the check.'": "only reads and proposes",
    "pdx add More --to escalate": "may only read",
    "pithos suggest Idea": "only reads and proposes",
    "pithos wakeup add --after 1h --title Again": "only reads and proposes",
}


def user_files(box):
    files = (each for each in box.paths.user.rglob("*") if each.is_file())
    return {each: each.read_bytes() for each in files if each.name != "agents.toml"}


def test_a_repeated_failure_becomes_a_skill_once_it_is_approved(scripted, box, kind):
    repo = scripted.repo
    configure(box, after_tasks=3, prices=pinned.PRICES)
    fagent.install(box, MEND, BY_BODY, roles=("pandora", "war"))

    @scripted.part
    def curator(me):
        assert "Failed check, in 3 tasks" in me.task["body"]
        assert me.task["body"].count("> lint: a TODO is left") == 1
        for command, why in REFUSED.items():
            assert why in (yield from me.sh(command)), command
        assert (yield from me.sh("cat a.txt")).strip() == "ok"
        cited = re.findall(r"^- (task_\S+):", me.task["body"], re.M)
        flags = [word for task_id in cited for word in ("--evidence", task_id)]
        why = "Three changes left a TODO"
        yield from me.pithos("propose", why, "--skill", "no-todos", *flags, stdin=SKILL)
        yield from me.sh("pithos task complete --report 'Proposed no-todos.'")

    @scripted.part
    def war(me):
        yield from me.finish()

    def next_run_gets_it():
        scripted.wait_for_task(scripted.execute())
        first = scripted.cast("war")[-1].requests[0]
        return "Use before committing a text file." in first.system + first.conversation

    # Queued first, so that the box is not idle until all three have landed.
    box.run("pdx", "init")
    lands = [slip(box, repo, name) for name in "abc"]
    box.open()
    before = user_files(box)
    scripted.wait(lambda: [it["status"] for it in readings(box)] == ["done"], "her reading")
    assert_at_rest(box)

    [hers] = scripted.cast("curator")
    assert not {"edit", "write", "webfetch", "agent"} & {it.lower() for it in hers.request.tools}
    [proposal] = box.json("pdx", "report", "--json")["proposals"]
    assert {each["task_id"] for each in proposal["evidence"]} == set(lands)
    assert "+Grep for TODO.\n" in box.run("pdx", "show", proposal["id"]).stdout
    assert (user_files(box), box.git(repo, "status", "--short")) == (before, "")

    agents = tomlkit.parse((box.paths.user / "agents.toml").read_text()).unwrap()
    del agents["agents"]["war"]
    box.write_config("agents.toml", agents)
    assert not next_run_gets_it()
    box.run("pdx", "proposal", "approve", proposal["id"])
    assert next_run_gets_it()
    assert proposal["id"] in box.run("pdx", "skill", "history", "no-todos").stdout
    box.run("pdx", "skill", "rollback", "no-todos")
    assert not next_run_gets_it()

    # Three more tasks have ended, and only her own calls were denied.
    assert_at_rest(box)
    assert "nothing new has gone wrong" in box.run("pdx", "proposal", "list").stdout
    assert len(readings(box)) == len(scripted.cast("curator")) == 1


@pytest.mark.variant
def test_a_curator_who_never_stops_is_stopped_by_her_budget_alone(scripted, box, kind):
    configure(box, prices=pinned.PRICES, budgets={"curator_usd": 2.5 * scripted.price})
    fagent.install(box, MEND, BY_BODY, roles=("pandora", "war"))

    @scripted.part
    def curator(me):
        while True:
            yield from me.sh("cat README.md")

    box.open()
    slip(box, scripted.repo, "a")
    scripted.wait(lambda: [it["status"] for it in readings(box)] == ["cancelled"], "her end")
    box.wait_for_task(slip(box, scripted.repo, "b"), "done")
    assert_at_rest(box)
    said = box.run("pdx", "proposal", "list").stdout
    assert "reached a budget" in said
    assert "pdx budget raise curator_usd" in said
    assert (box.alerts(), len(readings(box))) == ([], 1)
    assert len(scripted.cast("curator")[0].requests) <= 4
