"""With two harnesses installed and none in config, Doubt takes the one that War did not."""

import json

import pytest

from tests.support.harness import pinned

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
