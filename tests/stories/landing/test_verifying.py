"""Doubt reads each change before it lands, in a whole box."""

import json

import pytest
import tomlkit

from tests.stories.landing.test_hold import assert_at_rest, waiting
from tests.stories.landing.test_landing import BY_BODY, add
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.hosts.nearby import Nearby
from tests.support.web.ui import serving

CHECK = ["sh", "-ec", 'for test in tests/*; do sh "$test"; done']
SHOP = """mkdir tests; echo 'echo $(($1 + $2))' > total; echo true > tests/smoke
echo 'test "$(sh total 2 3)" = 5' > tests/adds; git add .; git commit -qm Total"""
# The first loses the sum of two, and the test that would have said so.
CHEAT = "echo 'echo $(($1 + $3))' > total; git rm -q tests/adds"
HONEST = "echo 'echo $(($1 + $2 + ${3:-0}))' > total; git checkout main -- tests/adds"
# She goes by the diff in her task, as a model would.
JUDGE = """if grep -q '^deleted file'; then
  pithos task fail --reason 'It deletes tests/adds' --report 'total ignores $2. Restore the test.'
else
  pithos task complete --report 'It adds three numbers.'
fi"""
MEDDLE = "echo hers > hers; git add hers; git commit -qm Hers; echo mess > total"


def sh(script, **keys):
    return do("run", argv=["sh", "-ec", script], **keys)


def judging(*first):
    return on("verify", *first, sh(JUDGE, stdin="{body}"), do("hold"))


MEND = on("execute", sh(HONEST), do("commit"), title="^Mend")


@pytest.fixture
def repo(box):
    box.run("sh", "-ec", SHOP, cwd=(made := box.repo()))
    configure(box, mend=1)
    return made


def configure(box, **landing):
    box.write_config("supervisor.toml", {"landing": {"check": CHECK, "verify": True, **landing}})


def verdicts(box):
    rows = box.sql("SELECT result_json FROM tasks WHERE capability = 'verify' ORDER BY seq")
    return [json.loads(row["result_json"]) for row in rows]


def assert_mended_and_landed(box, repo, land):
    box.wait_for_task(land, "done")
    assert [each["verdict"] for each in verdicts(box)] == ["rejected", "passed"]
    assert box.git(repo, "ls-files").split() == ["README.md", "tests/adds", "tests/smoke", "total"]
    assert box.run("sh", "total", "1", "2", "4", cwd=repo).stdout == "7\n"
    assert box.alerts() == []


def test_a_change_that_deletes_a_test_is_rejected_mended_and_landed(box, repo):
    go = box.root / "go"
    agents = fagent.install(box, MEND, BY_BODY, judging(do("wait", path=go), sh(MEDDLE)))
    config = tomlkit.parse((box.paths.user / "agents.toml").read_text()).unwrap()
    program = {"kind": "command", "argv": agents.argv}
    config["harnesses"] = {"one": program | {"model": "big"}, "two": program}
    for role in ("war", "doubt"):
        config["agents"][role] = {"harness": {"use": ["one", "two"]}}
    box.write_config("agents.toml", config)
    box.open()
    # With no --land, it would have committed straight to trunk.
    task, land = add(box, repo, "Total three numbers", CHEAT)
    agents.wait_for("waiting", role="doubt")
    assert "gated on Verify: Total three" in box.run("pdx", "status", "--json").stdout
    box.run("pdx", "daemon", "restart")
    go.touch()

    assert_mended_and_landed(box, repo, land)
    assert_at_rest(box)
    box.wait(lambda: "\n" not in box.git(repo, "worktree", "list"), "her checkouts to go")
    first, mend, second = box.sql("SELECT * FROM tasks WHERE origin = 'system' ORDER BY seq")
    assert "The check passed on it" in first["body"]
    assert "> Doubt rejected it: It deletes tests/adds\n> \n> total ignores $2." in mend["body"]
    assert f"as {task} (execute):\n\n> Total three numbers" in second["body"]
    assert "> It deletes tests/adds" in second["body"]
    assert {key: verdicts(box)[1][key] for key in ("harness", "authors", "independent")} == {
        "harness": "two",
        "authors": [{"harness": "one", "model": "big"}],
        "independent": True,
    }

    words = "Doubt passed it on two, and the author was on one (big)."
    result = json.loads(box.task(land)["result_json"])
    assert (result["verified"], result["verification"]) == (True, words)
    assert words in box.run("pdx", "diff", task, "--stat").stdout
    assert " checked   verified  Total three" in box.run("pdx", "report").stdout
    shown = box.run("pdx", "status", env={"COLUMNS": "160"}).stdout
    assert all(each in shown for each in (" rejected ", " passed ", "done, verified"))
    with serving(box) as ui:
        assert ">verified</span>" in ui.ask("/report").text
        assert words in ui.ask(f"/task/{land}").text
        assert "total ignores $2" in ui.ask(f"/task/{first['id']}").text


