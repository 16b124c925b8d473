"""One conversation that is stopped by its budget on a host, and moves between two machines."""

import pytest

from tests.support.harness.model import INPUT_TOKENS, OUTPUT_TOKENS, say
from tests.support.hosts.nearby import Nearby
from tests.support.skills.loading import load

pytestmark = pytest.mark.harness


def test_a_budget_a_retry_a_promotion_to_here_and_a_demotion_to_there(scripted, box):
    budget = 3 * (INPUT_TOKENS + OUTPUT_TOKENS)
    box.write_config("supervisor.toml", {"budgets": {"run_tokens": budget}})
    box.write_config(
        "skills/counting/SKILL.md", "---\nname: counting\ndescription: To abacus.\n---\n"
    )
    box.write_config("agents.toml", {"agents": {"war": {"skills": {"add": ["counting"]}}}})
    homes = []

    @scripted.part
    def war(me):
        earlier = scripted.cast("war")[:-1]
        assert "To abacus." in me.request.system + me.request.conversation
        assert all(f"{each.run} is in" in me.request.conversation for each in earlier)
        homes.append(
            (yield from me.sh('echo "$PITHOS_RUN_ID is in $HOME"; echo >>draft')).split()[3]
        )
        if not earlier:
            yield load(me, "counting")
        while not earlier:
            yield from me.sh("true")
        if len(earlier) == 1:
            yield from me.sh("sleep 4321")
        elif len(earlier) == 2:
            yield say("What now?")
        else:
            yield from me.sh("git add draft && git commit -qm Draft && pithos task complete")

    with Nearby(box).configure(repos=[str(scripted.repo)]) as far:
        far.install(scripted.model, scripted.kind)
        scripted.open_without_pandora()
        task = box.add("Do it", "--to", "execute", "--in", scripted.repo, "--land")
        assert scripted.wait(box.alerts, "the alert")[0]["kind"] == "budget"
        scripted.wait_for_exit(scripted.cast("war")[0])
        assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
        # A harness may log a response only after the gate has been asked about its call.
        assert budget <= scripted.usage(scripted.cast("war")[0]).tokens < 2 * budget

        box.run("pdx", "budget", "raise", "run_tokens", 100 * budget)
        scripted.wait(lambda: len(homes) == 2, "the retry")
        here = box.json("pdx", "promote", scripted.cast("war")[1].run, "--json")["run"]
        scripted.wait(lambda: "What now?" in box.screen(here["tmux_session"]), "the session here")
        box.run("pdx", "demote", here["id"])
        scripted.wait((scripted.repo / "draft").exists, "the landing")
        assert homes == [str(each.home) for each in (far, far, box, far)]
        assert (scripted.repo / "draft").read_text() == "\n" * 4
        uses = box.json("pdx", "skill", "show", "counting", "--json")["skill"]["uses"]
        assert (uses["used"], uses["given"]) == (1, 4)
        assert not list(box.paths.runs.glob("*/harness-home/*.json"))
