import pytest

ROLES = ("pandora", "envy", "toil", "greed", "war")
OWN_ROLE = '[agents.sloth]\nclaims = ["audit"]\nprompt = "sloth.md"\n'


def models(user):
    return {role: user.agent(role).harness.model for role in ROLES}


def test_one_line_puts_envy_and_toil_on_a_cheaper_model(user):
    user.load('models.light = "haiku"')
    assert models(user) == dict.fromkeys(ROLES) | {"envy": "haiku", "toil": "haiku"}
    source = user.agent("toil").provenance["values"]["harness.model"]["source"]
    assert "models.light" in source


def test_a_tier_outranks_the_top_level_and_gives_way_to_a_role_or_a_rule(user, tmp_path):
    user.load(
        'models.light = "haiku"\nharness.model = "opus"\n'
        '[agents.envy]\nharness.model = "own"\n[agents.greed]\ntier = "light"\n'
        '[[rules]]\nscope_kind = "repo"\nagents.toil.harness.model = "ruled"\n'
    )
    assert list(models(user).values()) == ["opus", "own", "haiku", "haiku", "opus"]
    assert user.agent("toil", tmp_path).harness.model == "ruled"


def test_a_role_of_ones_own_is_standard_and_has_every_tool(user):
    user.write("sloth.md", "Audit.")
    user.load(f'models.standard = "sonnet"\n{OWN_ROLE}')
    choice = user.agent("sloth").harness
    assert (choice.model, choice.trimmed) == ("sonnet", False)


def test_extra_tools_add_to_what_each_role_has(user):
    user.load('harness.extra_tools = ["web"]\n[agents.toil.harness]\nextra_tools.add = ["all"]')
    assert set(user.agent("envy").harness.toolsets) == {"web"}
    assert set(user.agent("war").harness.toolsets) == {"edit", "web"}
    assert [role for role in ROLES if not user.agent(role).harness.trimmed] == ["toil"]


def test_commands_are_chosen_in_layers(user):
    user.load('commands = ["pdx run list"]\nagents.war.commands.add = ["pithos search"]')
    assert user.agent("war").commands == ("pdx run list", "pithos search")
    assert user.agent("toil").commands == ("pdx run list",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('harness.extra_tools = ["WebFetch"]', "no toolset. Choose from edit, web"),
        ('commands = ["pithos serch"]', "no command. Did you mean 'pithos search'"),
        ('commands = ["pithos task"]', "no command"),
        ('models.cheap = "haiku"', "models.cheap"),
        ('models.light = ""', "cannot be empty"),
        ('agents.war.tier = "cheap"', "light"),
    ],
)
def test_a_mistake_is_named(user, text, words):
    assert words in user.refusal(text)