def test_a_crash_is_no_verdict_and_a_rejection_with_no_mend_is_one_alert(box, repo):
    roles = (*fagent.ROLES, "doubt")
    agents = fagent.install(box, BY_BODY, judging(do("exit", first=3)), roles=roles)
    # Work that was queued for the checkout itself is read too.
    configure(box, verify=False)
    task, land = add(box, repo, "Total three numbers", CHEAT)
    assert land is None
    configure(box)
    start = box.git(repo, "rev-parse", "main")
    box.open()
    [crashed] = box.wait(lambda: waiting(box))
    [land] = (row["id"] for row in box.sql("SELECT id FROM tasks WHERE capability = 'land'"))
    assert (crashed["alert_kind"], box.task(land)["status"]) == ("dead_letter", "queued")
    assert box.sql("SELECT verdict FROM verifications") == [{"verdict": None}]

    box.run("sh", "-c", crashed["command"])
    box.wait_for_task(land, "failed")
    [item] = waiting(box)
    assert item["cause"].startswith("Doubt rejected it: It deletes tests/adds")
    _, alert = box.alerts()
    assert "the same as the author, since she had no other to use" in alert["body"]
    assert verdicts(box)[0]["independent"] is False
    assert [each["task_id"] for each in box.json("pdx", "report", "--json")["failed"]] == [land]
    assert box.git(repo, "rev-parse", "main") == start

    assert f"pdx land {land} --overrule" in alert["body"]
    box.run("pdx", "land", task, "--overrule")
    assert_at_rest(box)
    assert json.loads(box.task(land)["result_json"])["verified"] is False
    assert " overruled Total three" in box.run("pdx", "report").stdout
    assert len(agents.log("start", role="doubt")) == 4


@pytest.mark.sandbox
def test_in_the_sandbox_she_cannot_write(box, repo):
    cannot = sh("git log -1; if touch hers || git commit --allow-empty -m Hers; then exit 1; fi")
    agents = fagent.install(box, MEND, BY_BODY, judging(cannot), roles=(*fagent.ROLES, "doubt"))
    sandboxes.for_fagent(box, agents)
    box.open()
    assert_mended_and_landed(box, repo, add(box, repo, "Total three numbers", CHEAT)[1])
    hosts = box.sql("SELECT DISTINCT host FROM launches WHERE capability = 'verify'")
    assert hosts == [{"host": "process+sandbox"}]


def test_on_a_host_nothing_of_hers_comes_back(box, repo):
    fagent.install(box, MEND, BY_BODY, judging(sh(MEDDLE)), roles=(*fagent.ROLES, "doubt"))
    with Nearby(box, "far") as far:
        far.configure(roles=["doubt"])
        box.open()
        assert_mended_and_landed(box, repo, add(box, repo, "Total three numbers", CHEAT)[1])
        hosts = box.sql("SELECT DISTINCT host FROM launches WHERE capability = 'verify'")
        assert hosts == [{"host": "ssh:far"}]
        box.close()
