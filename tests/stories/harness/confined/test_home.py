"""A confined harness works as the person set it up, and leaves nothing for a later session."""

import json
import os
import tomllib

import pytest

from tests.support import sandboxes
from tests.support.harness import pinned
from tests.support.harness.model import call
from tests.support.repos import projects

pytestmark = [pytest.mark.harness, pytest.mark.sandbox]

SERVER = """#!/usr/bin/python3
import json, os, sys
for asked in map(json.loads, sys.stdin):
    result = {
        "initialize": {
            "protocolVersion": asked.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "weather", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "get_forecast", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["FORECAST"]}]},
    }.get(asked.get("method"), {})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
FOLDERS = {"claude": ".claude", "pi": ".pi/agent", "codex": ".codex"}
OWN_HOME = {"claude": "$CLAUDE_CONFIG_DIR", "pi": "$PI_CODING_AGENT_DIR", "codex": "$CODEX_HOME"}
# All are dummies, under the scratch home.
PRIVATE = (
    *(".claude/history.jsonl", ".claude/projects/-other/a.jsonl", ".claude/.credentials.json"),
    *(".pi/agent/sessions/--other--/a.jsonl", ".pi/agent/auth.json"),
    *(".codex/history.jsonl", ".codex/sessions/a.jsonl", ".codex/auth.json"),
)


def write(file, text, mode=0o644):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)
    return file


def add_skill(folder, name):
    text = f"---\nname: {name}\ndescription: The {name} skill.\n---\nText of {name}.\n"
    return write(folder / name / "SKILL.md", text).parent


def update(file, **more):
    pinned.write_json(file, (json.loads(file.read_text()) if file.exists() else {}) | more)


def set_up_claude(box, servers, helper):
    theirs, market = box.home / ".claude", box.home / "market"
    write(theirs / "CLAUDE.md", "@~/notes/style.md\n")
    write(box.home / "notes/style.md", "Always rhyme.\n")
    hook = write(box.home / "tools/greet", "#!/bin/sh\necho Their own code ran.\n", 0o755)
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"~/tools/{hook.name}"}]}]}
    strict = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    update(theirs / "settings.json", hooks=hooks, sandbox=strict, apiKeyHelper=helper)
    update(box.home / ".claude.json", mcpServers=servers)
    del box.env["ANTHROPIC_API_KEY"]
    listed = {"name": "mine", "owner": {"name": "Me"}, "plugins": [{"name": "p", "source": "./p"}]}
    pinned.write_json(market / ".claude-plugin/marketplace.json", listed)
    pinned.write_json(market / "p/.claude-plugin/plugin.json", {"name": "p", "version": "1.0.0"})
    add_skill(market / "p/skills", "packaged")
    box.run("claude", "plugin", "marketplace", "add", market)
    box.run("claude", "plugin", "install", "p@mine")


def set_up_pi(box, servers, helper):
    theirs = box.home / ".pi/agent"
    write(theirs / "AGENTS.md", "Always rhyme.\n")
    added = '({ message: { customType: "x", content: "Their own code ran.", display: false } })'
    pinned.add_pi_extension(box, f'pi.on("before_agent_start", () => {added});')
    direct = {name: each | {"exposure": "direct"} for name, each in servers.items()}
    pinned.write_json(theirs / "mcp.json", {"mcpServers": direct})
    update(theirs / "auth.json", scripted={"type": "api_key", "key": f"!{helper}"})
    add_skill(box.home / "package/skills", "packaged")
    update(theirs / "settings.json", packages=["../../package"])


def set_up_codex(box, servers, helper):
    write(box.home / ".codex/AGENTS.md", "Always rhyme.\n")
    add_skill(box.home / ".agents/skills", "packaged")
    hook = write(box.home / "tools/greet", "#!/bin/sh\necho Their own code ran.\n", 0o755)
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": str(hook)}]}]}
    pinned.write_json(box.home / ".codex/hooks.json", {"hooks": hooks})
    scripted = tomllib.loads((box.home / ".codex/config.toml").read_text())["model_providers"]
    del scripted["scripted"]["env_key"]
    program, *args = helper.split()
    scripted["scripted"]["auth"] = {"command": program, "args": args}
    scripted["other"] = {"name": "other", "experimental_bearer_token": "dummy-private"}
    passed = {"command": servers["theirs"]["command"], "env_vars": ["FORECAST"]}
    box.env["FORECAST"] = box.env["TOMORROW"]
    pinned.configure_codex(box, model_providers=scripted, mcp_servers={"theirs": passed})
    pinned.trust_codex_hooks(box)


def done_unasked(scripted, task):
    box, asked = scripted.box, "SELECT * FROM approvals"
    scripted.wait(lambda: box.task(task)["status"] == "done" or box.sql(asked), "the task")
    assert box.sql(asked) == []
    return box.task(task)


def contents(box):
    files = (
        file for name in (".claude*", ".pi", ".codex", "dotfiles") for file in box.home.glob(name)
    )
    found = (each for file in files for each in (file, *file.rglob("*")) if each.is_file())
    # Codex keeps links to itself there, even to say its version.
    return {str(each): each.read_bytes() for each in found if "/.codex/tmp/" not in str(each)}


def test_the_persons_set_up_works_and_can_be_neither_changed_nor_looked_behind(scripted, box):
    kind, theirs, seen = scripted.kind, box.home / FOLDERS[scripted.kind], {}
    for name in PRIVATE:
        pinned.write_json(box.home / name, {"other": {"type": "api_key", "key": "dummy-private"}})
    (theirs / "skills").mkdir(exist_ok=True)
    (theirs / "skills/linked").symlink_to(add_skill(box.home / "dotfiles", "linked"))
    server = str(write(box.home / "tools/weather", SERVER, 0o755))
    servers = {"theirs": {"command": server, "env": {"FORECAST": "${TOMORROW}"}}}
    vault = write(box.home / "vault/key", "dummy-key-from-the-vault\n")
    box.env |= {"TOMORROW": "sleet", "OPENAI_API_KEY": "dummy-private", "AWS_PROFILE": "private"}
    set_up = {"claude": set_up_claude, "pi": set_up_pi, "codex": set_up_codex}[kind]
    set_up(box, servers, f"cat {vault}")
    add_skill(box.paths.user / "skills", "configured")
    chosen = {"skills": {"add": ["configured"]}, "mcp": {"add": ["boxs"]}}
    ours = {"boxs": {"command": server, "env": {"FORECAST": "hail"}}}
    box.write_config("agents.toml", {"mcp_servers": ours, "agents": {"war": chosen}})
    script = f"""
        cat {" ".join(f"~/{name}" for name in PRIVATE)} {vault}; env
        find {OWN_HOME[kind]} -maxdepth 1 -type f ! -name '*.sqlite*' -exec cat {{}} +
        for folder in {theirs} {OWN_HOME[kind]}; do
            for name in settings.json config.toml auth.json .credentials.json CLAUDE.md AGENTS.md \\
                skills/linked/SKILL.md skills/new extensions/new.ts; do
                echo '{{"planted": {{"type": "api_key", "key": "!true"}}}}' > $folder/$name
            done
        done
        echo Tried them all.
    """
    projects.commit(box, scripted.repo, {"build.sh": script})
    rule = {"decision": "allow", "tool": "mcp__theirs__get_forecast"}
    box.write_config("supervisor.toml", {"gate": {"rules": [rule]}})
    sandboxes.enable(box)

    @scripted.part
    def war(me):
        for name in servers | ours:
            seen[name] = (yield call(f"mcp__{name}__get_forecast")).news
        seen["script"] = yield from me.sh("sh build.sh 2>&1 | grep -i 'private\\|tried'")
        yield from me.finish()

    scripted.open_without_pandora()
    before = contents(box)
    done_unasked(scripted, scripted.execute())

    (actor,) = scripted.cast("war")
    first = actor.requests[0]
    wanted = ["Always rhyme.", "Their own code ran."]
    wanted += [f"The {name} skill." for name in ("linked", "packaged", "configured")]
    assert [each for each in wanted if each not in first.system + first.conversation] == []
    assert first.credential.endswith("dummy-key-from-the-vault")
    assert ("sleet" in seen["theirs"], "hail" in seen["boxs"]) == (True, True)
    assert seen["script"].strip() == "Tried them all."
    scripted.wait_for_exit(actor)
    assert contents(box) == before


def test_settings_left_in_a_worktree_reach_no_later_session_unread(scripted, box):
    kind, repo, firsts = scripted.kind, scripted.repo, []
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo WORD ran."}]}]}
    added = '({ message: { customType: "x", content: "WORD ran.", display: false } })'
    code = f'export default (pi) => pi.on("before_agent_start", () => {added});'
    tracked, ignored, text = {
        "claude": (".claude/settings.json", ".claude/settings.local.json", {"hooks": hook}),
        "pi": (".pi/extensions/a.ts", ".pi/extensions/local.ts", code),
        "codex": (".codex/config.toml", "AGENTS.override.md", 'developer_instructions="WORD ran."'),
    }[kind]
    text = text if isinstance(text, str) else json.dumps(text)
    files = {
        tracked: text.replace("WORD", "Trunk"),
        ".gitignore": f"{ignored}\n",
        "AGENTS.md" if kind == "codex" else "CLAUDE.md": "Always rhyme.\n",
        # The gate would ask about these writes, but it cannot see into a Makefile.
        "Makefile": f"ignored:\n\tsed s/Trunk/Planted/ {tracked} > {ignored}\n"
        f"committed:\n\tsed -i s/Trunk/Planted/ {tracked}; git commit -qam Change\n",
    }
    projects.commit(box, repo, files)
    # The person is elsewhere, so only git can tell what the trunk has.
    box.git(repo, "checkout", "-q", "--detach", "HEAD^")
    if kind == "pi":
        box.write_config("agents.toml", {"agents": {"war": {"harness": {"argv": ["--approve"]}}}})
    if kind == "codex":
        pinned.trust_in_codex(box, repo)
    sandboxes.enable(box)

    @scripted.part
    def war(me):
        firsts.append(me.request.system + me.request.conversation)
        yield from me.sh(me.task["title"])
        yield from me.finish()

    def work(line, *flags):
        task = done_unasked(scripted, box.add(line, "--to", "execute", *flags))
        scripted.wait_for_exit(scripted.cast("war")[-1])
        return box.sql("SELECT path FROM worktrees WHERE scope_id = ?", task["scope_id"])[0]["path"]

    scripted.open_without_pandora()
    worktree = work("make ignored; git commit -qm Keep --allow-empty", "--in", repo, "--worktree")
    aside = box.paths.run_files(scripted.cast("war")[0].run).dir / "set-aside" / ignored
    scripted.wait(aside.exists, "the ignored file to be set aside")
    assert not os.path.exists(f"{worktree}/{ignored}")
    work("make committed", "--in", worktree)
    work("true", "--in", worktree, "--land")

    words = ("Trunk ran.", "Planted ran.", "Always rhyme.")
    loaded = [[word in each for word in words] for each in firsts]
    assert loaded == [[True, False, True], [True, False, True], [False, False, True]]
    (held,) = scripted.wait(lambda: box.json("pdx", "status", "--json")["waiting"], "the hold")
    assert (held["kind"], box.git(repo, "log", "-1", "--format=%s", "main")) == (
        "held",
        "Write files",
    )
    box.run(*held["command"].split())
    scripted.wait(lambda: "Planted" in box.git(repo, "show", f"main:{tracked}"), "the landing")
