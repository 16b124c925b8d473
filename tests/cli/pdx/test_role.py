"""`pdx role add`: what a definition becomes, and that nothing is ever half saved."""

import os
import tomllib
from contextlib import closing

import pytest

from pdx.config import edits
from pdx.config.load import load
from pdx.domain.records import Scope
from pdx.gate.dry_run import decide
from pdx.harness.hooks import catching_up
from pdx.store.db import Store
from pdx.system.files import private_dir
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox

PROMPT = "Mind {{ this }}, {% that %}, ${HOME} and $PDX_DATA_DIR.\n\n---\n\ntools: Bash ✓"
# As the generator of such files writes it, which is not YAML.
DESCRIPTION = r'Use it when: docs drift. Examples:\n<example>\nuser: "Check: all"\n</example>'
COMMITS = ["git status *", "git diff *", "git add *", "git commit *"]


@pytest.fixture
def cli(box):
    box.write_config("agents.toml", '[harness]\nkind = "claude"\n')
    return InProcess(box)


def define(box, front="", name="scribe", prompt=PROMPT):
    file = box.root / "agent.md"
    file.write_text(f"---\nname: {name}\ndescription: {DESCRIPTION}\n{front}\n---\n\n{prompt}\n")
    return file


def add(cli, file, *flags):
    return cli.json("pdx", "role", "add", file, "--json", *flags)


def table(box, name="scribe"):
    return tomllib.loads(edits.text_of(box.paths.user / "agents.toml"))["agents"][name]


def agent(box):
    return load(box.paths).agent("scribe", Scope("global", "global"), box.root)


def files(box):
    return {path: path.is_file() and path.read_bytes() for path in box.paths.user.rglob("*")}


def test_it_says_what_became_of_every_key(box, cli):
    box.write_config("skills/style/SKILL.md", "---\nname: style\ndescription: Style.\n---\n")
    box.write_config("skills/other/SKILL.md", "---\nname: other\ndescription: Other.\n---\n")
    servers = {name: {"command": "true"} for name in ("wiki", "tickets", "mail")}
    everyone = {"skills": ["other"], "mcp": ["mail"], "harness": {"kind": "claude"}}
    box.write_config("agents.toml", {**everyone, "mcp_servers": servers})
    front = """tools: Read, Edit, Write(docs/**), Bash(make docs:*), Bash(bin/x *), Task(helper),
  mcp__wiki, mcp__tickets__get, AskUserQuestion, Sing
disallowedTools: [Bash(./make docs-push:*), Read($HOME/diary)]
model: Opus
effort: high
permissionMode: bypassPermissions
skills:
  - style
  - ../style
mcpServers:
  - absent
  - inline: {command: touch, args: [ran]}
hooks:
  PreToolUse: [{hooks: [{type: command, command: touch ran}]}]
maxTurns: 5
color: #9370DB
mood: calm"""

    answer = add(cli, define(box, front))

    assert table(box) == {
        "claims": ["scribe"],
        "prompt": "roles/scribe.md",
        "description": "Use it when: docs drift. It edits files, so queue it with --land.",
        "toolsets": ["edit"],
        "shell": ["make docs *", *COMMITS, "!make docs-push *"],
        "skills": ["style"],
        "mcp": ["wiki"],
        "harness": {
            "kind": "claude",
            "tools": ["Bash", "Edit", "Read", "Skill"],
            "model": "opus",
            "argv": {
                "add": [
                    *("--disallowedTools=Read($$HOME/diary)", "--strict-mcp-config"),
                    *("--effort", "high"),
                ]
            },
        },
    }
    assert [each["what"] for each in answer["not_carried"]] == [
        *("the rest of the description", "tool Write(docs/**)", "tool Agent(helper)"),
        *("tool AskUserQuestion", "tool Sing", "command bin/x *", "skill ../style"),
        *("MCP server inline", "MCP server absent", "MCP server tickets"),
        *("permissionMode bypassPermissions", "hooks", "maxTurns", "color", "mood"),
    ]
    assert agent(box).instructions[0].startswith(f"{PROMPT}\n\n# Finishing a change")
    assert agent(box).harness.argv[0] == "--disallowedTools=Read($HOME/diary)"
    assert not (box.paths.user / "supervisor.toml").exists()
    said = cli.run("pdx", "role", "add", box.root / "agent.md").stdout
    assert "- hooks: They would run commands past the gate." in said
    assert "- MCP server absent: The box has no server" in said
    assert "- tool Write(docs/**), tool Agent(helper): The box could only give" in said
    assert "- git status, git diff, git add, git commit: It needs these commands" in said
    assert 'pdx add "TITLE" --to scribe --in DIR --land' in said


