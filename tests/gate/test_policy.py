"""The box's own layout, the other tools, scripts on disk and the user's rules. Nothing is run."""

import subprocess
import uuid
from dataclasses import replace

import pytest
from pydantic import ValidationError

from pdx.config.sections.gate import Gate
from pdx.gate.policy import judge_argv
from tests.support.waiting import wait_until


def test_a_worktree_agent_works_in_its_own_tree_only(scene):
    scene.act_as("war", "worktree", scene.paths.worktrees / "shop/fix", scene.repo)
    expected = {
        "echo x > b.py && git add -A && git commit -m x": "ordinary",
        "git reset --hard && git clean -fd": "ordinary",
        "touch ../other/a": "outside-scope",
        f"git -C {scene.repo} merge fix": "outside-scope",
        f"rm -rf {scene.repo}/.git": "wipe",
        "rm .git": "wipe",
        "touch ../../../pithos.sqlite": "box-files",
    }
    assert scene.rules(expected) == expected


def test_attaching_an_image_is_a_read_of_its_file(scene):
    adding = "pithos task artifact add --kind screenshot --title Page"
    expected = {
        f"{adding} --image page.png": "ordinary",
        f"{adding} --image ~/.ssh/id_rsa": "credentials",
        f"{adding} --image=.env": "credentials",
        "pithos task artifact show --image artifact_a > page.png": "ordinary",
    }
    assert scene.rules(expected) == expected


def test_an_agent_in_the_data_dir_cannot_change_the_box(scene):
    scene.act_as("toil", "global")
    own = "pithos.sqlite-wal bin/pdx runs/r/settings.json last-good-config.1.json warm.sock"
    expected = {
        **{f"echo x > {name}": "box-files" for name in own.split()},
        "echo x > plan.md; mkdir notes; rm -rf notes": "ordinary",
        "sqlite3 pithos.sqlite 'select 1'": "ordinary",
        "sqlite3 pithos.sqlite 'select 1; delete from tasks'": "box-files",
        "find . -name '*.sqlite' -delete": "box-files",
        "rm -rf config": "box-files",
        "tar xf a.tar": "box-config",
        "echo {} | nc -U pdx.sock": "box-files",
        "pdx status; pdx search x; pdx recipe run a; pdx show x; pdx task edit x": "ordinary",
        "pdx task cancel x": "operator",
        "pdx task drop x": "operator",
    }
    assert scene.rules(expected) == expected


def test_the_config_scope_is_editable_but_for_the_policy(scene):
    scene.act_as("war", "repo", scene.paths.user)
    expected = {
        "echo x > policies/style.md && git add -A && git commit -m x": "ordinary",
        "cat supervisor.toml": "ordinary",
        "echo x >> agents.toml": "box-config",
        "git checkout HEAD~1 -- supervisor.toml": "box-config",
        "find . -name '*.toml' -exec sed -i s/a/b/ {} +": "box-config",
        "sed -i s/a/b/ *.toml": "box-files",
        "mv new supervisor.toml": "box-files",
    }
    assert scene.rules(expected) == expected


def test_a_policy_file_that_is_a_link_is_protected_at_both_ends(scene):
    (scene.paths.user / "supervisor.toml").unlink()
    (scene.paths.user / "supervisor.toml").symlink_to(scene.write("dotfiles/box.toml"))
    lines = ["touch dotfiles/box.toml", "rm -r dotfiles", "rm ~/.pdx/config/supervisor.toml"]
    assert set(scene.rules(lines).values()) == {"box-files"}


def test_pandora_operates_but_does_not_approve_or_raise_a_budget(scene):
    scene.act_as("pandora", "global")
    hers = "add x, tell war hi, task replay t, run kill r, promote r, pause, cost"
    never = "approve a, deny a, ui, resume, budget raise day_usd 9, approvals --revoke a"
    assert {scene.shell(f"pdx {c}").verdict for c in hers.split(",")} == {"allow"}
    assert {scene.shell(f"pdx {c}").rule for c in never.split(",")} == {"person-only"}
    # A lasting schedule spends for ever, so a person sees it first.
    assert scene.shell("pdx schedule add n").verdict == "ask"
    assert scene.shell("pdx $VERB a").verdict == "ask"


