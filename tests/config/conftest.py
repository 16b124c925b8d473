import pytest

from pdx.config.load import load
from pdx.domain.errors import ConfigError
from pdx.domain.records import GLOBAL, Scope


class UserDir:
    """A box's config, read in this process."""

    def __init__(self, box):
        self.box = box
        self.paths = box.paths
        self.write = box.write_config

    def load(self, agents=None):
        if agents is not None:
            self.write("agents.toml", agents)
        return load(self.paths)

    def agent(self, role="war", path=None, kind="repo", parent=None):
        scope = Scope(GLOBAL, "global")
        if path is not None:
            scope = Scope(f"{kind}:{path}", kind, str(path), parent and str(parent))
        return self.load().agent(role, scope, path or self.paths.data)

    def refusal(self, text=None, name="agents.toml"):
        if text is not None:
            self.write(name, text)
        with pytest.raises(ConfigError) as refused:
            self.load()
        return refused.value.message


@pytest.fixture
def user(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    return UserDir(box)
