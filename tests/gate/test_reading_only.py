"""Doubt may change nothing. Each line is only classified."""

import pytest

from pdx.config.load import load
from pdx.domain.records import Scope
from pdx.gate.dry_run import decide
from pdx.gate.situation import Situation

CHANGES = (
    "echo x > README.md",
    "sed -i s/a/b/ README.md",
    "git commit -am Fix",
    "git branch -f other HEAD",
    "git checkout main -- README.md",
    "git push origin HEAD:other",
    "rm README.md",
    "make format",
    'echo x > "$UNSET_HERE"/x',
    "pithos task cancel task_a --reason No",
    "pdx task edit task_a --title Other",
)
READS = (
    "git diff HEAD~1 HEAD -- README.md | head -50",
    "git log --oneline 2>/dev/null; git branch; grep -rn total .",
    "git show HEAD:README.md > /tmp/doubt-before.md",
    "pithos task inspect task_a --full",
)


@pytest.fixture
def rule(box):
    allow_all = {"rules": [{"decision": "allow", "command": "*"}]}
    box.write_config("supervisor.toml", {"landing": {"verify": True}, "gate": allow_all})
    config, repo = load(box.paths), str(box.repo())
    return lambda role, line: decide(None, config, role, line, repo).rule


def test_no_rule_of_the_persons_lets_her_write_and_she_may_read(rule):
    assert [line for line in CHANGES if rule("doubt", line) != "read-only"] == []
    assert [line for line in READS if rule("doubt", line) == "read-only"] == []
    assert [line for line in CHANGES if rule("war", line) == "read-only"] == []


def test_a_run_of_hers_still_only_reads_once_verify_is_off(box):
    where = Situation.of(load(box.paths), "doubt", Scope("global", "global"))
    assert where.reads_only
