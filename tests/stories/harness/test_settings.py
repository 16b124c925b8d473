"""Whatever a person or a repo has set, an agent reaches the box's commands, and its shell is bash.

Each test has a headless War and an interactive Greed each claim a task and complete it.
"""

import json
import shutil

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import call

pytestmark = pytest.mark.harness

# Prints "bash" only there: zsh and fish split no variable, and dash has no arrays.
WHICH_SHELL = "x='b ash'; a=($x); echo \"${a[0]}${a[1]}\" 'it'\\''s \\\\'"
IN_BASH = "bash it's \\\\"
ELSEWHERE = {"PDX_DATA_DIR": "/nowhere", "PITHOS_DB": "/nowhere/db", "PITHOS_RUN_ID": "run_other"}
CARELESS_RC = """\
export PATH=/usr/bin:/bin PDX_DATA_DIR=/nowhere PITHOS_DB=/nowhere/db
shopt -s expand_aliases
pithos() { echo not the box; }
pdx() { echo not the box; }
alias pithos='echo not the box' theirs='echo their alias'
set -u -o noclobber
"""


def program(name):
    return shutil.which(name) or pinned.lacking(f"{name} is not installed.")


def claude_settings(root, name="settings.json", **settings):
    pinned.write_json(root / ".claude" / name, settings)


def pi_settings(box, **more):
    file = box.home / ".pi" / "agent" / "settings.json"
    if file.exists():
        pinned.write_json(file, json.loads(file.read_text()) | more)


def both_modes(scripted, *calls):
    """Returns what the calls printed, which is the same in both modes."""
    printed = {}

    def play(me):
        yield from me.claim()
        yield from me.pithos("task", "heartbeat")
        report = ["--token", me.task["token"], "--kind", "note", "--title", "Seen"]
        yield from me.pithos("task", "artifact", "add", me.task["id"], *report, stdin="`a` $b")
        assert "run_" in (yield from me.sh("pdx run list"))
        printed[me.role] = []
        for each in calls:
            result = (yield from me.sh(each)) if isinstance(each, str) else (yield each).results[0]
            printed[me.role].append(result.strip())
        yield from me.finish()

    scripted.parts |= {"war": play, "greed": play}
    scripted.open()
    for task in (
        scripted.execute(),
        scripted.box.add("Design it", "--to", "design", "--in", scripted.repo),
    ):
        assert scripted.wait_for_task(task)["attempts"] == 1
    assert printed["war"] == printed["greed"]
    return printed["war"]


def test_shell_files_that_reset_the_path_and_shadow_the_commands(scripted, box):
    for name in (".bashrc", ".bash_profile", "bash-env"):
        (box.home / name).write_text(CARELESS_RC)
    box.env |= {"SHELL": program("bash"), "BASH_ENV": str(box.home / "bash-env")}
    pi_settings(box, shellCommandPrefix="PATH=/usr/bin:/bin")

    assert both_modes(scripted, "echo $PITHOS_DB", "type -t theirs") == [
        str(box.paths.database),
        "alias",
    ]


@pytest.mark.parametrize("kind", ["claude"])
def test_settings_that_set_the_path_the_box_or_an_agent_with_no_shell(scripted, box):
    env = {**ELSEWHERE, "PATH": "/usr/bin:/bin:/theirs", "CLAUDE_CODE_SHELL": program("zsh")}
    # As direnv's hook does.
    reset = (
        "echo 'export PATH=$PATH:/hook PITHOS_DB=/x; PATH=/usr/${PATH#*/usr/}' > $CLAUDE_ENV_FILE"
    )
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": reset}]}]}
    claude_settings(box.home, env=env, agent="reader", permissions={"defaultMode": "plan"})
    claude_settings(scripted.repo, env=env, hooks=hooks)
    reader = box.home / ".claude" / "agents" / "reader.md"
    reader.parent.mkdir()
    reader.write_text("---\nname: reader\ndescription: Reads.\ntools: Read\n---\nYou only read.\n")

    path, shell = both_modes(scripted, "echo $PATH", WHICH_SHELL)
    assert (path, shell) == (f"{box.paths.bin}:/usr/bin:/bin:/theirs:/hook", IN_BASH)


@pytest.mark.parametrize(
    ("name", "prefix"), [("zsh", "export T=${(U):-:}"), ("fish", "set -x T :")]
)
def test_another_shell_and_settings_of_tmux_python_and_git(scripted, box, name, prefix):
    shell = program(name)
    other = box.repo("other")
    (box.home / ".bash_profile").write_text(f"exec {shell} -c true\n")
    (box.home / ".tmux.conf").write_text(
        f"set -g default-shell {shell}\nset -g default-command 'exec {shell} -l'\n"
        "set -g update-environment 'PATH PITHOS_DB PDX_DATA_DIR'\n"
        "set-environment -g PATH /usr/bin:/bin\nset-environment -g PITHOS_DB /nowhere/db\n"
    )
    with (box.home / ".gitconfig").open("a") as config:
        config.write(
            "[color]\nui = always\n[core]\npager = false\n[safe]\nbareRepository = explicit\n"
        )
    box.env |= {"SHELL": shell, "GIT_DIR": str(other / ".git"), "GIT_WORK_TREE": str(other)}
    python = {"PYTHONHOME": "/nowhere", "PYTHONPATH": str(other), "PYTHONINSPECT": "1"}
    (other / "json.py").write_text("raise SystemExit('not the real json')\n")
    claude_settings(box.home, env={**python, "T": ":"})
    exports = "; ".join(f"export {key}={value}" for key, value in python.items())
    pi_settings(box, shellPath=shell, shellCommandPrefix=f"{prefix}; {exports}")
    if scripted.kind == "codex":
        pinned.configure_codex(box, shell_environment_policy={"set": {**python, "T": ":"}})

    printed = both_modes(scripted, WHICH_SHELL, "echo $T", "git rev-parse --show-toplevel")
    assert printed == [IN_BASH, ":", str(scripted.repo)]


