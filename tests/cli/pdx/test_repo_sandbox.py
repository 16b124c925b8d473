"""`pdx repo add` offers the sandbox, and proves the check in it."""

import json
import subprocess
import tomllib

import pytest

from pdx.config.load import load
from pdx.store.db import Store
from pdx.workspace.landing import checking
from pdx.workspace.settings import settings_for
from tests.support import sandboxes
from tests.support.repos.checkouts import write
from tests.support.repos.projects import commit, with_remote

confined = pytest.mark.sandbox


@pytest.fixture
def marker(box):
    """A file that only a check outside the sandbox leaves."""
    return box.home / "marker"


@pytest.fixture
def repo(box, marker):
    return commit(box, box.repo(), {"Makefile": f"test:\n\ttouch {marker}\n"})


@pytest.fixture
def needy(box, marker):
    """Flags for a check that needs a file and a variable of the person's."""
    write(box.home, {"data/rates.csv": "1\n"})
    box.env["SHOP_MODE"] = "test"
    return ("--check", f"touch {marker}; cat ~/data/rates.csv; : ${{SHOP_MODE?}}")


def saved(box):
    file = box.paths.user / "supervisor.toml"
    return tomllib.loads(file.read_text()) if file.exists() else {}


def add(cli, repo, *flags):
    return cli.json("pdx", "repo", "add", repo, "--yes", "--json", *flags)["repo"]


def is_on(found):
    return found["sandbox"]["enabled"]


def refusal(cli, repo, *flags, **options):
    before = saved(cli.box)
    message = cli.error("pdx", "repo", "add", repo, "--yes", *flags, **options)["message"]
    assert saved(cli.box) == before
    return message


@confined
def test_it_is_shown_proved_and_saved(box, cli, repo, marker):
    shown = cli.run("pdx", "repo", "add", repo).stdout
    assert "[sandbox]\nenabled = true\n" in shown
    assert "for the WHOLE BOX" in shown
    assert saved(box) == {}
    found = add(cli, repo)
    assert (is_on(found), found["proof"]["confined"], marker.exists()) == (True, True, False)
    assert (box.paths.user / "supervisor.toml").read_text() == found["toml"]
    # The first landing need not check the trunk again.
    config = load(box.paths)
    with Store(box.paths.database, lambda: config.rules).read() as tx:
        assert checking.recall(tx, found["commit"], settings_for(config, repo)).passed
    again = add(cli, repo)
    assert (again["toml"], again["proof"]["confined"], marker.exists()) == ("", True, False)


@confined
def test_a_check_that_passes_only_outside_is_saved_without_it_until_that_is_put_right(
    box, cli, repo, needy
):
    found = add(cli, repo, *needy)
    assert (is_on(found), found["proof"]["confined"], found["saved"]) == (False, False, True)
    assert list(saved(box)) == ["landing"]
    note = found["sandbox"]["note"]
    assert "It passes only outside the sandbox" in note
    assert '`read = ["~/data/rates.csv"]` and `variables = ["SHOP_MODE"]`' in note

    keys = {"read": ["~/data/rates.csv"], "variables": ["SHOP_MODE"]}
    box.write_config("supervisor.toml", saved(box) | {"sandbox": keys})
    assert add(cli, repo)["toml"] == "[sandbox]\nenabled = true\n"
    assert saved(box)["sandbox"] == keys | {"enabled": True}


@confined
@pytest.mark.parametrize(
    "flags",
    [
        ("--check", "test -e ~/data/rates.csv"),
        ("--setup", "test -e ~/data/rates.csv"),
        ("--check", "test -e ~/data/rates.csv && echo Ran 1 test || echo Ran 0 tests"),
    ],
)
def test_a_failure_that_names_no_cause_still_names_the_keys(box, cli, repo, needy, flags):
    note = add(cli, repo, *flags)["sandbox"]["note"]
    assert "add to `read`, `write` or `variables`" in note
    assert "sandbox" not in saved(box)


@confined
def test_a_login_is_never_suggested(box, cli, repo):
    box.env["DEPLOY_TOKEN"] = "dummy"
    note = add(cli, repo, "--check", "true; : ${DEPLOY_TOKEN?}")["sandbox"]["note"]
    assert "variables = " not in note


