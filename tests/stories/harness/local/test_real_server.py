"""A real harness on a real llama.cpp server, beside a cloud that nothing may reach."""

import re

import pytest

from tests.support.harness import pinned
from tests.support.harness.llama import WITHOUT_TOOLS, table, tool_call

pytestmark = pytest.mark.harness
SETTINGS = {"claude": "settings.json", "pi": "pdx.ts", "codex": "plan.json"}
SHELLS = {
    "claude": ("Bash", "command"),
    "pi": ("bash", "command"),
    "codex": ("exec_command", "cmd"),
}


def test_work_waits_for_a_fit_model_and_is_then_done_on_it_for_nothing(
    scripted, cloud, llama, kind
):
    box = scripted.box
    harnesses = {"laptop": table(llama.url, kind)}
    box.write_config("agents.toml", {"harness": {"use": ["laptop"]}, "harnesses": harnesses})
    # Claude's own price for this model would be past these at once.
    budgets = {"run_usd": 0.001, "day_usd": 0.001}
    # So that each try is one that the test asks for.
    box.write_config(
        "supervisor.toml", {"budgets": budgets, "supervisor": {"backoff_seconds": 600}}
    )
    seen = box.root / "variables"
    pinned.wrap(box, kind, f"env > {seen}")
    scripted.open_without_pandora()

    def waiting():
        return [each for each in box.alerts() if each["status"] == "queued"]

    task = box.add("Look into it", "--to", "triage")
    (pause,) = scripted.wait(lambda: box.sql("SELECT * FROM pauses"), "a pause")
    assert pause["reason"].startswith("The server of laptop does not answer")
    assert box.alerts() == []

    llama.serve(template=WITHOUT_TOOLS)
    box.run("pdx", "resume")
    (alert,) = scripted.wait(waiting, "an alert")
    assert alert["title"] == "The model of laptop cannot call tools"
    assert "--chat-template-file" in alert["body"]

    llama.serve(context=2048)
    box.run("pdx", "resume")
    (alert,) = scripted.wait(lambda: box.alerts("holdup"), "an alert about the prompt")
    assert waiting() == [alert]
    assert alert["title"] == "The prompt of toil does not fit on laptop"
    assert box.task(task)["attempts"] == 0
    assert box.sql("SELECT * FROM runs WHERE agent_kind = 'toil'") == []

    shell, argument = SHELLS[kind]
    says = tool_call(shell, **{argument: "pithos task complete --report Done."})
    context = re.search(r"--ctx-size (\d+)", alert["body"])[1]
    llama.serve(context=context, says=says)
    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1
    scripted.wait(lambda: not waiting(), "the alert to end")
    (run,) = box.sql("SELECT * FROM runs WHERE agent_kind = 'toil'")
    gone = "SELECT 1 FROM launches WHERE run_id = ? AND phase = 'gone'"
    scripted.wait(lambda: box.sql(gone, run["id"]), "the run to end")

    assert cloud.connections == []
    assert "PITHOS_RUN_ID" in seen.read_text()
    assert not re.search("_API_KEY=.*dummy", seen.read_text())
    told = (box.paths.run_files(run["id"]).dir / SETTINGS[kind]).read_text()
    assert re.search(rf'(?i)context_?(window|tokens)[": =]+{context}\b', told)
    foreseen = int(re.search(r"about ([\d,]+) tokens", alert["body"])[1].replace(",", ""))
    counted = int(re.search(r"prompt eval time.*?/ *(\d+) tokens", llama.log.read_text())[1])
    assert foreseen == pytest.approx(counted, rel=0.15)
    (spent,) = box.sql("SELECT * FROM spending WHERE run_id = ?", run["id"])
    assert (spent["cost_usd"], spent["input_tokens"] > 0) == (0, True)