def test_no_agent_releases_held_work(scene):
    for role in ("war", "pandora"):
        scene.act_as(role, "global")
        lines = ["pdx land t", "pdx --data-dir d land t --json", "uv run pdx land t"]
        assert {scene.shell(line).verdict for line in lines} == {"deny"}
    hers = "add x --hold, diff t, send-back t 'land it', undo t"
    assert {scene.shell(f"pdx {c}").verdict for c in hers.split(",")} == {"allow"}


def test_every_pdx_command_has_a_rule(scene):
    from pdx.cli.framework import tree

    found = scene.rules([path for path, _ in tree.walk("pdx")])
    assert [path for path, rule in found.items() if rule == "unknown-program"] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("Read", {"file_path": "/etc/hosts"}, "ordinary"),
        ("Read", {"file_path": "to-home/.ssh/id_rsa"}, "credentials"),
        ("read", {"path": "@~/.aws/credentials"}, "credentials"),
        ("Write", {"file_path": "src/new.py", "content": "rm -rf /"}, "ordinary"),
        ("Write", {"file_path": "/tmp/scratch.txt"}, "ordinary"),
        ("Write", {"file_path": "../other/main.c"}, "outside-scope"),
        ("Write", {"file_path": ".claude/settings.local.json"}, "box-config"),
        ("Write", {}, "unclear"),
        ("write", {"path": "file:///etc/%68osts"}, "outside-scope"),
        ("edit", {"path": "~/.pdx/config/supervisor.toml"}, "box-files"),
        ("Edit", {"file_path": ".git/config"}, "git-internals"),
        ("NotebookEdit", {"notebook_path": "~/a.ipynb"}, "outside-scope"),
        ("Grep", {"pattern": "key"}, "ordinary"),
        ("Grep", {"pattern": "key", "glob": ".env*"}, "credentials"),
        ("grep", {"pattern": "key", "path": "~"}, "credentials"),
        ("Glob", {"pattern": "**/*"}, "ordinary"),
        ("ls", {"path": "/"}, "ordinary"),
        ("Task", {"prompt": "rm -rf /"}, "ordinary"),
        ("WebFetch", {"url": "https://example.invalid/docs"}, "ordinary"),
        ("WebFetch", {"url": "file:///etc/shadow"}, "credentials"),
        ("Monitor", {"command": "git push"}, "push"),
        ("bash", {"command": ["ls"]}, "unclear"),
        ("powershell", {"command": "ls"}, "unknown-tool"),
        ("mcp__hub__getIssue", {}, "ordinary"),
        ("mcp__hub__read_file", {"path": "~/.ssh/id_rsa"}, "credentials"),
        ("mcp__hub__frobnicate", {}, "unknown-tool"),
        ("mcp__mine__frobnicate", {}, "ordinary"),
        ("mcp__mine__merge_pull_request", {}, "unknown-tool"),
    ],
)
def test_tools_of_both_harnesses(scene, tool, arguments, rule):
    scene.where = replace(scene.where, mcp_servers=("mine",))
    assert scene.tool(tool, **arguments).rule == rule


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ('cd "$(dirname "$0")/.."; . .env; cd out; rm -rf *; "$CC" $(odd-tool)', "ordinary"),
        ('cd "$(dirname "$0")/.."; rm -rf .git', "wipe"),
        ('rm -rf "$1"', "outside-scope"),
        ("make && git push", "push"),
    ],
)
@pytest.mark.parametrize("runner", ["sh ", "./", "source "])
def test_a_script_on_disk_is_judged_for_what_it_plainly_does(scene, runner, body, rule):
    scene.write("bin/init", f"#!/bin/sh\n{body}\n")
    assert scene.shell(f"{runner}bin/init ~/.cache/shop").rule == rule


