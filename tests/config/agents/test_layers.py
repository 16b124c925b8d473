import sys

import pytest

from pdx.config.agents.agent import HarnessChoice, McpServer
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.roles import ArtifactRule, Role
from pdx.system import bundle


def test_with_no_files_the_bundled_roles_stand_in_launch_order(user):
    rules = user.load().rules
    assert list(rules.roles) == ["pdx", "pandora", "hope", "envy", "toil", "greed", "war"]
    assert [role.name for role in rules.claimants("execute")] == ["war"]
    assert rules.scope_kinds["execute"] == ("repo", "worktree")
    war = user.agent()
    assert war.harness == HarnessChoice(toolsets=("edit", "web"))
    assert war.instructions == tuple(bundle.read("templates", f) for f in ("war.md", "shared.md"))


def test_a_config_for_the_original_loads_unchanged(user):
    user.write("policies/a.md", "One.\n")
    user.write("policies/b.md", "Two.")
    user.write("supervisor.toml", "[launch_preconditions]\nenforce_repo_root_trunk = false\n")
    user.load("""
        [policies.small-commits]
        files = ["policies/a.md", "policies/b.md"]
        [agents.war.harness]
        kind = "fagent"
        model = "scripted"
        system_prompt_mode = "replace"
        tools.add = ["bash", "read"]
        argv.add = ["~/fagent", "-e", "${PDX_DATA_DIR}/x", "-e", "$PDX_USER_DATA_DIR"]
        [[rules]]
        path_glob = "~/src/shop/**"
        agents.war.policy.add = ["small-commits"]
        [rules.agents.war.harness]
        tools = { remove = ["bash"], add = ["edit", "bash"] }
    """)
    home, paths = user.box.home, user.paths
    war = user.agent(path=home / "src/shop/api")
    argv = (f"{home}/fagent", "-e", f"{paths.data}/x", "-e", str(paths.user))
    assert war.harness == HarnessChoice(
        "fagent", "scripted", "replace", ("read", "edit", "bash"), argv, ("edit", "web")
    )
    assert war.policies == ("One.\n\nTwo.",)
    assert user.agent(path=home / "src/shopping").policies == ()


def test_later_layers_win_and_each_value_knows_its_line(user):
    user.load(
        "[[rules]]\n"
        'agents.war.harness.model = "first rule"\n'
        'agents.war.harness.tools.add = ["c"]\n'
        "[[rules]]\n"
        'agents.war.harness.model = "second rule"\n'
        "[agents.war.harness]\n"
        'model = "role"\n'
        'tools = ["b"]\n'
        "[harness]\n"
        'kind = "pi"\n'
        'tools = ["a"]\n'
    )
    values, file = user.agent().provenance["values"], user.paths.user / "agents.toml"
    assert {key: each for key, each in values.items() if key.startswith("harness.")} == {
        "harness.kind": {"value": "pi", "source": f"{file}, line 10: harness.kind"},
        "harness.model": {
            "value": "second rule",
            "source": f"{file}, line 5: rules[2].agents.war.harness.model",
        },
        "harness.tools": [
            {"value": "b", "source": f"{file}, line 8: agents.war.harness.tools"},
            {"value": "c", "source": f"{file}, line 3: rules[1].agents.war.harness.tools.add"},
        ],
    }
    assert user.agent("toil").harness == HarnessChoice("pi", tools=("a",), toolsets=())


@pytest.mark.parametrize(
    ("test", "place", "matches"),
    [
        ('path = "~/src/a"', "src/a", True),
        ('path = "~/src/a/"', "src/a", True),
        ('path = "../../home/src/./a"', "src/a", True),
        ('path = "~/link/a"', "src/a", True),
        ('path = "~/src/a"', "link/a", True),
        ('path = "~/src/a"', "src/a/b", False),
        ('path_glob = "~/src/*"', "src/a", True),
        ('path_glob = "~/src/*/"', "src/a", True),
        ('path_glob = "~/src/*"', "src/a/b", False),
        ('path_glob = "~/src/**"', "src/a/b", True),
        ('path_glob = "~/src/**"', "src", True),
        ('path_glob = "~/src/**"', "srcs", False),
        ('path_glob = "~/link/**"', "src/a", True),
        ('path_glob = "~/**/b"', "src/a/b", True),
        ('path_glob = "**/b"', "src/a/b", True),
        ('path_glob = "**/b"', "src/ab", False),
        ('path_glob = "~/src/a.?"', "src/abc", False),
        ('scope_kind = "repo"\nagent = "war"', "src", True),
        ('scope_kind = "worktree"\nagent = "war"', "src", False),
        ('scope_kind = "repo"\nagent = "toil"', "src", False),
    ],
)
def test_a_rule_applies_when_all_its_tests_hold(user, test, place, matches):
    (user.box.home / "src/a").mkdir(parents=True)
    (user.box.home / "link").symlink_to("src")
    user.load(f'[[rules]]\n{test}\nagents.war.harness.model = "m"')
    assert (user.agent(path=user.box.home / place).harness.model == "m") is matches


def test_a_worktree_that_the_box_made_keeps_the_rules_of_its_repo(user):
    user.load('[[rules]]\npath = "~/shop"\nagents.war.harness.model = "m"')
    of_shop = {"kind": "worktree", "parent": user.box.home / "shop"}
    assert user.agent(path=user.paths.worktrees / "fix", **of_shop).harness.model == "m"
    assert user.agent(path=user.box.home / "by-hand", **of_shop).harness.model is None


