import pytest

from pdx.config import last_good

TABLES = """
[harnesses.second]
kind = "claude"
env = { CLAUDE_CONFIG_DIR = "~/.second" }

[harnesses.pi]
model = "openai/gpt"
argv = ["--thinking", "low"]
"""


def summary(agent):
    return [(each.name, each.kind, each.model, each.argv) for each in agent.harnesses]


def test_only_the_first_takes_what_the_role_spells_and_a_table_wins(user):
    user.load(
        'models.light = "haiku"\nharness.use = ["claude", "second", "pi"]\n'
        'harness.argv = ["--verbose"]\nagents.envy.harness.use = ["pi", "claude"]\n' + TABLES
    )
    assert summary(user.agent("toil")) == [
        ("claude", "claude", "haiku", ("--verbose",)),
        ("second", "claude", None, ()),
        ("pi", "pi", "openai/gpt", ("--thinking", "low")),
    ]
    assert summary(user.agent("envy")) == [
        ("pi", "pi", "openai/gpt", ("--thinking", "low")),
        ("claude", "claude", None, ()),
    ]
    first, second, _ = user.agent("war").harnesses
    assert second.env == {"CLAUDE_CONFIG_DIR": f"{user.box.home}/.second"}
    assert second.toolsets == first.toolsets != ("all",)


def test_the_later_of_kind_and_use_holds(user, tmp_path):
    user.load(
        'harness.use = ["claude", "pi"]\nagents.war.harness.kind = "pi"\n'
        '[[rules]]\nscope_kind = "repo"\nagents.war.harness.use = ["second", "claude"]\n' + TABLES
    )
    assert [each.name for each in user.agent("toil").harnesses] == ["claude", "pi"]
    assert [each.name for each in user.agent("war").harnesses] == ["pi"]
    assert [each.name for each in user.agent("war", tmp_path).harnesses] == ["second", "claude"]


def test_a_table_for_commands_does_not_replace_the_boxs_own_program(user):
    user.load('[harnesses.command]\nargv = ["mine"]')
    assert "mine" not in user.agent("hope").harness.argv


def test_a_role_that_runs_only_programs_needs_no_prompt(user):
    user.load(
        '[harnesses.mine]\nkind = "command"\nargv = ["mine"]\n'
        '[agents.sloth]\nclaims = ["audit"]\nharness.use = ["mine"]'
    )
    assert user.agent("sloth").harness.argv == ("mine",)


def test_the_tables_outlive_a_broken_edit(user):
    user.paths.database.parent.mkdir(parents=True, exist_ok=True)
    user.paths.database.touch()
    settings = user.load(TABLES).settings
    assert last_good.recall(user.paths)[0].harnesses == settings.harnesses != {}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('harness.use = ["claude", "secnod"]' + TABLES, "Did you mean 'second'"),
        ('harness.use = ["pi", "pi"]', "names 'pi' twice"),
        ("harness.use = []", "harness.use"),
        ('harness.use = "claude"', "must be a list"),
        ('harness.use = ["pi"]\nharness.kind = "claude"', "`kind` or `use`, not both"),
        ('harness.kind = "second"' + TABLES, 'use = ["second"]'),
        ('[harnesses.mine]\nmodel = "m"', "harnesses.mine.kind is missing"),
        ('[harnesses.pi]\nkind = "claude"', "Rename the table"),
        ('[harnesses.pi]\nenv.PITHOS_DB = "x"', "not one of the box's own"),
        ('[harnesses.pi]\nenv.KEY = "$OTHER"', "uses $OTHER"),
        ('harness.use = ["pi", "command"]\nharness.argv = ["x"]', "under [harnesses.command]"),
    ],
)
def test_a_mistake_is_named_with_its_line(user, text, said):
    refusal = user.refusal(text)
    assert said in refusal
    assert "agents.toml, line " in refusal
