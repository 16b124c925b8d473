"""Which harnesses Doubt has when config gives her none."""

from pathlib import Path

from pdx.config.load import load
from pdx.domain.records import Scope
from pdx.harness import choosing


def test_she_has_all_that_are_installed_or_named_unless_config_says(box):
    for program in ("claude", "pi"):
        (box.root / program).touch(0o755)
    box.write_config("supervisor.toml", {"landing": {"verify": True}})
    own = {"models": {"standard": "big"}, "harnesses": {"small": {"kind": "pi", "model": "tiny"}}}

    def listed(role, **more):
        box.write_config("agents.toml", own | more)
        config = load(box.paths)
        agent = config.agent(role, Scope("global", "global"), Path("/"))
        found = choosing.listed(config, agent, {"PATH": str(box.root)})
        return [(each.name, each.model) for each in found]

    assert listed("war") == [("claude", "big")]
    assert listed("doubt") == [("claude", "big"), ("pi", None), ("small", "tiny")]
    assert listed("doubt", harness={"kind": "claude"}) == [("claude", "big")]
