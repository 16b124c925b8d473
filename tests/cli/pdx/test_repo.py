import json
import signal
import subprocess
import tomllib

import pytest

from tests.support import sandboxes
from tests.support.repos.projects import commit, with_remote

MAKEFILE = {"Makefile": "test:\n\ttest ! -e broken\n"}


@pytest.fixture(autouse=True)
def _no_sandbox_to_offer(box):
    sandboxes.take_off_path(box)


@pytest.fixture
def repo(box):
    return commit(box, box.repo(), MAKEFILE)


def saved(box):
    file = box.paths.user / "supervisor.toml"
    tables = tomllib.loads(file.read_text()) if file.exists() else {}
    return tables.get("landing", {}).get("repos", {})


def add(cli, repo, *flags, **options):
    return cli.json("pdx", "repo", "add", repo, *flags, "--json", **options)["repo"]


def refusal(cli, repo, *flags, **options):
    message = cli.error("pdx", "repo", "add", repo, "--yes", *flags, **options)["message"]
    assert saved(cli.box) == {}
    return message


def start(box, *args, **env):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    argv = ["pdx", "repo", "add", *map(str, args)]
    return subprocess.Popen(argv, env=box.env | env, text=True, **pipes)


def test_it_writes_exactly_what_it_showed_and_only_on_a_yes(box, cli, repo):
    shown = cli.run("pdx", "repo", "add", repo).stdout
    assert "To save it, add --yes." in shown
    assert saved(box) == {}
    found = add(cli, repo, "--yes")
    assert (found["saved"], found["proof"]["passed"], found["tools"]) == (True, True, ["make"])
    assert found["toml"] in shown
    assert (box.paths.user / "supervisor.toml").read_text() == found["toml"]
    assert saved(box) == {str(repo): {"check": ["make", "test"], "mode": "merge", "mend": 2}}
    assert len(box.git(repo, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(("answer", "ending"), [("y", "Saved."), ("", "Nothing was saved.")])
def test_at_a_terminal_it_asks(box, repo, answer, ending):
    box.tmux("new-session", "-d", "-s", "me", "-x", "120", f"pdx repo add {repo}; cat")
    box.wait(lambda: "Save these settings? [y/N]" in box.screen("me"))
    box.tmux("send-keys", "-t", "=me:", answer, "Enter")
    box.wait(lambda: ending in box.screen("me"))
    assert bool(saved(box)) == bool(answer)


def test_a_folder_or_a_linked_worktree_stands_for_its_repo(box, cli):
    repo = commit(box, box.repo("home/my shop"), {**MAKEFILE, "src/a": ""})
    box.git(repo, "worktree", "add", "-q", box.root / "linked")
    add(cli, ".", "--yes", cwd=box.root / "linked/src")
    assert list(saved(box)) == ["~/my shop"]


@pytest.mark.parametrize("name", ["origin", "gitea"])
def test_a_remote_that_holds_trunk_is_pushed_to_and_is_what_is_proved(box, cli, repo, name):
    remote = with_remote(box, repo, name)
    commit(box, repo, {"broken": ""})
    said = cli.run("pdx", "repo", "add", repo, "--yes").stdout
    assert f"is PUSHED to {name}/main" in said
    assert f"Your main has commits that {name}/main lacks" in said
    entry = saved(box)[str(repo)]
    assert (entry["push"], entry.get("remote", "origin")) == (True, name)
    assert box.git(remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_remote_that_refuses_a_push_is_told_of(box, cli, repo):
    with_remote(box, repo)
    box.git(repo, "config", "remote.origin.pushurl", box.root / "nowhere")
    assert "A trial push to origin failed" in add(cli, repo)["notes"][0]


def test_a_long_linear_history_is_squashed_until_it_has_a_merge(box, cli, repo):
    box.run("sh", "-ec", "for n in $(seq 9); do git commit -qm $n --allow-empty; done", cwd=repo)
    assert add(cli, repo)["method"] == "squash"
    script = "git switch -qc b; git commit -qm b --allow-empty; git switch -q main"
    box.run("sh", "-ec", f"{script}; git merge -q --no-ff -m Merge b", cwd=repo)
    assert add(cli, repo)["method"] == "merge"


def test_what_the_person_set_stays_until_a_flag_replaces_it(box, cli, repo):
    with_remote(box, repo)
    text = f'[landing]\npush = false\n\n[landing.repos."{repo}/"]\ncheck = ["ls"]  # quick\n'
    file = box.write_config("supervisor.toml", text)
    assert add(cli, repo, "--yes")["kept"] == ["check", "push"]
    assert file.read_text() == f'{text}mode = "merge"\nmend = 2\n'
    assert add(cli, repo, "--yes")["toml"] == ""
    found = add(cli, repo, "--yes", "--fresh", "--mode", "pr", "--mend", "0")
    assert (found["check"], found["mode"], found["push"]) == (["make", "test"], "pr", False)
    assert 'check = ["make", "test"]  # quick\nmode = "pr"\nmend = 0\n' in file.read_text()


def test_an_ignored_env_file_is_copied_for_the_proof(box, cli, repo):
    commit(box, repo, {".gitignore": ".env\n"})
    (repo / ".env").touch()
    assert "--copy" in refusal(cli, repo, "--check", "cat .env", "--no-copy")
    assert add(cli, repo, "--check", "cat .env")["copy_files"] == [".env"]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--check", "echo two failed; exit 1"], "two failed\n\nNothing was saved. Fix the trunk"),
        (["--setup", "ls nowhere"], "`ls nowhere` exited with status"),
        (["--check", "no-such-program"], "not found"),
        (["--setup", "touch made"], "Set-up changes made, which git does not ignore"),
        (["--setup", "echo >> README.md"], "Set-up changes README.md"),
        (["--check", "python3 -c 'print(\"Ran 0 tests\")'"], "The check ran no tests"),
        (["--check", "echo >> README.md"], "The check changes README.md"),
        (["--check", "a", "--no-check"], "--check and --no-check conflict"),
        (["--check", " "], "--check is empty"),
        (["--check", "a 'b"], "no closing quotation"),
        (["--copy", "../secret"], "must be a path inside the repo"),
        (["--push"], "has no remote named origin"),
        (["--trunk", "nope"], "nope"),
    ],
)
def test_a_refusal_saves_nothing_and_says_why(box, cli, repo, flags, says):
    assert says in refusal(cli, repo, *flags)
    assert box.git(repo, "status", "--porcelain") == ""


def test_what_is_no_repo_is_refused(box, cli):
    assert "There is no directory" in refusal(cli, box.root / "typo")
    assert "is not in a git checkout" in refusal(cli, box.home)
    box.git(box.home, "init", "-q")
    assert "has no commits yet" in refusal(cli, box.home)


def test_a_check_that_imports_the_persons_checkout_is_refused(box, cli, repo):
    commit(box, repo, {"src/shop.py": ""})
    check = f"env PYTHONPATH={repo}/src python3 -B -c 'import shop'"
    assert f"The check imports {repo}/src" in refusal(cli, repo, "--check", check)


def test_going_unchecked_takes_a_flag_and_is_listed(box, cli, repo):
    bare = commit(box, box.repo("bare"), {"Makefile": "test:\n\techo TODO\n"})
    assert "`make test` runs no tests, or cannot fail.\nName the" in refusal(cli, bare)
    assert "unchecked" in cli.run("pdx", "repo", "add", bare, "--no-check", "--yes").stdout
    add(cli, repo, "--yes")
    cli.scope(box.repo("used"))
    listed = cli.json("pdx", "repo", "list", "--json")["repos"]
    assert [(each["path"], each["added"], each["checked"]) for each in listed] == [
        (str(bare), True, False),
        (str(repo), True, True),
        (str(box.root / "used"), False, False),
    ]
    rows = cli.run("pdx", "repo", "list").stdout.splitlines()
    assert [row.split("  ")[-1].strip() for row in rows[1:4]] == [
        "unchecked",
        "make test",
        "unchecked",
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_proof_leaves_nothing(box, repo, stop):
    began = box.root / "began"
    adding = start(box, repo, "--yes", "--check", f"sleep 600 & touch {began}; wait")
    box.wait(began.exists)
    adding.send_signal(stop)
    assert (adding.communicate(timeout=60)[1], adding.returncode) == ("", 130)
    assert saved(box) == {}
    assert len(box.git(repo, "worktree", "list").splitlines()) == 1
    assert not list(box.paths.data.rglob("Makefile"))
    box.wait(lambda: not box.processes(), "the check to end")


def test_what_a_killed_proof_left_goes_with_the_next(box, cli, repo):
    began = box.root / "began"
    adding = start(box, repo, "--check", f"touch {began}; sleep 600")
    box.wait(began.exists)
    adding.kill()
    adding.communicate(timeout=60)
    assert len(box.git(repo, "worktree", "list").splitlines()) == 2
    add(cli, repo)
    assert len(box.git(repo, "worktree", "list").splitlines()) == 1


class TestFromAnAgent:
    @pytest.fixture
    def agent(self, cli):
        return {"PITHOS_RUN_ID": cli.register("pandora")}

    def ask(self, box, cli, repo, agent):
        flags = ("--yes", "--json", "--check", f"touch {box.root}/ran")
        adding = start(box, repo, *flags, **agent)
        [request] = box.wait(lambda: cli.json("pdx", "approvals", "--json")["approvals"])
        assert not (box.root / "ran").exists()
        assert saved(box) == {}
        return adding, request

    def test_without_a_yes_it_only_shows(self, box, cli, repo, agent):
        found = add(cli, repo, "--check", f"touch {box.root}/ran", env=agent)
        assert (found["proof"], found["saved"]) == (None, False)
        assert not (box.root / "ran").exists()

    def test_the_person_approves_the_exact_settings(self, box, cli, repo, agent):
        adding, request = self.ask(box, cli, repo, agent)
        cli.run("pdx", "approve", request["id"])
        found = json.loads(adding.communicate(timeout=60)[0])["repo"]
        assert found["toml"] in request["detail"]
        assert saved(box)[str(repo)]["check"] == ["touch", f"{box.root}/ran"]

    def test_a_denial_runs_and_saves_nothing(self, box, cli, repo, agent):
        adding, request = self.ask(box, cli, repo, agent)
        cli.run("pdx", "deny", request["id"], "--reason", "Use make.")
        assert "Their reason: Use make." in adding.communicate(timeout=60)[1]
        assert (saved(box), (box.root / "ran").exists()) == ({}, False)

    def test_a_call_that_is_stopped_withdraws_its_request(self, box, cli, repo, agent):
        adding, _ = self.ask(box, cli, repo, agent)
        adding.terminate()
        adding.communicate(timeout=60)
        assert box.sql("SELECT status FROM approvals") == [{"status": "abandoned"}]

    def test_silence_is_a_no(self, box, cli, repo, agent):
        box.write_config("supervisor.toml", {"gate": {"approval_seconds": 1}})
        assert "Nobody answered within 1s" in refusal(cli, repo, env=agent)

    def test_what_the_gate_denies_is_not_put_to_the_person(self, box, cli, repo, agent):
        assert "The gate denies" in refusal(cli, repo, "--check", "pdx resume", env=agent)
        assert box.sql("SELECT * FROM approvals") == []

    @pytest.mark.parametrize("variable", ["PITHOS_RUN_ID", "PDX_REPO", "PDX_HOOK"])
    def test_what_else_the_box_starts_is_refused(self, cli, repo, variable):
        assert "Only a person may" in refusal(cli, repo, env={variable: "other"})


def test_the_proof_leaves_the_repos_git_hooks_as_they_were(box, cli, repo):
    cli.run("pdx", "repo", "add", repo, "--setup", "git config core.hooksPath .husky/_")
    assert "hookspath" not in box.git(repo, "config", "--list")