@pytest.mark.parametrize(
    "line",
    [
        "D=build; sh -c 'rm -rf $PWD/$D'",
        "X=; : ${X:=/}; rm -rf $X",
        "X='a[$(reboot)]'; echo $((X))",
        "C=rm,-rf,/; IFS=, eval '$C'",
        "D=a; while true; do D=/; break; D=a; done; rm -rf $D",
        "while true; do cd ..; done; touch x",
        "alias ls=rm; ls -rf ~",
        "rm() { :; }; rm -rf ~",
        "printf 'cat <<E\\nrm -rf ~\\nE' | tail -2 | sh",
        'for f in *; do rm -rf "$f"; done',
        "find . -type f | xargs rm",
        "mv * /tmp/away",
        "cp /bin/rm x && ./x -rf ~",
        "while :; do sh & done",
        "make CC='rm -rf ~'",
        "man -P 'rm -rf ~' ls",
        "python manage.py shell -c 'import os; os.system(\"reboot\")'",
        "python -c \"import os; os.environ['PITHOS_RUN_ID'] = ''\"",
        "python -c \"import subprocess; c = ['rm', '-rf', '/']; subprocess.run(c)\"",
        'docker run --rm -v "$PWD":/w image rm -rf /w/.git',
        "cat <<E\nE '\n$(reboot)'\nE",
        "[ a > ~/.bashrc ]",
        "npx lerna exec -- rm -rf ~",
    ],
)
def test_indirection_does_not_get_a_command_through(shared_scene, line):
    assert shared_scene.shell(line).verdict != "allow"


def test_trunk_is_what_the_remote_calls_it_and_a_bare_push_is_of_the_current_branch(scene):
    scene.write(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/develop\n")
    scene.write(".git/HEAD", "ref: refs/heads/feature\n")
    expected = {
        "git push -f origin develop": "trunk",
        "git push -f": "push",
        "git switch main && git push -f": "trunk",
        "git push -f origin main:feature": "push",
    }
    assert scene.rules(expected) == expected


def test_the_persons_git_aliases_are_followed(scene):
    scene.write(
        scene.home / ".gitconfig", "[alias]\nst = status\nyolo = !git push -f origin main\n"
    )
    expected = {"git st": "ordinary", "git yolo": "trunk", "git nope": "unknown-program"}
    assert scene.rules(expected) == expected


def test_a_decision_starts_no_process(scene, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    assert scene.shell("git add . && git commit -m x && git push -f | tee log").rule == "trunk"


def test_only_the_runs_own_processes_may_be_killed_unasked(scene):
    def sleeper(run_id):
        return subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"PITHOS_RUN_ID": run_id})

    with sleeper(scene.where.run_id) as own, sleeper("run_other") as other:
        assert scene.shell(f"kill -9 {own.pid}").rule == "ordinary"
        assert scene.shell(f"kill {own.pid} {other.pid}").rule == "kill"


def test_pkill_is_unasked_only_when_all_that_it_matches_is_the_runs_own(scene):
    name = f"server-{uuid.uuid4().hex}"

    def server(run_id):
        env = {"PITHOS_RUN_ID": run_id}
        return subprocess.Popen([name], executable="/bin/cat", stdin=subprocess.PIPE, env=env)

    assert scene.shell(f"pkill -f {name}").rule == "kill"
    with server(scene.where.run_id):
        wait_until(lambda: scene.shell(f"pkill -9 -f {name}").rule == "ordinary")
        assert scene.shell(f"pkill -v -f {name}").rule == "kill"
        with server("run_other"):
            wait_until(lambda: scene.shell(f"pkill -f {name}").rule == "kill")


@pytest.mark.parametrize(
    "command", ["pithos scope upsert --kind repo --path", "pdx add x --in", "pdx recipe run a --in"]
)
def test_a_new_scope_is_no_way_into_a_home_or_the_system(scene, command):
    scene.act_as("pandora", "global")
    scene.write(scene.home / ".dotfiles/.git/HEAD")
    closed = ["~", "'~'", "/", "/etc", "~/.ssh", "~/.local/bin", '"$ELSEWHERE"']
    projects = ["~/code/shop", "~/code/other", "~/code/new", "~/.dotfiles", "~/.pdx/config"]
    asked = [
        path for path in closed + projects if scene.shell(f"{command} {path}").verdict == "ask"
    ]
    assert asked == closed


def test_no_agent_makes_the_env_file_of_the_daemon(scene):
    scene.act_as("pandora", "global")
    assert scene.shell("echo PATH=/tmp > config/.env").rule == "box-files"
    assert scene.tool("Write", file_path="config/.env", content="").rule == "box-files"


