"""Doubt takes a harness that War did not, for as long as she has one."""

import json

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import patch, refuse

pytestmark = pytest.mark.harness


@pytest.mark.parametrize("kind", ["claude"])
def test_she_reads_on_the_other_harness_and_the_gate_denies_her_a_write(scripted, box, kind):
    pinned.install(box, scripted.model, "pi")
    box.write_config("agents.toml", "")
    box.write_config("supervisor.toml", {"landing": {"verify": True}})

    @scripted.part
    def war(me):
        yield from me.sh("echo hello > greeting && git add greeting && git commit -qm Greet")
        yield from me.finish()

    @scripted.part
    def doubt(me):
        assert "+hello" in me.task["body"]
        assert (yield from me.sh("cat greeting")).strip() == "hello"
        assert "may only read" in (yield from me.sh("echo bye > greeting"))
        yield from me.sh("pithos task complete --report 'It greets.'")

    scripted.open_without_pandora()
    scripted.execute("Greet")
    [land] = box.sql("SELECT id FROM tasks WHERE capability = 'land'")
    said = json.loads(scripted.wait_for_task(land["id"])["result_json"])["verification"]
    assert said == "Doubt passed it on pi, and the author was on claude."
    assert (scripted.repo / "greeting").read_text() == "hello\n"


@pytest.mark.parametrize("kind", ["claude"])
def test_a_limit_makes_no_author_and_no_verdict_and_she_reads_on_codex(scripted, box, kind):
    pinned.install(box, scripted.model, "codex")
    # Pi is not installed.
    box.write_config("agents.toml", 'harness.use = ["claude", "pi", "codex"]')
    scripted.configure(supervisor={"limit_pause_seconds": 1800}, landing={"verify": True})
    limit = refuse(429, "Slow down.", {"x-should-retry": "false"})

    @scripted.part
    def war(me):
        while len(scripted.cast("war")) == 1:
            yield limit
        yield from me.sh("echo hello > greeting && git add greeting && git commit -qm Greet")
        assert "war (codex) " in box.run("pdx", "status", env={"COLUMNS": "160"}).stdout
        assert box.alerts()[1]["title"] == "pi is not installed"
        box.run("pdx", "resume")
        yield from me.finish()

    @scripted.part
    def doubt(me):
        assert "hello" in (yield from me.sh("cat greeting"))
        while len(scripted.cast("doubt")) == 1:
            yield limit
        assert "may only read" in (yield patch("*** Add File: hers\n+x\n")).results[0]
        yield from me.sh("pithos task complete --report 'It greets.'")

    scripted.open_without_pandora()
    scripted.execute("Greet")
    [land] = box.sql("SELECT id FROM tasks WHERE capability = 'land'")
    scripted.wait_for_task(land["id"])
    [hers] = box.sql("SELECT * FROM tasks WHERE capability = 'verify'")
    result = json.loads(hers["result_json"])
    assert result["authors"] == [{"harness": "codex", "model": None}]
    assert (result["harness"], result["independent"], hers["attempts"]) == ("codex", False, 1)
    assert [each["paused"] for each in scripted.events("run.stood_in")] == ["claude"] * 2