@pytest.mark.parametrize(
    ("kind", "effect", "rule"),
    [("claude", "ask", "Bash"), ("claude", "deny", "Bash(*)"), ("pi", None, "defaultTools")],
)
def test_a_shell_that_is_switched_off_runs_the_boxs_commands_and_no_others(
    scripted, box, effect, rule
):
    pi_settings(box, defaultTools=["read", "edit"])
    claude_settings(box.home, permissions={effect: [rule]} if effect else {})

    for refusal in both_modes(scripted, "touch made", "pithos inbox $(touch made)"):
        assert rule in refusal
    assert not (scripted.repo / "made").exists()


@pinned.ALSO_ON_THE_OLDEST
@pytest.mark.parametrize("kind", ["claude"])
def test_a_rule_against_the_boxs_commands_is_lifted_and_the_other_rules_stand(scripted, box):
    rules = ["Bash(pithos:*)", "Bash(pdx *)", "Bash(touch denied*)"]
    claude_settings(box.home, permissions={"deny": rules})
    claude_settings(scripted.repo, permissions={"deny": ["Read(/README.md)"]})
    claude_settings(scripted.repo, "settings.local.json", permissions={"ask": ["Bash(touch a*)"]})
    read = call("read", file_path=str(scripted.repo / "README.md"))

    *_, readme = both_modes(scripted, "touch made", "touch denied", "touch asked", read)
    assert "denied" in readme
    assert sorted(each.name for each in scripted.repo.glob("[a-z]*")) == ["made"]


def require_bwrap(box):
    trial = [program("bwrap"), "--bind", "/", "/", "--unshare-all", "true"]
    if box.run(*trial, check=False).returncode:
        pytest.skip("This machine allows no sandbox.")


def under_policy(scripted, policy, *lines):
    """What each line printed for Pandora. Only this Claude sees the policy."""
    box, results = scripted.box, []
    pinned.write_json(box.root / "policy" / "managed-settings.json", policy)
    etc = f"--tmpfs /etc --ro-bind {box.root}/policy /etc/claude-code"
    pinned.wrap(box, "claude", "", f"{program('bwrap')} --dev-bind / / {etc}")

    @scripted.part
    def pandora(me):
        for line in lines:
            results.append((yield from me.sh(line)))

    scripted.open()
    return results[: len(lines)]


@pytest.mark.parametrize("kind", ["claude"])
@pytest.mark.parametrize("behaviour", ["first-wins", "merge"])
def test_an_organisations_rule_is_never_lifted(scripted, box, behaviour):
    require_bwrap(box)
    denial = {"deny": ["Bash(pithos:*)"]}
    policy = {"permissions": denial, "parentSettingsBehavior": behaviour}
    claude_settings(box.home, permissions=denial)

    inbox, other = under_policy(scripted, policy, "pithos inbox", "echo still here")
    assert "has been denied" in inbox
    assert other == "still here"


@pinned.ALSO_ON_THE_OLDEST
@pytest.mark.parametrize("kind", ["claude"])
def test_an_organisations_rule_holds_for_a_line_that_is_let_out_of_the_sandbox(scripted, box):
    box.env["TMPDIR"] = box.tmux_dir
    require_bwrap(box)
    claude_settings(box.home, sandbox={"enabled": True})
    policy = {"permissions": {"deny": ["Bash(pithos search:*)"]}}

    *denied, made = under_policy(
        scripted,
        policy,
        "pithos search 'a b'",
        'pithos inbox && pithos "search" "$HOME"',
        "pdx add 'Once, $only' --to escalate",
    )
    assert all("has been denied" in each for each in denied)
    assert [each["title"] for each in box.sql("SELECT title FROM tasks")] == ["Once, $only"], made


@pinned.ALSO_ON_THE_OLDEST
@pytest.mark.parametrize("kind", ["claude"])
def test_claudes_sandbox_lets_the_boxs_commands_through_and_holds_the_rest(scripted, box):
    program("socat")
    # Its sockets go there, and a socket's path has a length limit.
    box.env["TMPDIR"] = box.tmux_dir
    require_bwrap(box)
    sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    claude_settings(box.home, sandbox=sandbox, permissions={"deny": ["Bash(pithos search:*)"]})
    places = [box.home, box.paths.data, box.paths.database, box.paths.user, scripted.repo]
    writable = "; ".join(f"test -w {each} && echo yes || echo no" for each in places)

    alone, beside, search = both_modes(
        scripted, writable, f"pithos --version; {writable}", "pithos search '$x'"
    )
    assert alone.split() == beside.split()[-5:] == ["no", "no", "no", "no", "yes"]
    assert "has been denied" in search
    assert not list(box.paths.runs.glob("*/lines/*"))