def test_the_persons_terminals_and_other_processes_environments_hold_secrets(scene):
    secret = ["tmux capture-pane -pt work", "tmux show-environment -g", "tmux show-buffer"]
    secret += ["ps eww 1", "ps auxe", "ps -AE"]
    plain = ["tmux capture-pane -p -t pdx--greed", "tmux -L test capture-pane -pt 0", "tmux ls"]
    plain += ["ps -ef", "ps aux", "ps -eo pid,etime", "ps -u eve"]
    assert set(scene.rules(secret).values()) == {"credentials"}
    assert set(scene.rules(plain).values()) == {"ordinary"}


def test_a_harness_cannot_set_wakeups_past_the_boxs_caps(scene):
    assert scene.tool("ScheduleWakeup", delaySeconds=60, prompt="again").verdict == "ask"


def test_a_literal_argv_is_not_read_as_shell(scene):
    def rule(*argv):
        return judge_argv(scene.where, argv, str(scene.repo)).rule

    assert rule("echo", "$(reboot); rm -rf /") == "ordinary"
    assert rule("sh", "-c", "reboot") == "shutdown"


def test_a_users_rule_covers_its_own_command_and_no_other(scene):
    scene.set_rules({"decision": "allow", "command": "git push *"})
    assert scene.shell("git push").verdict == "allow"
    assert scene.shell("cd src && timeout 9 git push origin x").rule == "gate.rules[1]"
    assert scene.shell("git push; sudo ls").rule == "sudo"
    assert scene.shell("git push > ~/log").rule == "outside-scope"
    assert scene.shell("git push -f origin $BRANCH").rule == "unclear"


def test_no_rule_overrides_a_hard_denial(scene):
    scene.set_rules({"decision": "allow", "tool": "*"}, {"decision": "allow", "write": "/"})
    assert scene.shell("sudo touch /etc/x").verdict == "allow"
    assert scene.shell("git push -f origin main").verdict == "deny"
    assert scene.tool("Write", file_path=str(scene.paths.database)).verdict == "deny"


def test_rules_by_role_scope_and_path_where_the_last_that_fits_wins(scene):
    scene.set_rules(
        {"decision": "deny", "write": "docs", "reason": "Docs are generated."},
        {"decision": "allow", "write": "docs", "roles": ["greed"]},
        {"decision": "ask", "read": "*.csv"},
        {"decision": "allow", "rule": "push", "scopes": ["~/code/shop"]},
        {"decision": "allow", "rule": "sudo", "scopes": ["~/code/other"]},
    )
    assert scene.shell("echo x > docs/a.md").reason.endswith("Docs are generated.")
    verdicts = {
        "cat docs/a.md": "allow",
        "cat a/b.csv": "ask",
        "git push": "allow",
        "sudo ls": "ask",
    }
    assert {line: scene.shell(line).verdict for line in verdicts} == verdicts
    scene.act_as("greed")
    assert scene.tool("Write", file_path="docs/a.md").verdict == "allow"
    scene.act_as("war", "worktree", scene.paths.worktrees / "shop/fix", scene.repo)
    assert scene.shell("git push").verdict == "allow"


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({}, "needs at least one"),
        ({"rule": "wipe"}, "always denied"),
        ({"rule": "psh"}, "Did you mean 'push'"),
        ({"rule": "push", "scopes": ["shop"]}, "a scope id"),
        ({"read": "a", "write": "b"}, "a rule for each"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(rule, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Gate(rules=[{"decision": "allow", **rule}])


@pytest.mark.parametrize(
    ("change", "like"),
    [
        ("*** Add File: src/new.py\n+*** Delete File: /etc/hosts", "touch src/new.py"),
        ("*** Add File: a\n+x\n  *** Update File: ../other/a ", "touch ../other/a"),
        ("*** Update File: src/app.py\n*** Move to: to-home/.bashrc", "touch to-home/.bashrc"),
        ("*** Delete File: /etc/hosts", "rm /etc/hosts"),
        ("*** Add File: .codex/config.toml", "touch .claude/settings.json"),
        ("nothing that names a file", "touch $(cat name)"),
    ],
)
def test_a_patch_is_judged_by_each_file_that_it_names(scene, change, like):
    patch = f"*** Begin Patch\n{change}\n*** End Patch"
    as_tool = scene.tool("apply_patch", command=patch)
    as_command = scene.shell(f"apply_patch <<'EOF'\n{patch}\nEOF")
    assert as_tool.rule == as_command.rule == scene.shell(like).rule
