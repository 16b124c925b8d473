import sys

import pytest

from pdx.config import last_good
from pdx.config.files import stamps
from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import ConfigError
from tests.support.waiting import wait_until

GOOD = 'policy = ["p"]\npolicies.p.files = ["p.md"]\nmcp_servers.s = {command = "s", args = ["a"]}'
ASK = """
import os, sys
from pdx.config.load import Paths, Scope, effective
config = effective(Paths.from_env(os.environ))
policies = config.agent("war", Scope("global", "global"), config.paths.data).policies
print(policies, config.problem is not None, "pydantic" in sys.modules)
"""


@pytest.fixture
def settled(user):
    """A good config, last read once its files were old enough for their times to count."""
    user.write("p.md", "Policy.")
    user.write("agents.toml", GOOD)
    user.paths.database.touch()
    wait_until(lambda: stamps.unchanged(user.load().seen))
    return user


def in_a_new_process(user):
    return user.box.run(sys.executable, "-c", ASK).stdout.strip()


def test_unchanged_files_are_not_read_again_even_by_a_new_process(settled):
    assert effective(settled.paths) is effective(settled.paths)
    assert last_good.recall(settled.paths)[0] == effective(settled.paths).settings
    assert in_a_new_process(settled) == "('Policy.',) False False"


def test_every_quick_edit_of_the_same_size_is_seen(settled):
    for depth in range(1, 10):
        (settled.paths.user / "supervisor.toml").write_text(f"limits.chain_depth = {depth}")
        config = effective(settled.paths)
        assert config.rules.max_chain_depth == config.section(Limits).chain_depth == depth


def test_a_broken_edit_keeps_the_last_good_config_with_its_policy_text(settled):
    (settled.paths.user / "p.md").unlink()
    assert in_a_new_process(settled) == "('Policy.',) True True"
    assert "p.md, which does not exist" in effective(settled.paths).problem
    settled.write("p.md", "Mended.")
    config = effective(settled.paths)
    assert (config.problem, config.settings.policies["p"].text) == (None, "Mended.")


def test_sources_include_the_file_that_would_mend_a_broken_edit(settled):
    settled.write("agents.toml", GOOD.replace("p.md", "new.md"))
    names = {source.name for source in effective(settled.paths).sources}
    assert names == {"agents.toml", "artifacts.toml", "supervisor.toml", "p.md", "new.md"}


@pytest.mark.parametrize("junk", ["", "[]", '{"stamps": {}, "made_by": "", "settings": {}}'])
def test_a_damaged_copy_is_passed_over(settled, junk):
    last_good.file(settled.paths).write_text(junk)
    assert in_a_new_process(settled) == "('Policy.',) False True"


def test_broken_files_with_no_good_past_are_an_error(user):
    user.write("agents.toml", "[")
    with pytest.raises(ConfigError, match="not valid TOML"):
        effective(user.paths)
