"""One place under several spellings: moved, linked, in another case, or as zsh reads it.

Lines are classified, never run.
"""

import pytest

from pdx.config.logins import MOVED_BY
from pdx.gate.policy import judge_shell
from tests.support.case_blind import case_blind_disk
from tests.support.gate import GateScene

# The secret in each folder that also holds files which are none.
SECRETS = {
    "CLAUDE_CONFIG_DIR": ".claude.json",
    "PI_CODING_AGENT_DIR": "auth.json",
    "XDG_CONFIG_HOME": "gh/hosts.yml",
    "XDG_DATA_HOME": "keyrings/login.keyring",
    "XDG_CACHE_HOME": "huggingface/token",
    "DOCKER_CONFIG": "config.json",
    "CARGO_HOME": "credentials.toml",
    "GRADLE_USER_HOME": "gradle.properties",
    "COMPOSER_HOME": "auth.json",
    "CODEX_HOME": "auth.json",
    "HF_HOME": "token",
}


@pytest.mark.parametrize("variable", MOVED_BY)
def test_a_login_is_secret_where_a_variable_has_moved_it(scene, variable):
    tail = f"/{SECRETS[variable]}" if variable in SECRETS else ""
    assert scene.shell(f"cat /srv/me/moved{tail}").rule == "ordinary"

    scene.set_variables(**{variable: "/srv/me/moved"})
    lines = [f"cat /srv/me/moved{tail}", f'jq . "${variable}{tail}"']
    assert scene.rules(lines) == dict.fromkeys(lines, "credentials")
    assert scene.tool("Read", file_path=f"/srv/me/moved{tail}").rule == "credentials"
    assert scene.shell("cat /srv/me/moved/notes.md").rule == ("ordinary" if tail else "credentials")
    assert scene.shell("cat /srv/me/moved-too").rule == "ordinary"


def test_a_moved_login_is_found_however_its_variable_spells_it(scene):
    (scene.home / "link").symlink_to(scene.home / "work")
    scene.set_variables(
        CLAUDE_CONFIG_DIR=f"{scene.home}/link/claude/",
        PI_CODING_AGENT_DIR="~/pi",
        KUBECONFIG="/tmp/clusters/a:deploy/b",
        AWS_CONFIG_FILE="/dev/null",
        GH_CONFIG_DIR="",
    )
    secret = ["cat ~/work/claude/backups/a", "grep -r key ~/work/claude", "tar cf a.tar ~/work"]
    secret += ["cat ~/pi/auth.json", "cat deploy/b", "cat /tmp/clusters/a", "rm /tmp/clusters/a"]
    plain = ["cat ~/work/claude/CLAUDE.md", "grep -r key . deploy", "cat /dev/null README.md"]
    assert scene.rules(secret) == dict.fromkeys(secret, "credentials")
    assert scene.rules(plain) == dict.fromkeys(plain, "ordinary")


def test_a_login_whose_folder_is_a_link_is_secret_by_its_usual_name(scene):
    (scene.home / ".kube").symlink_to(scene.write(scene.home / "dotfiles/kube/config").parent)
    assert scene.shell("cat ~/.kube/config").rule == "credentials"
    assert scene.shell("cd ~/.kube && cat config").rule == "credentials"


OPERATORS = ">! >>! 2>! &>! &>>! >&! >>&! >| >>| &>| >&| &>>| >& >>& <> 1<>"


@pytest.mark.parametrize("operator", OPERATORS.split())
@pytest.mark.parametrize("form", ["echo x {} ~/.zshrc", "echo x {}$HOME/.zshrc", "{} ~/.zshrc ls"])
def test_each_of_zshs_redirections_asks_about_a_file_elsewhere(shared_scene, form, operator):
    assert shared_scene.shell(form.format(operator)).verdict == "ask"


