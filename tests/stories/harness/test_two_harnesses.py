"""One harness is refused by its provider, and the other carries on."""

import pytest

from tests.support import fagent
from tests.support.harness import pinned
from tests.support.harness.model import refuse
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness


@pytest.mark.parametrize(
    ("kind", "other", "status", "alert_kind"),
    [("claude", "pi", 429, "usage_limit"), ("pi", "claude", 401, "login_failure")],
)
def test_a_refusal_pauses_only_its_own_harness(scripted, box, kind, other, status, alert_kind):
    pinned.install(box, scripted.model, other)
    roles = {"war": {"harness": {"kind": kind}}, "toil": {"harness": {"kind": other}}}
    box.write_config("agents.toml", {"agents": roles})
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 1800}})
    agents = fagent.install(box, roles=["pandora"])
    scripted.parts["toil"] = just_complete

    @scripted.part
    def war(me):
        yield from me.claim()
        while len(scripted.cast("war")) == 1:
            yield refuse(status, "Refused.", {"x-should-retry": "false"})
        yield from me.finish()

    box.open()
    refused = scripted.execute()
    (alert,) = scripted.wait(box.alerts, "the alert")

    scripted.wait_for_task(box.add("For the other harness"))

    assert alert["kind"] == alert_kind
    assert [row["key"] for row in box.sql("SELECT key FROM pauses")] == [f"harness:{kind}"]
    assert (box.task(refused)["status"], box.task(refused)["attempts"]) == ("queued", 0)
    assert len(box.sql("SELECT 1 FROM runs WHERE agent_kind = 'war'")) == 1
    assert alert["id"] in agents.wait_for("message", role="pandora")["text"]
    box.run("pdx", "resume")
    assert scripted.wait_for_task(refused)["attempts"] == 1
    assert [each["status"] for each in box.alerts()] == ["done"]
