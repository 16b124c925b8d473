"""A confined harness stays logged in, and the person does too, though refresh tokens rotate."""

import threading
from contextlib import closing

import pytest

from tests.support import sandboxes
from tests.support.harness import pinned
from tests.support.harness.model import refuse
from tests.support.harness.subscription import Subscription

pytestmark = [pytest.mark.harness, pytest.mark.sandbox]
EXPIRED = refuse(401, "OAuth token has expired.")


@pytest.fixture
def subscription(scripted, box):
    with closing(Subscription(box.root / "provider")) as provider:
        box.env |= provider.env
        box.env.pop("ANTHROPIC_API_KEY", None)
        if scripted.kind == "pi":
            folder = box.home / ".pi" / "agent"
            model = {"anthropic": {"baseUrl": scripted.model.url}}
            pinned.write_json(folder / "models.json", {"providers": model})
            pinned.write_json(folder / "settings.json", {"defaultProvider": "anthropic"})
        if scripted.kind == "codex":
            url = f"{scripted.model.url}/v1"
            model = {"name": "scripted", "base_url": url, "requires_openai_auth": True}
            pinned.configure_codex(
                box,
                model_providers={"scripted": model},
                chatgpt_base_url=provider.url,
                features={"plugins": False, "apps": False},
            )
            # It keeps to the token that it has read, until the provider refuses that.
            answer = scripted.model.script
            scripted.model.script = lambda request: (
                answer(request) if request.credential.endswith(provider.access_token) else EXPIRED
            )
        yield provider


@pinned.ALSO_ON_THE_OLDEST
def test_two_runs_and_the_person_share_one_login_through_each_renewal(scripted, box, subscription):
    kind, both, used, copies = scripted.kind, threading.Barrier(2, timeout=120), {}, []
    sandboxes.enable(box)
    file = subscription.log_in(box.home, kind, seconds=-60)

    def nears_its_end():
        subscription.log_in(box.home, kind, seconds=30)

    def is_renewed_by_the_person():
        subscription.exchange(subscription.refresh_token)
        subscription.log_in(box.home, kind)

    @scripted.part
    def war(me):
        used[me.run] = [me.request.credential]
        for meanwhile in (nears_its_end, is_renewed_by_the_person):
            if both.wait() == 0:
                meanwhile()
            both.wait()
            yield from me.sh("true")
            used[me.run].append(me.request.credential)
            copies.append((box.paths.run_files(me.run).harness_home / file.name).read_text())
        yield from me.finish()

    scripted.open_without_pandora()
    flags = ("--to", "execute", "--in", scripted.repo, "--worktree")
    for task in [box.add("Work", *flags) for _ in range(2)]:
        scripted.wait_for_task(task)

    tokens = [f"sk-ant-oat01-dummy-access-{each}" for each in (1, 2, 3)]
    assert [[each[-len(tokens[0]) :] for each in run] for run in used.values()] == [tokens, tokens]
    assert (subscription.generation, subscription.reused) == (3, [])
    assert subscription.refresh_token in file.read_text()
    assert [("dummy-access" in each, "dummy-refresh" in each) for each in copies] == 4 * [
        (True, False)
    ]
    for actor in scripted.cast("war"):
        scripted.wait_for_exit(actor)
        copy = box.paths.run_files(actor.run).harness_home / file.name
        scripted.wait(lambda copy=copy: not copy.exists(), "the lent login to go")
    assert box.alerts() == []


def test_an_idle_session_is_woken_with_a_fresh_token(scripted, box, subscription):
    sandboxes.enable(box, roles=["pandora"])
    subscription.log_in(box.home, scripted.kind)
    pandora = scripted.open()
    subscription.log_in(box.home, scripted.kind, seconds=-60)

    box.run("pdx", "tell", "pandora", "Good morning")

    scripted.wait(lambda: pandora.heard, "the message")
    assert pandora.requests[0].credential.endswith(subscription.access_token)
    assert subscription.generation == 1


def test_a_login_that_the_provider_has_revoked_pauses_the_harness(scripted, box, subscription):
    sandboxes.enable(box)
    subscription.log_in(box.home, scripted.kind, seconds=-60)
    subscription.generation += 1
    box.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    scripted.model.script = lambda request: EXPIRED

    scripted.open_without_pandora()
    task = scripted.execute()

    (alert,) = scripted.wait(box.alerts, "the alert")
    assert alert["kind"] == "login_failure"
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
