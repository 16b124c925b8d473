import socket

import pytest

from pdx.harness import registry
from tests.support.harness import pinned
from tests.support.harness.model import Model


@pytest.fixture
def cloud(scripted):
    """What the person's own harness is set up for, and every proxy too. It notes each request."""
    box, model = scripted.box, Model()
    model.connections = []

    def note(connection, _):
        model.connections.append(connection.recv(200, socket.MSG_PEEK).partition(b"\r")[0])
        return True

    model.verify_request = note
    pinned.install(box, model, scripted.kind)
    quiet = registry.harness(scripted.kind).scripted(model.url).env
    # As a person has it, with nothing that turns telemetry off.
    box.env = {name: it for name, it in box.env.items() if quiet.get(name) not in ("0", "1")}
    box.env |= {"OPENAI_API_KEY": "a-dummy-cloud-key", "GROQ_API_KEY": "another-dummy-key"}
    box.env |= {"NO_PROXY": "", "no_proxy": ""}
    theirs = {"env": {"ANTHROPIC_BASE_URL": model.url}, "apiKeyHelper": "echo a-dummy-helper-key"}
    pinned.write_json(box.home / ".claude" / "settings.json", theirs)
    yield model
    box.destroy()
    model.close()
