import os

import pytest

from pdx.config.files.toml_lines import key_lines

WAR = "[agents.war.harness]\n"
OWN = '[agents.sloth]\nclaims = ["audit"]\n'
RULE = "[[rules]]\n"
ARTIFACT = '[[artifacts]]\ncapability = "execute"\nkind = "log"\ntitle = "T"\nbody = "B"\n'

AGENTS = [
    (WAR + 'modle = "x"', "line 2: agents.war.harness.modle", "Did you mean 'model'?"),
    ('[agents.war]\nmodel = "x"', "line 2: agents.war.model", "'harness.model'"),
    ("[agent.war]", "line 1: agent ", "Did you mean 'agents'?"),
    ('[agents.warr.harness]\nkind = "pi"', "line 1: agents.warr", "Did you mean 'war'?"),
    ("[agents.War]", "line 1: agents.War", "lower-case"),
    (WAR + 'kind = "Claud"', "line 2: agents.war.harness.kind", "Did you mean 'claude'?"),
    (WAR + "model = 4", "line 2: agents.war.harness.model", "text in quotes, not 4"),
    (WAR + 'model = " "', "line 2", "cannot be empty"),
    (WAR + 'tools = "bash"', "line 2: agents.war.harness.tools", "must be a list"),
    (WAR + 'tools = [\n"a",\n3]', "line 4: agents.war.harness.tools[2]", "not 3"),
    (WAR + 'tools.add = [\n"a",\n3]', "line 4: agents.war.harness.tools.add[2]", "not 3"),
    (WAR + 'tools.ad = ["a"]', "line 2", "Did you mean 'add'?"),
    (WAR + 'tools.replace = ["a"]', "line 2", "no `replace`"),
    (WAR + 'tools.add = ["a", "a"]', "line 2", "already has"),
    (WAR + 'tools.remove = ["a"]', "line 2", "does not have"),
    (WAR + 'argv = {add = ["a"], replace = []}', "line 2", "not both"),
    (WAR + 'argv.add = ["$HOME/x"]', "line 2", "uses $HOME"),
    (WAR + 'argv.add = ["${}"]', "line 2", "uses ${}"),
    (WAR + 'argv = ["a\\u0000"]', "line 2", "NUL"),
    (WAR + 'kind = "command"', "line 2", "no program"),
    ('[agents.war]\nmax_per_scope = "2"', "line 2", "whole number"),
    ("[agents.war]\nmax_per_scope = 0", "line 2", "greater than 0"),
    ("[agents.pandora]\nmax_per_scope = 2", "line 2", "only be 1"),
    ('[agents.war]\ntemplate = "x"', "line 1", "only the bundled file"),
    ('[agents.war]\nmode = "hitl"', "line 2", "fixed for a bundled role"),
    ('[agents.war]\ntmux_post_create_hook = "x"', "line 2", "pandora only"),
    ('[agents.war]\nenqueues.add = ["triaje"]', "line 2", "Did you mean 'triage'?"),
    ('[agents.hope.harness]\nkind = "pi"', "line 1", "no settings"),
    (OWN, "line 1: agents.sloth.prompt", "is missing"),
    (OWN + 'prompt = "none.md"', "line 3", "does not exist"),
    (OWN + 'prompt = "Do\\nthis"', "line 3", "path of a file"),
    ('[agents.sloth]\nclaims = ["land"]', "line 2", "only hope may claim"),
    ('capabilities.execute.scopes = ["global"]', "line 1", "is bundled"),
    ('[policies.Bad_Id]\nfiles = ["a"]', "line 1: policies.Bad_Id", "kebab-case"),
    ('[policies.p]\nfile = ["a"]', "line 2", "Did you mean 'files'?"),
    ('[policies.p]\nfiles = ["../a"]', "line 2", "'..'"),
    ('policy = ["p"]\npolicies.p.files = ["a.md"]', "line 2", "a.md, which does not exist"),
    ('policy = ["smal"]\npolicies.small.files = ["a"]', "line 1", "Did you mean 'small'?"),
    ('skills = ["none"]', "line 1", "skills/none/SKILL.md"),
    ('skills = ["../x"]', "line 1", "folder name"),
    ('mcp = ["none"]', "line 1", "[mcp_servers.none]"),
    (RULE + RULE + 'pathglob = "x"', "line 3: rules[2].pathglob", "'path_glob'"),
    (RULE + 'path_glob = "/a/[b]"', "line 2", "only * and **"),
    (RULE + 'agent = "tool"', "line 2", "Did you mean 'toil'?"),
    (RULE + 'path = "/a"\npolicy.add = ["p"]', "line 3", "not declared"),
    (RULE + 'path = "/a"\nagents.war.harness.tools.remove = ["x"]', "line 3", "does not have"),
    ((RULE + 'path = "/a"\nagents.war.harness.tools.add = ["x"]\n') * 2, "line 6", "already has"),
    ('[rules]\npath = "/a"', "line 1", "[[like.this]]"),
    ("a = 1\n[agents.war", "line 2", "not valid TOML"),
    (WAR + 'model = "a"\nmodel = "b"\n', "line 3", "not valid TOML"),
    (WAR + "model = “opus”", "line 2", "curled"),
    (WAR + 'model =\u00a0"opus"', "line 2", "no-break"),
    ("```toml\n" + WAR + "```", "line 1", "Markdown fence"),
    ("a = " + "[" * 5000, "not valid TOML", "nested too deeply"),
]
OTHERS = [
    ("artifacts.toml", ARTIFACT * 2, "line 8: artifacts[2].kind", "repeats"),
    ("artifacts.toml", ARTIFACT.replace("execute", "exec"), "line 2", "'execute'?"),
    ("artifacts.toml", ARTIFACT.replace("log", "Test Log"), "line 3", "snake_case"),
    ("artifacts.toml", ARTIFACT + 'required = "true"', "line 6", "true or false"),
    ("artifacts.toml", ARTIFACT + "requierd = true", "line 6", "'required'?"),
    ("supervisor.toml", "[limit]", "line 1: limit ", "'limits'?"),
    ("supervisor.toml", "[limits]\nbody_byte = 1", "line 2", "'body_bytes'?"),
    ("supervisor.toml", "[limits]\nintake_seconds = inf", "line 2", "finite"),
    ("supervisor.toml", "chain_depth = 1", "line 1", "'limits.chain_depth'?"),
]
CASES = [("agents.toml", *case) for case in AGENTS] + OTHERS