def test_what_zsh_would_write_is_judged_beside_what_bash_would(scene):
    scene.write("tool.zsh", "echo x >! ~/.zshrc\n")
    expected = {
        "echo x >! ~/.pdx/pithos.sqlite": "box-files",
        "zsh tool.zsh": "outside-scope",
        "git >! status push -f": "unclear",
        "echo x > =ls": "unclear",
        "cp build/out.o =python3": "unclear",
        "F=$PWD/a; echo x > $F:h:h/b": "unclear",
        "F=$PWD/a; touch $F:s/shop/other/": "unclear",
        "F='~/.zshrc'; echo x > $~F": "unclear",
        "cd src other && touch a": "unclear",
        "echo x >| out; echo '>!' != =a > 'b!'; touch 12:30.log a=b '[id].tsx'": "ordinary",
    }
    assert scene.rules(expected) == expected
    assert scene.tool("Write", file_path="a:h").rule == "ordinary"


BLIND = {
    "rm -rf .GIT": "wipe",
    "rm -rf ../SHOP": "wipe",
    "rm -rf ~/CODE": "wipe",
    "echo x > .Git/Hooks/pre-commit": "git-internals",
    "mkdir -p web/.GIT": "git-internals",
    "cat ~/.SSH/config": "credentials",
    "cat ~/.KUBE/config": "credentials",
    "grep -r key ~/../HOME": "credentials",
    "cat .ENV": "credentials",
    "echo {} > .Claude/Settings.json": "box-config",
    "echo {} > .claude/settings.json": "box-config",
    "echo x > ~/.PDX/Pithos.sqlite": "box-files",
    "echo x > ~/.pdx/config/.ENV": "box-files",
    "echo reboot > a.sh; sh A.SH": "shutdown",
    "echo x > DOCS/new.md": "gate.rules[1]",
    "cat src/A.CSV": "gate.rules[2]",
    "touch ~/CODE/Shop/src/New.py .git/COMMIT_EDITMSG; cat readme.MD": "ordinary",
}
RULES = ({"decision": "deny", "write": "docs"}, {"decision": "ask", "read": "*.csv"})


def test_a_disk_that_ignores_case_has_the_same_rules_for_every_spelling(tmp_path):
    with case_blind_disk(tmp_path) as disk:
        scene = GateScene(disk, links=False)
        scene.write(".CLAUDE/notes.md")
        scene.set_rules(*RULES)
        assert scene.rules(BLIND) == BLIND
        assert scene.tool("Write", file_path=".GIT/config").rule == "git-internals"

        scene.act_as("war", "repo", disk / "HOME/Code/SHOP")
        assert judge_shell(scene.where, "touch a", str(scene.repo)).rule == "ordinary"
        assert scene.shell("rm -rf .git").rule == "wipe"


def test_a_disk_that_tells_case_apart_has_other_files_under_those_spellings(scene):
    if (scene.repo / ".GIT").exists():
        pytest.skip("this disk ignores case")
    scene.set_rules(*RULES)
    lines = [
        "rm -rf .GIT",
        "cat ~/.SSH/config .ENV src/A.CSV",
        "touch DOCS/a .Claude/Settings.json",
    ]
    assert scene.rules(lines) == dict.fromkeys(lines, "ordinary")
    assert scene.shell("find . -iname .GIT -delete").rule == "wipe"


def test_a_macs_other_names_for_its_system_folders(shared_scene):
    expected = {
        "grep -r key /private/etc": "credentials",
        "cat /private/etc/master.passwd": "credentials",
        "cat /private/var/run/secrets/a": "credentials",
        "cat /private/var/root/.kube/config": "credentials",
        "cat /private/etc/hosts": "ordinary",
        "echo x > /private/etc/hosts": "outside-scope",
        "rm -rf /private/etc": "wipe",
        f"cat /System/Volumes/Data{shared_scene.home}/.kube/config": "credentials",
        f"touch /System/Volumes/Data{shared_scene.paths.database}": "box-files",
        f"touch /System/Volumes/Data{shared_scene.repo}/a": "ordinary",
    }
    assert shared_scene.rules(expected) == expected