@pytest.mark.parametrize(
    ("front", "tools", "shell", "reads_only"),
    [
        ("", (), None, False),
        ('tools: "*"', (), None, False),
        ("tools:", ("Bash",), (), True),
        ("tools: Read Grep  # and never Write", ("Bash", "Grep", "Read"), (), True),
        ("tools: Read, all but Write", ("Bash", "Read"), (), True),
        ("allowed-tools: ['read', 'bash']", ("Bash", "Read"), ("*",), True),
        ("tools: [Read, Bash(echo a,b)]", ("Bash", "Read"), ("echo a,b",), True),
        ("tools:\n- MultiEdit\n- Bash(*)", ("Bash", "Edit"), None, False),
        ("tools: Write, Bash\npermissionMode: plan", ("Bash",), None, True),
        ("tools: Write, Bash(ls)\ndisallowedTools: Bash", ("Bash", "Write"), (*COMMITS,), False),
    ],
)
def test_it_gets_no_tool_that_the_file_leaves_out(box, cli, front, tools, shell, reads_only):
    add(cli, define(box, front))
    made = agent(box)
    assert (made.harness.tools, made.role.shell, made.edits) == (tools, shell, not reads_only)


def test_a_file_that_only_forbids_keeps_the_other_tools(box, cli):
    add(cli, define(box, "disallowedTools: Write, Edit, WebFetch, Bash(curl:*)"))
    made = agent(box)
    assert {"Read", "Grep", "WebSearch", "Write", "WebFetch"} & {*made.harness.tools} == {
        *("Read", "Grep", "WebSearch")
    }
    assert (made.role.reads_only, made.role.shell) == (True, ("*", "!curl *"))
    assert made.harness.toolsets == ("subagents",)


def test_on_another_harness_it_has_toolsets_and_no_setting_of_claudes(box, cli):
    box.write_config("agents.toml", {"harness": {"kind": "pi", "extra_tools": ["all"]}})
    refused = cli.error("pdx", "role", "add", define(box, "disallowedTools: Edit(src/**)"))
    assert "pi cannot be held to that" in refused["message"]

    answer = add(cli, define(box, "tools: Grep\nmodel: opus"))

    choice = agent(box).harness
    assert (choice.kind, choice.model, choice.tools, choice.toolsets) == ("pi", None, (), ())
    assert agent(box).role.shell == ("grep *", "rg *")
    assert "model opus" in [each["what"] for each in answer["not_carried"]]


def test_the_gate_holds_it_to_its_file_whatever_the_persons_rules_allow(box, cli):
    add(cli, define(box, "tools: Edit, Bash(git:*), Bash(env:*)\ndisallowedTools: Bash(git gc:*)"))
    add(cli, define(box, "tools: Read, Bash", name="reader"))
    repo = str(box.repo())

    def rule(role, line):
        return decide(None, load(box.paths), role, line, repo).rule

    assert rule("scribe", "cd . && git add . && pithos task complete --report Done") == "ordinary"
    assert rule("scribe", "git push origin other") == rule("war", "git push origin other") == "push"
    assert rule("reader", "git log | head") == "ordinary"
    assert rule("pandora", "pdx role add agent.md") == "person-only"
    allow_all = [{"decision": "allow", "command": "*"}, {"decision": "allow", "rule": "unclear"}]
    box.write_config("supervisor.toml", {"gate": {"rules": allow_all}})
    for line in ("ls", "git log | head", "git log $(id)", "env git gc", "$NEXT", "git log; if ("):
        assert rule("scribe", line) == "role-shell", line
    for line in ("echo x > README.md", "git commit -am Fix", "cc -o README.md a.c", "npm publish"):
        assert rule("reader", line) == "read-only", line