@pytest.mark.parametrize(("name", "text", "where", "why"), CASES, ids=range(len(CASES)))
def test_a_mistake_names_its_file_line_and_fix(user, name, text, where, why):
    message = user.refusal(text, name)
    assert message.startswith(str(user.paths.user / name))
    assert where in message
    assert why in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_read_the_same_however_they_were_saved(user, encoding, newline):
    texts = {
        "agents.toml": 'policy = ["p"]\npolicies.p.files = ["règles.md"]\nharness.model = "模型"',
        "règles.md": "Soyez brefs.\nЖёстко.",
    }
    for name, text in texts.items():
        user.write(name, "").write_bytes(text.replace("\n", newline).encode(encoding))
    war = user.agent()
    assert (war.harness.model, war.policies) == ("模型", (texts["règles.md"],))


def test_a_huge_file_is_refused_unread_and_the_limit_is_a_setting(user):
    file = user.write("agents.toml", "")
    os.truncate(file, 1 << 40)
    assert "limits.config_bytes" in user.refusal()
    user.write("supervisor.toml", "limits.config_bytes = 20")
    assert "limit of 20 bytes" in user.refusal("#" * 21)
    assert user.load("#" * 20)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.symlink_to("moved"), "link to nothing"),
        (lambda path: path.write_bytes(b"\n# caf\xe9"), "line 2"),
    ],
)
def test_what_is_not_a_text_file_is_refused(user, make, why):
    user.paths.user.mkdir(parents=True)
    make(user.paths.user / "agents.toml")
    assert why in user.refusal()


def test_lines_are_not_fooled_by_strings_comments_or_nesting():
    lines = key_lines(
        'a = """\n[b]\n\\"""x""""  # [c]\n'
        "'d.e' . f = 1979-05-27 07:32:00\n"
        "[[g]]\n[[g.h]]\n[[g]]\n[[g.h]]\n"
        "i = [ # ]\n  {j = '#'},\n  {j = [1, 2]},\n]\n"
        '[g."k]"]\n'
    )
    assert {key for key in lines if len(key) == 1} == {("a",), ("d.e",), ("g",)}
    assert lines["d.e", "f"] == 4
    assert lines["g", 1, "h", 0, "i", 1, "j"] == 11
    assert lines["g", 1, "k]"] == 13
