"""`pdx repo add` finds the forge, and `pdx doctor` checks its login."""

import tomllib

import pytest

pytestmark = pytest.mark.forge


def add(box, repo, *flags):
    return box.json("pdx", "repo", "add", repo, "--no-check", "--json", *flags)["repo"]


def landing(box):
    return tomllib.loads((box.paths.user / "supervisor.toml").read_text())["landing"]


def diagnosis(box):
    checks = box.json("pdx", "doctor", "--json", check=False)["checks"]
    [found] = [each for each in checks if each["name"] == "forge"]
    return found["status"], f"{found['detail']} {found['fix']}"


def test_pull_requests_are_proposed_once_the_trunk_is_protected(box, server):
    hosted = server.repo()
    repo = hosted.clone(box.root / "shop")
    box.write_config("supervisor.toml", {"landing": hosted.admit(box)})
    found = add(box, repo)
    assert (found["mode"], found["push"], found["notes"]) == ("merge", True, [])
    hosted.protect()
    found = add(box, repo, "--mode", "merge")
    assert (found["mode"], "--mode pr" in found["notes"][0]) == ("merge", True)
    found = add(box, repo, "--issue-label", "pdx", "--yes")
    assert found["notes"] == [
        f"main is protected in {hosted.url}, so work goes there by pull request."
    ]
    assert landing(box)["repos"][str(repo)] == {
        "check": [],
        "mode": "pr",
        "mend": 2,
        "forge": hosted.kind,
        "wait_for_merge": True,
        "issue_label": "pdx",
    }
    assert add(box, repo)["toml"] == ""
    assert diagnosis(box) == ("ok", f"The box is box in {hosted.url}. None")

    hosted.admit(box, "a-wrong-token-0123456789")
    status, said = diagnosis(box)
    fix = "gh auth login" if hosted.kind == "github" else "gitea-token"
    assert (status != "ok", fix in said, "a-wrong-token" in said) == (True, True, False)
    assert "not known whether main is protected" in add(box, repo)["notes"][0]


@pytest.mark.parametrize("cloned", ["the fork", "the team's repo"])
def test_a_fork_is_found_among_the_remotes(box, server, cloned):
    hosted = server.repo()
    hosted.remove_writer(hosted.box)
    fork = hosted.fork()
    first, second = (fork, hosted) if cloned == "the fork" else (hosted, fork)
    repo = first.clone(box.root / "shop")
    box.write_config("supervisor.toml", {"landing": hosted.admit(box)})
    if first is hosted:
        assert "Fork it" in add(box, repo)["notes"][0]
    box.git(repo, "remote", "add", "other", f"{second.url}.git")
    if hosted.kind == "github":
        box.git(repo, "config", f"url.{second.bare}.insteadOf", f"{second.url}.git")
    found = add(box, repo, "--yes")
    remotes = (found["remote"], landing(box)["repos"][str(repo)]["push_remote"])
    assert remotes == (("other", "origin") if first is fork else ("origin", "other"))
    assert (found["mode"], diagnosis(box)[0]) == ("pr", "ok")


def test_a_gitea_is_found_with_no_token_and_then_given_one(box, gitea):
    hosted = gitea.repo(protected=True)
    repo = hosted.clone(box.root / "shop")
    found = add(box, repo, "--yes")
    assert (found["mode"], "--token-file FILE" in found["notes"][1]) == ("pr", True)
    status, said = diagnosis(box)
    assert (status, f"no token for {hosted.site}" in said) == ("fail", True)

    def refusal(file):
        return box.error("pdx", "repo", "add", repo, "--yes", "--json", "--token-file", file)

    assert hosted.box.token not in refusal(hosted.box.token)["message"]
    file = box.root / "token"
    for content, cause in (("wrong", "401"), ("two words", "one token alone")):
        file.write_text(content)
        assert cause in refusal("token")["message"]
    assert "token_files" not in landing(box)

    # As Notepad saves it.
    file.write_bytes(f"\ufeff{hosted.box.token}\r\n".encode("utf-16-le"))
    file.chmod(0o644)
    found = add(box, repo, "--token-file", "token", "--yes")
    assert landing(box)["token_files"] == {hosted.site: str(file)}
    assert str(file) in found["toml"]
    assert "chmod 600" in diagnosis(box)[1]
    file.chmod(0o600)
    assert diagnosis(box)[0] == "ok"
