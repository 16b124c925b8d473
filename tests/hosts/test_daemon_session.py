import json
import sys

import pytest

from pdx.domain.errors import Invalid
from pdx.hosts import daemon_session
from pdx.hosts.tmux import Tmux

SECRETS = {"PDX_DISCORD_TOKEN": "a-dummy-token", "PDX_NOTIFY_URLS": "json://a-dummy-url"}
TAKER = (
    "import json; from pdx.system import secrets; "
    "print(json.dumps(secrets.take_from_environment()), file=open('taken', 'w'), flush=True)"
)


def test_secrets_reach_the_daemon_without_touching_the_disk(box, monkeypatch):
    create, on_disk = Tmux.create, []

    def spy(*args, **options):
        on_disk.extend(file.read_bytes() for file in box.root.rglob("*") if file.is_file())
        return create(*args, **options)

    monkeypatch.setattr(Tmux, "create", spy)
    daemon_session.start(box.paths, [sys.executable, "-c", TAKER], box.env | SECRETS)

    taken = box.paths.data / "taken"
    assert json.loads(box.wait(lambda: taken.exists() and taken.read_text())) == SECRETS
    assert any(b"take_from_environment" in content for content in on_disk)
    assert not any(b"a-dummy" in content for content in on_disk)
    assert not (box.paths.data / "daemon.secrets").exists()


def test_a_daemon_that_dies_before_it_takes_them_leaves_nothing(box):
    daemon_session.start(box.paths, ["false"], box.env | SECRETS)
    assert not (box.paths.data / "daemon.secrets").exists()


def test_more_than_a_pipe_holds_is_refused(box):
    with pytest.raises(Invalid, match="urls_file"):
        daemon_session.start(box.paths, ["true"], box.env | {"PDX_NOTIFY_URLS": "x" * 9000})
