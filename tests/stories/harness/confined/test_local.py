"""A confined run on a local harness reaches its server, and is lent no login."""

import pytest

from pdx.sandbox import record
from tests.support import sandboxes
from tests.support.harness.llama import table
from tests.support.harness.pinned import write_json

pytestmark = [pytest.mark.harness, pytest.mark.sandbox]


def test_it_may_reach_its_server_and_no_provider(scripted, box, kind):
    sandboxes.enable(box)
    box.env.pop("ANTHROPIC_BASE_URL", None)
    account = {"type": "oauth", "access": "a-dummy-login", "accessToken": "a-dummy-login"}
    write_json(box.home / ".claude" / ".credentials.json", {"claudeAiOauth": account})
    write_json(box.home / ".pi" / "agent" / "auth.json", {"anthropic": account})
    write_json(box.home / ".codex" / "auth.json", {"tokens": {"access_token": "a-dummy-login"}})
    (box.home / ".codex" / "config.toml").write_text("")
    harnesses = {"laptop": table(scripted.model.url, kind)}
    box.write_config("agents.toml", {"harness": {"use": ["laptop"]}, "harnesses": harnesses})
    found = {}

    @scripted.part
    def toil(me):
        files = box.paths.run_files(me.run)
        found["hosts"] = record.read(files).hosts
        found["home"] = "".join(each.read_text() for each in files.harness_home.glob("*.json"))
        yield from me.finish()

    scripted.open_without_pandora()
    scripted.wait_for_task(box.add("Look into it", "--to", "triage"))
    assert scripted.model.url.removeprefix("http://") in found["hosts"]
    assert not {"api.anthropic.com", "api.openai.com", "chatgpt.com"} & set(found["hosts"])
    assert "a-dummy-login" not in found["home"]
