"""Logins and outages that only Codex has in this form."""

import socket

import pytest

from tests.support.harness import pinned
from tests.support.harness.scripted_box import just_complete

pytestmark = pytest.mark.harness


def provide(box, url, **more):
    provider = {"name": "scripted", "base_url": f"{url}/v1", **more}
    pinned.configure_codex(box, model_providers={"scripted": provider})


def test_with_no_login_the_work_waits_and_a_key_is_used_but_never_saved(scripted, box):
    provide(box, scripted.model.url, requires_openai_auth=True)
    scripted.parts["war"] = just_complete
    scripted.open_without_pandora()
    task = scripted.execute()

    (alert,) = scripted.wait(box.alerts, "the alert")
    assert (alert["kind"], "codex login" in alert["body"]) == ("login_failure", True)
    assert scripted.model.requests == []

    box.close()
    box.env["CODEX_API_KEY"] = "dummy-codex-key"
    box.open()
    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1
    assert scripted.model.requests[0].credential == "Bearer dummy-codex-key"
    assert not (box.home / ".codex" / "auth.json").exists()


def test_a_provider_that_takes_no_connection_is_an_outage_and_no_endless_wait(scripted, box):
    scripted.parts["war"] = just_complete
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        provide(box, url, request_max_retries=0, stream_max_retries=1)
        scripted.open_without_pandora()
        task = scripted.execute()
        (alert,) = scripted.wait(box.alerts, "the alert")

    assert alert["kind"] == "provider_outage"
    provide(box, scripted.model.url)
    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1


def test_broken_settings_are_named_and_no_default_provider_takes_their_place(scripted, box):
    (box.home / ".codex" / "config.toml").write_text("model = [")

    message = box.error("pdx", "open", "--detach")["message"]

    assert "Codex cannot load its settings" in message
    assert "config.toml" in message