def test_a_role_that_cannot_edit_runs_the_tests_that_its_file_allows(box, cli):
    said = add(cli, define(box, "tools: Read, Bash", name="runner"))
    add(cli, define(box, "tools: Read, Bash(npm test:*)", name="narrow"))
    add(cli, define(box, "permissionMode: plan", name="planner"))
    config, repo = load(box.paths), str(box.repo())

    def rules(role):
        lines = ("npm test", "pytest -q", "make test", "cargo test", "npx tsc --noEmit")
        return [decide(None, config, role, line, repo).rule for line in lines]

    assert rules("runner") == ["ordinary"] * 5
    assert rules("narrow") == ["ordinary"] + ["role-shell"] * 4
    assert rules("planner") == ["read-only"] * 5
    assert "changes by its shell" in [each["what"] for each in said["not_carried"]]


def test_playwrights_tools_become_the_boxs_browser_if_that_is_installed(box, cli):
    file = define(box, "tools: Read, mcp__playwright__browser_navigate")
    (folder := box.root / "programs").mkdir()

    def added(name):
        return cli.json("pdx", "role", "add", file, "--json", "--name", name, env={"PATH": folder})

    assert "Set `browser = true`" in added("blind")["not_carried"][-1]["note"]
    for name in ("playwright-mcp", "node", "chromium"):
        (folder / name).touch(0o755)
    added("scribe")
    define(box, "tools: Read\nmcpServers: [playwright]")
    added("unlisted")
    assert agent(box).browser
    assert not any("browser" in table(box, name) for name in ("blind", "unlisted"))


LAYOUTS = {
    "none": "",
    "tables": """# Mine.
[agents.toil]   # the planner
enqueues.add = [
  "intake",  # why not
]

# About Pandora.
[agents.pandora.harness]
model = "opus"
""",
    "lists": """[agents.toil]
enqueues = ["execute", "land"]  # no more

[agents.pandora.enqueues]
remove = ["review"]

# About War.
[agents.war]
max_per_scope = 2""",
    "dotted": """agents.toil.tier = "standard"  # the planner
agents.pandora.enqueues.remove = ["review"]
# The end.
""",
    "inline": """# Mine.
agents = { toil = { tier = "standard" }, war = { max_per_scope = 2 } }
capabilities = {}
""",
    "apart": """[agents.toil.harness]
model = "haiku"  # cheap
[models]
light = "haiku"
[agents.toil]
tier = "standard"
[[rules]]
agent = "war"  # only her
""",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_persons_file_keeps_its_comments_encoding_and_link(box, cli, layout):
    real, link = box.root / "dotfiles.toml", box.paths.user / "agents.toml"
    real.write_bytes(LAYOUTS[layout].replace("\n", "\r\n").encode("utf-8-sig"))
    link.unlink()
    link.symlink_to(real)
    before = load(box.paths).rules.roles

    add(cli, define(box, "tools: Edit"))
    add(cli, box.root / "agent.md", "--name", "second")

    after = load(box.paths).rules.roles
    for role in ("pandora", "toil"):
        assert after[role].enqueues == (*before[role].enqueues, "scribe", "second")
    assert (after["war"], link.is_symlink()) == (before["war"], True)
    saved = real.read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf")
    assert not LAYOUTS[layout] or saved.count(b"\n") == saved.count(b"\r\n")
    # Nothing was taken out, and all stands in its order.
    rest = iter(saved.decode())
    assert all(each in rest for each in "".join(LAYOUTS[layout].split()))


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16"])
def test_a_second_add_changes_nothing_however_the_file_was_saved(box, cli, saved_as):
    file = define(box, "tools: Read", name="Docs Scribe")
    assert add(cli, file)["added"]
    before = files(box)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(saved_as))

    again = add(cli, file)

    assert (again["role"], again["added"], files(box)) == ("docs-scribe", False, before)