@confined
def test_a_filter_is_proved_in_it_too(box, cli, repo, needy):
    commit(box, repo, {".gitattributes": "*.dat filter=keyed\n", "a.dat": "a\n"})
    smudge = "test -e ~/data/rates.csv && cat"
    for key, value in (("smudge", smudge), ("clean", "cat"), ("required", "true")):
        box.git(repo, "config", f"filter.keyed.{key}", value)
    assert "It passes only outside the sandbox" in add(cli, repo)["sandbox"]["note"]
    assert len(box.git(repo, "worktree", "list").splitlines()) == 1


@confined
def test_a_check_that_fails_everywhere_is_not_laid_to_it(cli, repo):
    assert "sandbox" not in refusal(cli, repo, "--check", "ls nowhere")


@confined
@pytest.mark.parametrize("already", [False, True])
def test_nothing_runs_outside_one_that_is_asked_for_or_on(box, cli, repo, needy, marker, already):
    if already:
        sandboxes.enable(box)
    said = refusal(cli, repo, *needy, *([] if already else ["--sandbox"]))
    assert '`read = ["~/data/rates.csv"]`' in said
    assert not marker.exists()


@confined
def test_a_repo_gets_the_same_proposal_once_it_is_on(box, cli, repo):
    files = {".gitignore": ".env\n.venv/\n", "pyproject.toml": "[project]\n", "test_a.py": ""}
    with_remote(box, commit(box, repo, files | {"package.json": '{"scripts": {"test": "a"}}'}))
    (repo / ".env").touch()
    # For an agent it runs none of the commands.
    agent = {"PITHOS_RUN_ID": cli.register("pandora")}
    before = cli.json("pdx", "repo", "add", repo, "--json", env=agent)["repo"]
    sandboxes.enable(box)
    after = cli.json("pdx", "repo", "add", repo, "--json", env=agent)["repo"]
    assert after["copy_files"] == [".env"]
    assert before["toml"] == after["toml"] + "\n[sandbox]\nenabled = true\n"


def test_no_is_saved_and_stays(box, cli, repo, marker):
    assert "[sandbox]\nenabled = false\n" in add(cli, repo, "--no-sandbox")["toml"]
    found = add(cli, repo)
    assert (found["toml"], is_on(found), marker.exists()) == ("", False, True)


def test_only_the_person_turns_it_off(box, cli, repo, marker):
    sandboxes.enable(box)
    agent = {"PITHOS_RUN_ID": cli.register("pandora")}
    assert "Only the person can turn" in refusal(cli, repo, "--no-sandbox", env=agent)
    assert "turned OFF for the whole box" in add(cli, repo, "--no-sandbox")["sandbox"]["note"]
    assert (saved(box)["sandbox"], marker.exists()) == ({"enabled": False}, True)


@confined
def test_other_repos_must_pass_in_it_first(box, cli, repo, needy):
    other = box.repo("other")
    add(cli, other, *needy)
    found = add(cli, repo)
    assert f"It would hold for {other} too. With --sandbox" in found["sandbox"]["note"]
    assert "sandbox" not in saved(box)
    said = refusal(cli, repo, "--sandbox")
    assert f"would hold for {other} too, and its trunk does not pass" in said
    assert '`variables = ["SHOP_MODE"]`' in said

    keys = {"enabled": False, "read": ["~/data"], "variables": ["SHOP_MODE"]}
    box.write_config("supervisor.toml", saved(box) | {"sandbox": keys})
    assert is_on(add(cli, repo, "--sandbox"))
    assert saved(box)["sandbox"] == keys | {"enabled": True}


@confined
def test_what_the_person_approves_as_confined_never_runs_outside(box, cli, repo, needy, marker):
    env = box.env | {"PITHOS_RUN_ID": cli.register("pandora")}
    argv = ["pdx", "repo", "add", str(repo), "--yes", "--json", *needy]
    with subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as call:
        [request] = box.wait(lambda: cli.json("pdx", "approvals", "--json")["approvals"])
        cli.run("pdx", "approve", request["id"])
        said = json.loads(call.communicate(timeout=60)[1])["error"]["message"]
    assert "[sandbox]\nenabled = true" in request["detail"]
    assert "To go without the sandbox: --no-sandbox" in said
    assert (saved(box), marker.exists()) == ({}, False)


def test_a_machine_without_bubblewrap_is_told_what_to_install(box, cli, repo, marker):
    sandboxes.take_off_path(box)
    assert "sudo apt install bubblewrap" in refusal(cli, repo, "--sandbox")
    assert not marker.exists()
    note = add(cli, repo)["sandbox"]["note"]
    assert ("sudo apt install bubblewrap" in note, "\n" in note) == (True, False)
    assert "sandbox" not in saved(box)
