"""A forge's token reaches Hope and the daemon, and nothing else."""

from pathlib import Path

import pytest

from pdx.config import secrets
from pdx.config.load import effective
from pdx.domain.errors import ConfigError
from tests.support import fagent
from tests.support.fagent import do, on

MARKER = "marker-0123456789-abcdef"


@pytest.mark.forge
def test_the_token_opens_a_pull_request_and_reaches_no_agent_check_log_or_store(box, server):
    hosted = server.repo(protected=True)
    repo, token, seen = hosted.clone(box.root / "shop"), hosted.box.token, box.root / "seen"
    seen.mkdir()

    def note(name):
        return ["sh", "-c", f"env > {seen}/.{name}; mv {seen}/.{name} {seen}/{name}; env"]

    landing = {"mode": "pr", "setup": note("setup"), "check": note("check"), **hosted.admit(box)}
    box.write_config("supervisor.toml", {"landing": landing})
    box.env |= {"COPY": token, "MIRROR": f"https://x:{token}@mirror.invalid", "PLAIN": "kept"}
    (box.home / "found").write_text(token)
    repeats = (
        do("run", argv=["cat", box.home / "found"]),
        do("artifact", kind="note", title="Found", body="It is {output}"),
    )
    work = (do("run", argv=note("war")), *repeats, do("write", path="a.txt"), do("commit"))
    fagent.install(box, on("execute", *work))
    box.open()
    box.run("pdx", "monitor", "add", "env", "--every", "1s", "--", *note("monitor"))
    land = box.json("pdx", "add", "Add a", "--to", "execute", "--in", repo, "--land", "--json")
    assert box.wait_for_task(land["land"]["id"], "done", "failed")["status"] == "done"
    box.wait((seen / "monitor").exists, "the monitor")
    [pandora] = box.sql("SELECT id FROM runs WHERE agent_kind = 'pandora'")
    hers = [x.environ() for x in box.processes() if "pdx.fagent" in x.cmdline()]
    hers = [each for each in hers if each.get("PITHOS_RUN_ID") == pandora["id"]]
    box.close()

    [pull] = hosted.pulls()
    assert (pull["user"]["login"], token in pull["body"]) == ("box", False)
    for text in [
        *((seen / x).read_text() for x in ("war", "setup", "check", "monitor")),
        str(hers),
    ]:
        assert ("kept" in text, token in text) == (True, False)
    files = filter(Path.is_file, box.paths.data.rglob("*"))
    assert [str(file) for file in files if token.encode() in file.read_bytes()] == []
    assert box.sql("SELECT 1 FROM artifacts WHERE body = 'It is [secret]'")


@pytest.mark.parametrize(
    ("landing", "is_passed_on"),
    [
        ({}, True),
        ({"push": True, "repos": {"/a": {"mode": "merge"}}}, True),
        ({"repos": {"/a": {"mode": "pr", "forge": "gitea"}}}, True),
        ({"mode": "pr", "share_tokens": True}, True),
        ({"mode": "pr"}, False),
        ({"repos": {"/a": {"mode": "pr"}}}, False),
        ({"repos": {"/a": {"issue_label": "pdx"}}}, False),
        ({"mode": "pr", "forge": "gitea", "repos": {"/a": {"forge": "github"}}}, False),
    ],
)
def test_githubs_variables_are_withheld_only_by_a_box_that_may_use_it(box, landing, is_passed_on):
    box.write_config("supervisor.toml", {"landing": landing})
    env = dict.fromkeys(("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"), MARKER)
    kept = secrets.without_forge_tokens(effective(box.paths), env | {"GH_HOST": "a"})
    assert kept == (env if is_passed_on else {}) | {"GH_HOST": "a"}


def test_the_gate_guards_a_tokens_file(box):
    file = box.repo() / "notes.txt"
    file.write_text(MARKER)
    asking = ("pdx", "gate", "check", "--json", "--", f"cat {file}")
    assert "allow" in box.run(*asking, cwd=file.parent).stdout
    box.write_config(
        "supervisor.toml", {"landing": {"token_files": {"https://a.invalid": str(file)}}}
    )
    assert '"allow"' not in box.run(*asking, cwd=file.parent, check=False).stdout


def test_a_token_that_is_pasted_for_its_file_is_refused_and_not_repeated(box):
    token = "0123456789abcdef" * 2 + "01234567"
    box.write_config("supervisor.toml", {"landing": {"token_files": {"https://a.invalid": token}}})
    with pytest.raises(ConfigError, match="path of a file") as caught:
        effective(box.paths)
    assert token not in caught.value.message