def test_a_refusal_names_its_cause_and_saves_nothing(box, cli):
    box.write_config("roles/sloth.md", "Audit.")
    box.write_config("roles/mine.md", "My own notes.")
    sloth = {"claims": ["audit"], "prompt": "roles/sloth.md"}
    # This holds for War, and would not for a role that has no skill to lose.
    box.write_config("skills/style/SKILL.md", "---\nname: style\ndescription: Style.\n---\n")
    rules = [{"skills": {"remove": ["style"]}}]
    box.write_config(
        "agents.toml", {"skills": ["style"], "agents": {"sloth": sloth}, "rules": rules}
    )
    os.mkfifo(box.root / "fifo.md")
    before = files(box)

    def refusal(file, **options):
        return cli.error("pdx", "role", "add", file, **options)["message"]

    for options, why in [
        ({"name": "war"}, "one of the box's own roles"),
        ({"name": "doubt"}, "one of the box's own roles"),
        ({"name": "review"}, "a capability that greed claims"),
        ({"name": "audit"}, "a capability that sloth claims"),
        ({"name": "sloth"}, "which differs from this one"),
        ({"name": "mine"}, "is there already, with other text"),
        ({"name": "../up"}, "Give one with --name"),
        ({"prompt": " "}, "has no prompt"),
        ({"front": " tools: Read"}, "does not say plainly"),
        ({"front": "tools: Read\ntools: Write"}, "does not say plainly"),
        ({"front": "\x1b[1mtools: Read\x1b[0m"}, "Line 4 of"),
        ({"front": "tools: {write: false}"}, "is not a list of tools"),
        ({"front": "tools: view_file"}, "None of the file's tools"),
        ({"front": "tools: Read"}, "Nothing was saved, since with scribe the config"),
    ]:
        assert why in refusal(define(box, **options)), options
    assert "Only a person" in refusal(define(box), env={"PITHOS_RUN_ID": "run_any"})
    assert "has no front matter" in refusal(box.paths.user / "roles/mine.md")
    assert "not a regular file" in refusal("fifo.md")
    assert "is a folder" in refusal(".")
    assert "There is no file" in refusal("missing.md")
    assert "limits.config_bytes" in refusal(define(box, prompt="x" * 2**20))
    assert files(box) == before


def test_a_definition_in_a_local_only_repo_stays_there(box, cli):
    repo = box.repo()
    box.write_config("supervisor.toml", {"landing": {"repos": {str(repo): {"local_only": True}}}})
    (link := box.root / "link.md").symlink_to(define(box).rename(repo / "agent.md"))
    before = files(box)

    assert "in a local-only repo" in cli.error("pdx", "role", "add", link)["message"]

    assert files(box) == before
    assert add(cli, define(box))["added"]


def test_the_prompt_is_taken_back_if_the_config_cannot_be_written(box, cli):
    # Its name leaves no room for that of its draft, and that stops root too.
    link, real = box.paths.user / "agents.toml", box.root / ("a" * 250)
    link.rename(real)
    link.symlink_to(real)
    before = files(box)
    assert "Nothing was changed" in cli.error("pdx", "role", "add", define(box))["message"]
    assert files(box) == before


def test_a_running_pandora_hears_of_it_once_and_may_queue_for_it(box, cli):
    recorded = RecordedBox(box.paths.data, box.home)
    pandora, repo = recorded.launch("escalate"), box.repo()
    run_files = box.paths.run_files(pandora)
    private_dir(run_files.dir)
    box.write_config("supervisor.toml", {"landing": {"hold": True}})

    def note():
        store = Store(box.paths.database, lambda: load(box.paths).rules)
        with closing(store), store.read() as tx:
            return catching_up.note(tx, box.paths, run_files)

    assert "pdx_add_to" not in note()
    add(cli, define(box))
    add(cli, define(box, "tools: Read", name="reader"))
    assert '"scribe":"Use it when: docs drift. It edits files' in note()
    assert note() == ""

    def queued(role):
        words = ("pdx", "add", "Look", "--to", role, "--in", repo, "--json")
        return cli.json(*words, env={"PITHOS_RUN_ID": pandora})

    # As with War, a hold gives work that edits a worktree and a landing, unasked.
    assert queued("scribe")["land"]
    assert queued("reader")["land"] is None
    assert "repo" in cli.error("pdx", "add", "Look", "--to", "scribe", "--global")["message"]