def test_rules_that_clash_only_where_they_overlap_fail_only_there(user):
    rule = '[[rules]]\npath_glob = "{}"\nagents.war.harness.tools.add = ["x"]\n'
    user.load(rule.format("/a/**") + rule.format("**/b"))
    assert user.agent(path="/a/c").harness.tools == ("x",)
    with pytest.raises(ConfigError, match=r"line 6: .* adds 'x', which war already has"):
        user.agent(path="/a/b")


def test_a_shell_script_and_a_doubled_dollar_keep_their_variables(user):
    user.load("""harness.argv = ["/bin/sh", "-ec", "echo $A $$", "$$B", "a~", "5$"]""")
    assert user.agent().harness.argv == ("/bin/sh", "-ec", "echo $A $$", "$B", "a~", "5$")


def test_hope_is_always_our_own_program(user):
    user.write("p.md", "Policy.")
    user.load('harness.kind = "pi"\npolicies.p.files = ["p.md"]\npolicy = ["p"]')
    hope = user.agent("hope")
    argv = (sys.executable, "-P", "-m", "pdx.workspace.hope")
    assert hope.harness == HarnessChoice("command", argv=argv)
    assert (hope.instructions, hope.policies, hope.role.trunk_guard) == ((), (), False)


def test_packs_that_are_optional_or_unselected_need_no_files(user):
    user.load("""
        policy.add = ["optional"]
        policies.optional = { files = ["a.md", "b.md"], allow_empty = true }
        policies.unused.files = ["c.md"]
    """)
    assert user.agent().policies == ()
    user.write("a.md", "A.")
    assert "all files be missing, but not some" in user.refusal()


def test_a_role_of_your_own(user):
    user.write("roles/sloth.md", "Audit {{ it }}.\n")
    user.write(
        "artifacts.toml",
        'artifacts = [{capability = "audit", kind = "k", title = "T", body = "B"}]',
    )
    config = user.load("""
        capabilities.audit.scopes = ["repo"]
        [agents.toil]
        enqueues.add = ["audit"]
        max_per_scope = 3
        [agents.sloth]
        mode = "hitl"
        claims = ["audit"]
        enqueues.add = ["triage"]
        prompt = "roles/sloth.md"
        max_per_scope = 2
    """)
    sloth = Role("sloth", "hitl", ("audit",), ("escalate", "triage"), max_per_scope=2)
    assert config.rules.claimants("audit") == [sloth]
    assert config.rules.scope_kinds["audit"] == ("repo",)
    toil = config.rules.roles["toil"]
    assert (toil.enqueues[-1], toil.max_per_scope) == ("audit", 3)
    assert config.artifact_rules == (ArtifactRule("audit", "k", False, "T", "B"),)
    shared = bundle.read("templates", "shared.md")
    assert user.agent("sloth").instructions == ("Audit {{ it }}.", shared)


def test_skills_and_servers_reach_only_the_chosen_roles(user):
    user.write("skills/notes/SKILL.md", "Notes.")
    user.load("""
        mcp_servers.tickets = { command = "bin/t", args = ["~/x"], env = { A = "$B" } }
        agents.war = { skills = ["notes"], mcp.add = ["tickets"] }
    """)
    war, toil = user.agent(), user.agent("toil")
    assert war.skills == (user.paths.user / "skills/notes",)
    server = McpServer(f"{user.paths.user}/bin/t", (f"{user.box.home}/x",), {"A": "$B"})
    assert war.mcp_servers == {"tickets": server}
    assert (toil.skills, toil.mcp_servers) == ((), {})


@pytest.mark.parametrize("role", ["pdx", "wrath"])
def test_only_a_role_with_a_brain_resolves(user, role):
    with pytest.raises(Invalid, match="not a role that can be launched"):
        user.agent(role)


def test_a_rule_for_a_place_need_not_suit_roles_that_never_work_there(user):
    user.write("tests.md", "Run the tests.")
    start = '[policies.tests]\nfiles = ["tests.md"]\n[agents.war.policy]\nadd = ["tests"]\n'
    user.load(start + '[[rules]]\nscope_kind = "worktree"\npolicy.remove = ["tests"]')
    assert user.agent(path="/a").policies == ("Run the tests.",)
    assert user.agent(path="/b", kind="worktree", parent="/a").policies == ()
    assert user.agent("pandora").policies == ()
    with pytest.raises(ConfigError, match=r"line 7: .* which toil does not have"):
        user.agent("toil", "/b", "worktree", "/a")
    assert "pandora does not have" in user.refusal(start + '[[rules]]\npolicy.remove = ["tests"]')


def test_provenance_covers_the_roles_own_settings(user):
    user.load('[agents.war]\nmax_per_scope = 3\nenqueues.add = ["review"]')
    values, file = user.agent().provenance["values"], user.paths.user / "agents.toml"
    bundled = "bundled agents.toml"
    assert values["max_per_scope"] == {
        "value": 3,
        "source": f"{file}, line 2: agents.war.max_per_scope",
    }
    assert values["enqueues"] == [
        {"value": "escalate", "source": bundled},
        {"value": "review", "source": f"{file}, line 3: agents.war.enqueues.add"},
    ]
    assert values["claims"] == {"value": ["execute"], "source": bundled}
    assert values["trunk_guard"] == {"value": True, "source": "the default"}
