"""Local harnesses on a scripted server, which shows what they send."""

import json

import pytest

from pdx.harness import registry
from tests.support.harness import pinned
from tests.support.harness.llama import table
from tests.support.harness.model import refuse, say
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness
TOO_LONG = "request (9000 tokens) exceeds the available context size (8192 tokens)"


def on_a_laptop(box, laptop, **more):
    agents = {"harness": {"use": ["laptop"]}, "harnesses": {"laptop": laptop}, **more}
    box.write_config("agents.toml", agents)


def test_pandora_talks_only_to_her_server_and_sends_it_no_cloud_key(scripted, cloud, kind):
    on_a_laptop(scripted.box, table(scripted.model.url, kind, model="qwen"))

    @scripted.part
    def pandora(me):
        yield say("Hello.")

    (request,) = scripted.open().requests
    assert (request.body["model"], request.credential.removeprefix("Bearer ")) == ("qwen", "none")
    # Many a chat template refuses one that is not the first message.
    assert "system" not in [each["role"] for each in request.body["messages"]]
    # No setting keeps Codex's terminal from fetching its public tip of the day.
    tip = {b"CONNECT raw.githubusercontent.com:443 HTTP/1.1"} if kind == "codex" else set()
    assert (set(cloud.connections) - tip, scripted.model.asides) == (set(), [])


def test_a_first_request_that_is_too_long_after_all_spends_no_attempt(scripted, kind):
    box = scripted.box
    on_a_laptop(box, table(scripted.model.url, kind))
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 600}})
    script, scripted.model.script = scripted.model.script, lambda _: refuse(400, TOO_LONG)
    scripted.open_without_pandora()
    task = box.add("Look into it", "--to", "triage")
    (alert,) = scripted.wait(box.alerts, "an alert")
    assert alert["title"] == "The prompt of toil does not fit on laptop"
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)

    scripted.model.script, scripted.parts["toil"] = script, just_complete
    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1


@pytest.mark.parametrize(
    "toolsets",
    [
        ["edit", "web"],
        *(pytest.param([each], marks=pytest.mark.variant) for each in ("web", "subagents", "all")),
    ],
    ids="+".join,
)
def test_a_harness_takes_as_much_of_the_context_as_it_declares(scripted, kind, toolsets):
    """When a new version fails this, put the measured sizes in its declaration."""
    box, sizes = scripted.box, registry.declaration(kind).local
    toil = {"toil": {"harness": {"extra_tools": {"add": toolsets}}}}
    on_a_laptop(box, table(scripted.model.url, kind), agents=toil)
    scripted.open_without_pandora()
    box.add("Look into it", "--to", "triage")
    toil = scripted.wait(lambda: scripted.cast("toil"), "Toil")[0]
    request = scripted.wait(lambda: toil.requests, "her request")[0]

    files = box.paths.run_files(toil.run)
    whole = request.system + request.conversation + json.dumps(request.body["tools"])
    ours = files.prompt.read_text() + files.first_message.read_text()
    added = sum(dict(sizes.toolset_bytes).get(each, 0) for each in toolsets)
    declared = sizes.prompt_bytes + sizes.tool_bytes + added
    assert len(whole) - len(ours) == pytest.approx(declared, rel=0.15)


@pytest.mark.parametrize("kind", ["pi"])
def test_pi_never_takes_a_cloud_model_for_a_provider_that_is_not_local(scripted, cloud):
    box, file = scripted.box, scripted.box.home / ".pi" / "agent" / "models.json"
    models = json.loads(file.read_text())
    mine = models["providers"]["scripted"] | {"baseUrl": "https://openrouter.ai/api"}
    pinned.write_json(file, {"providers": {"mine": mine}})
    on_a_laptop(box, {"kind": "pi", "local": True, "model": "mine/m1"})
    box.write_config("supervisor.toml", {"supervisor": {"launch_tries": 1}})
    scripted.open_without_pandora()
    task = box.add("Look into it", "--to", "triage")
    (alert,) = scripted.wait(box.alerts, "an alert")
    assert "mine is not a local provider of models.json" in alert["body"]
    assert (cloud.connections, box.task(task)["attempts"]) == ([], 0)


@pytest.mark.variant
@pytest.mark.parametrize("kind", ["pi"])
def test_a_person_cannot_switch_a_local_pi_to_their_cloud(scripted, cloud):
    box = scripted.box
    on_a_laptop(box, table(scripted.model.url))
    her = scripted.open()
    scripted.ask("/model scripted/m1")
    # An Enter may only close the list of completions.
    scripted.wait(lambda: "it stays on" in box.screen() or scripted.type("Enter"), "the refusal")
    scripted.ask("Where are you?")
    scripted.wait(lambda: her.requests, "her request")
    assert cloud.connections == []
