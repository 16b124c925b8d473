"""Which boxes have Doubt."""

from pathlib import Path

import pytest

from pdx.config.load import load
from pdx.domain.errors import ConfigError
from pdx.domain.records import Scope

PROGRAM = {"harness": {"kind": "command", "argv": ["true"]}}


def test_a_box_that_does_not_ask_for_her_has_neither_her_nor_her_capability(box):
    rules = load(box.paths).rules
    assert ("doubt" in rules.roles, "verify" in rules.capabilities) == (False, False)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("supervisor.toml", {"landing": {"repos": {"~/shop": {"verify": True}}}}),
        ("supervisor.toml", {"sandbox": {"roles": ["doubt"]}}),
        ("agents.toml", {"agents": {"doubt": {"harness": {"extra_tools": ["edit"]}}}}),
        ("agents.toml", {"rules": [{"agents": {"doubt": PROGRAM}}]}),
    ],
)
def test_she_comes_with_the_setting_or_with_any_mention_and_never_edits(box, file, content):
    box.write_config(file, content)
    agent = load(box.paths).agent("doubt", Scope("global", "global"), Path("/"))
    assert (agent.role.claims, agent.role.mode, agent.edits) == (("verify",), "afk", False)


@pytest.mark.parametrize(
    ("name", "claim", "what"), [("doubt", "audit", "role"), ("qa", "verify", "capability")]
)
def test_a_role_of_ones_own_keeps_her_name_or_her_capability(box, name, claim, what):
    own = {"agents": {name: {"claims": [claim], **PROGRAM}}}
    box.write_config("agents.toml", own | {"capabilities": {claim: {"scopes": ["global"]}}})
    config = load(box.paths)
    assert [role.name for role in config.rules.claimants(claim)] == [name]
    assert not any(role.verifies for role in config.rules.roles.values())
    assert config.agent(name, Scope("global", "global"), Path("/")).edits

    box.write_config("supervisor.toml", {"landing": {"verify": True}})
    with pytest.raises(ConfigError, match=f"Give your {what} another name"):
        load(box.paths)
